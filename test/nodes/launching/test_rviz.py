import yaml

from sold2_ros.nodes.launching.rviz import display_of
from tools.catalogue import ROOT

TOPICS = {"image": "/camera/image_raw", "camera_info": "/camera/camera_info"}


def camera_subscriptions(layout_name, is_compressed):
    """The image and the CameraInfo that RViz's Camera display subscribes to, and the transport that it asks for."""
    display = display_of(ROOT / "config" / layout_name, ["line_detector"], TOPICS, is_compressed)
    displays = yaml.safe_load(display.layout.read_text())["Visualization Manager"]["Displays"]
    (topic,) = [shown["Topic"]["Value"] for shown in displays if shown["Name"] == "Camera"]
    namespace, _, last_part = topic.rpartition("/")
    remappings = dict(display.remappings)
    return (
        remappings[topic],
        remappings[f"{namespace}/camera_info"],
        "compressed" if last_part == "compressed" else "raw",
    )


def test_tf_is_remapped_from_its_own_name():
    display = display_of(ROOT / "config/both.rviz", [], {"/tf": "/robot/tf"}, is_compressed=False)
    assert display.remappings == [("/tf", "/robot/tf")]


def test_the_camera_display_gets_the_nodes_transport():
    for layout in ("line_detector.rviz", "both.rviz"):
        assert camera_subscriptions(layout, False) == ("/camera/image_raw", "/camera/camera_info", "raw")
        assert camera_subscriptions(layout, True) == (
            "/camera/image_raw/compressed",
            "/camera/camera_info",
            "compressed",
        )
