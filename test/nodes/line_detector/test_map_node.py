import numpy as np
import pytest
from geometry_msgs.msg import QuaternionStamped
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from sold2_ros.cli import main
from sold2_ros.demo import room
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.pipelines.lines.mapping import cloud_lines
from sold2_ros.recordings.bags import Bag, write_bag
from support.room_bag import FRAMES, camera_records, in_room, obj_lines, pose_records
from support.ros import executable
from support.wireframe import score_room_map

TFMessage = pytest.importorskip("tf2_msgs.msg").TFMessage
LATCHED = DurabilityPolicy.TRANSIENT_LOCAL


def test_a_replay_with_depth_and_late_tf_gives_the_commands_map(start, probe, tmp_path):
    bag = tmp_path / "bag.mcap"
    write_bag(bag, sorted([*pose_records(), *(record for frame in range(FRAMES) for record in camera_records(frame))]))
    command = executable("line_detector_node", probe.namespace, map_frame="map", map_file=tmp_path / "live.obj")
    node = start([*command, "-r", "/tf:=tf", "-r", "/tf_static:=tf_static"])
    assert main(["map", str(bag), "-o", str(tmp_path / "offline.obj")]) == 0
    node.wait_for("Ready")
    probe.listen("orientation", QuaternionStamped)
    publishers = {
        "/rgb/camera_info": probe.publisher(CameraInfo, "camera_info"),
        "/depth/image": probe.publisher(Image, "depth"),
        "/rgb/image_raw": probe.publisher(Image, "image"),
        "/tf": probe.publisher(TFMessage, "tf"),
        "/tf_static": probe.publisher(TFMessage, "tf_static", durability=LATCHED),
    }

    def play(*topics):
        for record in Bag(bag).records(topics):
            answered = len(probe.received["segments"])
            publishers[record.topic].publish(record.cdr)
            if record.topic == "/rgb/image_raw":
                probe.spin_until(lambda answered=answered: len(probe.received["segments"]) > answered, 30)

    play("/rgb/camera_info", "/depth/image", "/rgb/image_raw", "/tf_static")  # Each image is answered, with no pose.
    level, _ = probe.status("map", "no TF from 'optical' at 100.000 s to 'map'")
    assert level == 1
    assert "empty" in probe.call(Trigger, "line_detector/save_map", Trigger.Request()).message
    play("/tf")
    probe.status("map", "", where=lambda values: values["frames"] == str(FRAMES))

    for name, kind in (("map", MarkerArray), ("map_segments", PointCloud2)):  # Only now: they are latched.
        qos = QoSProfile(depth=5, durability=LATCHED)
        probe.node.create_subscription(kind, f"line_detector/{name}", probe.received[name].append, qos)
    clouds, arrays = probe.received["map_segments"], probe.received["map"]
    probe.spin_until(lambda: clouds and clouds[-1].header.stamp.nanosec == 7 * 10**8, 30)
    probe.spin_until(lambda: arrays and arrays[-1].markers[0].header == clouds[-1].header, 30)
    lines = cloud_lines(clouds[-1])
    assert clouds[-1].header.frame_id == "map"
    assert score_room_map(in_room(lines)).found >= 0.9
    assert np.abs(lines - obj_lines(tmp_path / "offline.obj")).max() < 1e-5
    assert read_fields(clouds[-1], ["sightings"]).max() == FRAMES
    assert [[point.x, point.y, point.z] for point in arrays[-1].markers[0].points] == lines.reshape(-1, 3).tolist()

    assert len(probe.received["orientation"]) == FRAMES
    for number, message in enumerate(probe.received["orientation"]):
        axes = Rotation.from_quat([getattr(message.quaternion, name) for name in "xyzw"]).as_matrix()
        in_the_room = room.pose(number / 40)[:3, :3] @ axes
        np.testing.assert_allclose(in_the_room, [[0, -1, 0], [0, 0, -1], [1, 0, 0]], atol=0.005)

    for step in (Transition.TRANSITION_DEACTIVATE, Transition.TRANSITION_ACTIVATE):  # The map outlasts these.
        request = ChangeState.Request(transition=Transition(id=step))
        assert probe.call(ChangeState, "line_detector/change_state", request).success
    assert probe.call(Trigger, "line_detector/save_map", Trigger.Request()).success
    assert (tmp_path / "live.obj").read_text() == (tmp_path / "offline.obj").read_text()
    assert not probe.set_parameter("line_detector", "map_file", "map.stl").successful
    assert probe.call(Trigger, "line_detector/clear_map", Trigger.Request()).success
    probe.spin_until(lambda: clouds[-1].width == 0 and not arrays[-1].markers[0].points, 30)
    assert node.end() == 0
    assert "Traceback" not in node.log
