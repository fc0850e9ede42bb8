import numpy as np
import pytest
from rosbags.rosbag1 import Writer

from sold2_ros.geometry.trajectory import Header
from sold2_ros.geometry.transform_tree import TransformTree
from sold2_ros.messages import cdr, compose
from sold2_ros.pipelines.tf import add_tf
from sold2_ros.recordings import bags
from sold2_ros.recordings.recording import Recording
from sold2_ros.recordings.topics import TF, TF_STATIC
from support.scans import MOUNT, tf_message


def cloud_record(time):
    return cdr.encoded(time, "/points", compose.cloud(compose.header(time, "lidar"), np.eye(3)))


def test_each_scan_gets_the_static_link_of_its_time_and_the_first_gets_the_first(tmp_path):
    links = [
        cdr.encoded(time, TF_STATIC, tf_message(compose.header(0, "base"), "lidar", matrix))
        for time, matrix in [(2, MOUNT), (4, np.eye(4))]
    ]
    bags.write_bag(tmp_path / "bag.mcap", sorted([*links, *map(cloud_record, (1, 3, 5))]))
    recording = Recording(tmp_path / "bag.mcap")
    tree = TransformTree()
    found = []
    for record in recording:
        if record.topic == TF_STATIC:
            add_tf(tree, record.topic, record)
        else:
            found.append(tree.lookup("base", Header("lidar", record.time)))
    np.testing.assert_allclose(found, [MOUNT, MOUNT, np.eye(4)], atol=1e-9)
    assert not recording.report_losses()


@pytest.mark.parametrize("kind", ["tf2_msgs/msg/TFMessage", "tf/msg/tfMessage"])
def test_a_ros_1_bags_tf_is_read(tmp_path, kind):
    link = cdr.encoded(1, TF, tf_message(compose.header(1, "/base"), "/lidar", MOUNT))
    with Writer(tmp_path / "old.bag") as writer:
        for record, written_kind in [(link, kind), (cloud_record(2), cloud_record(2).type)]:
            connection = writer.add_connection(record.topic, written_kind, msgdef="", md5sum="0" * 32)
            writer.write(connection, record.time, cdr.STORE.cdr_to_ros1(record.cdr, record.type))
    tree = TransformTree()
    add_tf(tree, TF, next(iter(Recording(tmp_path / "old.bag"))))
    np.testing.assert_allclose(tree.lookup("base", Header("lidar", 1)), MOUNT, atol=1e-9)
