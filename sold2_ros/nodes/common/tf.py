"""Subscribes to TF. ROS from apt always has tf2_msgs, but ROS from wheels does not."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

from sold2_ros.messages.cdr import Record
from sold2_ros.nodes.common.managed_node import ManagedNode
from sold2_ros.recordings.topics import TF_INPUTS

TF_DEPTH = 200  # The latched messages of every static publisher come at once.
NO_TF2_MSGS = "TF needs the package tf2_msgs, which this Python does not have: source a ROS 2 install from apt"


def has_tf2_msgs() -> bool:
    return find_spec("tf2_msgs") is not None


def subscribe_to_tf(node: ManagedNode, callback: Callable[[str, Record], None]) -> None:
    """`callback` gets the input's name and each message. Raises ValueError without tf2_msgs."""
    if not has_tf2_msgs():
        raise ValueError(NO_TF2_MSGS)
    for name, kind in TF_INPUTS.items():
        node.subscribe(name, kind, partial(callback, name), TF_DEPTH)
