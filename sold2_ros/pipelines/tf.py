"""Feeds a pipeline's transform tree, from a node's subscriptions or from a bag."""

from sold2_ros.geometry.transform_tree import TransformTree
from sold2_ros.messages.cdr import Record, decoded
from sold2_ros.messages.poses import read_tf
from sold2_ros.recordings.topics import TF_STATIC


def add_tf(tree: TransformTree, input_name: str, record: Record) -> None:
    """Takes a message of either of the TF_INPUTS. Raises ValueError if it cannot be deserialised."""
    for pose in read_tf(decoded(record)):
        tree.add(pose, is_static=input_name == TF_STATIC)
