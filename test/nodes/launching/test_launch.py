"""The launch files under the real `ros2 launch`, from a sourced workspace that holds this package."""

import os
import re
import shutil
import signal
import subprocess
from importlib.util import find_spec

import pytest
import yaml
from ament_index_python.packages import get_packages_with_prefixes
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import GetParameters, ListParameters
from rosgraph_msgs.msg import Clock

from sold2_ros.messages import cdr, compose
from sold2_ros.recordings import bags
from support.ros import PATIENCE, cloud_pixels, marker_pixels, write_polygon_bag
from support.scans import write_scan_bag
from support.scenes import assert_finds, polygon_edges, polygon_picture

pytestmark = pytest.mark.skipif(
    not (find_spec("launch_ros") and shutil.which("ros2") and "sold2_ros" in get_packages_with_prefixes()),
    reason="needs ros2 launch and a sourced install of this package",
)


def launch(file, **arguments):
    return ["ros2", "launch", "sold2_ros", file, *(f"{name}:={value}" for name, value in arguments.items())]


def test_a_bag_is_replayed_with_every_argument(start, probe, tmp_path):
    bag = write_polygon_bag(tmp_path / "my bag é")
    sections = {  # ROS itself would let the later sections beat the launch's arguments.
        "/**": {"ros__parameters": {"min_length": 12}},
        f"{probe.namespace}/line_detector": {"ros__parameters": {"device": "cuda:99"}},
        "/**/line_detector": {"ros__parameters": {"preset": "ridge", "max_junctions": 1}},
    }
    (tmp_path / "params.yaml").write_text(yaml.dump(sections, sort_keys=False))
    clock = []
    probe.node.create_subscription(Clock, "/clock", clock.append, 10)
    arguments = {"bag": bag, "image": "/front/image_raw", "params_file": tmp_path / "params.yaml", "preset": "paper"}
    arguments |= {
        "namespace": probe.namespace,
        "model": "compact",
        "device": "cpu",
        "use_sim_time": "true",
        "loop": "true",
        "max_junctions": 200,
    }
    process = start(launch("line_detector.launch.py", **arguments))
    probe.spin_until(lambda: len(probe.received["markers"]) > 5)
    assert_finds(marker_pixels(probe.received["markers"][-1]), polygon_edges())
    assert 100 in [tick.clock.sec for tick in clock]
    request = GetParameters.Request(names=["candidates", "min_length", "use_sim_time"])
    candidates, min_length, use_sim_time = probe.call(GetParameters, "line_detector/get_parameters", request).values
    assert (candidates.string_value, min_length.double_value, use_sim_time.bool_value) == ("pairs", 12, True)
    assert process.end() == 0
    assert "ERROR" not in process.log


def test_camera_info_is_looked_for_beside_the_image(start, probe):
    start(launch("line_detector.launch.py", namespace=probe.namespace, image="left/image_rect")).wait_for("Ready")
    topics = [f"{probe.namespace}/left/{name}" for name in ("image_rect", "camera_info")]
    probe.spin_until(lambda: all(probe.node.count_subscribers(topic) for topic in topics), 10)


def test_a_compressed_topic_asks_for_its_transport(start, probe):
    arguments = {"image": "rgb/image_raw/compressed", "depth": "depth/image", "depth_transport": "compressedDepth"}
    start(launch("line_detector.launch.py", namespace=probe.namespace, **arguments)).wait_for("Ready")
    names = ("rgb/image_raw/compressed", "rgb/camera_info", "depth/image/compressedDepth")
    probe.spin_until(lambda: all(probe.node.count_subscribers(f"{probe.namespace}/{name}") for name in names), 10)


def test_a_missing_bag_ends_the_launch(start, probe):
    process = start(launch("line_detector.launch.py", namespace=probe.namespace, bag="1e3"))
    process.popen.wait(PATIENCE)
    assert "1e3 does not exist" in process.log


def test_a_bad_value_is_refused_by_name(start, probe):
    process = start(launch("both.launch.py", namespace=probe.namespace, min_length="long"))
    assert process.popen.wait(PATIENCE) == 1
    assert "min_length must be a number from 0 to 4096, not 'long'" in process.log


def test_every_parameter_is_an_argument(start, probe):
    start(launch("both.launch.py", namespace=probe.namespace))
    listing = subprocess.check_output([*launch("both.launch.py"), "--show-args"], text=True)
    arguments = set(re.findall(r"^    '(\w+)':", listing, re.MULTILINE))
    for node in ("line_detector", "match_diagnostics"):
        probe.meet(node)
        names = probe.call(ListParameters, f"{node}/list_parameters", ListParameters.Request()).result.names
        assert set(names) - arguments <= {"start_type_description_service"}


def test_a_namespace_may_hold_the_bags_topic(start, probe, tmp_path):
    records = []
    for side, width in ((probe.namespace, 640), ("/right", 320)):
        image = compose.image(compose.header(10**9, "optical"), polygon_picture(width, 480))
        records.append(cdr.encoded(10**9, f"{side}/image_rect", image))
    bags.write_bag(tmp_path / "stereo", records)
    arguments = {"image": f"{probe.namespace}/image_rect", "bag": tmp_path / "stereo", "loop": "true"}
    start(launch("line_detector.launch.py", namespace=probe.namespace, **arguments))
    probe.spin_until(lambda: probe.received["segments"])
    assert_finds(cloud_pixels(probe.received["segments"][0]), polygon_edges())


ROBOT = """
from launch import LaunchDescription
from launch.actions import *
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace
from ament_index_python.packages import get_package_share_directory

def detector(namespace, **arguments):
    file = get_package_share_directory("sold2_ros") + "/launch/line_detector.launch.py"
    include = IncludeLaunchDescription(file, launch_arguments=arguments.items())
    return GroupAction([PushRosNamespace(namespace), include], scoped=bool(arguments))

def generate_launch_description():
    return LaunchDescription([
        DeclareLaunchArgument("model", default_value="robot.urdf"),
        DeclareLaunchArgument("min_length", default_value="0.5"),
        %s,
        DeclareLaunchArgument("max_side", default_value="the robot's"),
        LogInfo(msg=["max_side is ", LaunchConfiguration("max_side")]),
        ExecuteProcess(cmd=["sleep", "600"]),
    ])
"""


def launch_robot(tmp_path, *detectors):
    (tmp_path / "robot.launch.py").write_text(ROBOT % ", ".join(detectors))
    return ["ros2", "launch", str(tmp_path / "robot.launch.py")]


def test_a_robots_arguments_and_ours_do_not_mix(start, probe, tmp_path):
    robot = start(launch_robot(tmp_path, f"detector({probe.namespace!r})"))
    robot.wait_for("Ready for images")
    request = GetParameters.Request(names=["model", "min_length"])
    model, min_length = probe.call(GetParameters, "line_detector/get_parameters", request).values
    assert (model.string_value, min_length.double_value) == ("compact", 5)
    assert "Not using model:=robot.urdf" in robot.log
    assert "max_side is the robot's" in robot.log


def test_a_robot_outlives_a_detector_that_fails_and_may_respawn_one(start, probe, tmp_path):
    file = tmp_path / "params.yaml"
    file.write_text(f"{probe.namespace}/line_detector:\n  ros__parameters: {{max_gain: 3.0}}\n")
    detectors = [
        "detector('/failing', model='missing.pth')",
        "detector('/refused', min_length='long')",
        f"detector({probe.namespace!r}, respawn='true', min_length='40', params_file={str(file)!r})",
    ]
    robot = start(launch_robot(tmp_path, *detectors))
    for text in ("Not starting line_detector: min_length must be", "process has died", "Ready for images"):
        robot.wait_for(text)
    request = GetParameters.Request(names=["min_length", "max_gain"])
    values = probe.call(GetParameters, "line_detector/get_parameters", request).values
    assert [value.double_value for value in values] == [40, 3]

    os.kill(int(re.search(r"line_detector_node-2\]: process started with pid \[(\d+)", robot.log)[1]), signal.SIGTERM)
    probe.spin_until(lambda: robot.log.count("Ready for images") == 2)
    assert "[sleep-3]: process started" in robot.log
    assert "[sleep-3]: sending signal" not in robot.log


def reported_levels(probe):
    levels = []
    probe.node.create_subscription(
        DiagnosticArray, "match_diagnostics/report", lambda report: levels.append(report.status[0].level[0]), 100
    )
    return levels


def test_matching_is_launched_on_a_bags_own_topics(start, probe, tmp_path):
    levels, bag = reported_levels(probe), write_scan_bag(tmp_path / "bag", "transform")
    arguments = {
        "source": "/robot/source/features",
        "transform": "/registration/pose",
        "pose": "transform",
        "pool": "false",
    }
    start(launch("match_diagnostics.launch.py", namespace=probe.namespace, bag=bag, loop="true", **arguments))
    probe.spin_until(lambda: len(levels) >= 6)
    assert levels[-3:] == [0, 0, 0]


def test_each_of_both_nodes_gets_its_own_preset(start, probe):
    start(launch("both.launch.py", namespace=probe.namespace, preset="paper", match_preset="lidar"))
    for node, name, value in [("line_detector", "inlier_ratio", 0.99), ("match_diagnostics", "log_scale", 40)]:

        def is_set(node=node, name=name, value=value):
            answer = probe.call(GetParameters, f"{node}/get_parameters", GetParameters.Request(names=[name]))
            # A node that is still compiling does not answer.
            return answer is not None and [found.double_value for found in answer.values] == [value]

        probe.spin_until(is_set)


def test_the_demo_loops_over_the_room(start, probe):
    levels = reported_levels(probe)
    start(launch("demo.launch.py", namespace=probe.namespace, rviz="false", domain_id=os.environ["ROS_DOMAIN_ID"]))
    probe.spin_until(lambda: probe.seconds("segments") != sorted(probe.seconds("segments")))
    probe.spin_until(lambda: set(levels) == {0, 1, 2}, 20)
    assert min(cloud.width for cloud in probe.received["segments"]) > 60
