import os
from pathlib import Path

import cv2
import pytest
from rclpy.qos import ReliabilityPolicy

from sold2_ros.nodes import dds_profile
from support.scenes import polygon_picture


@pytest.mark.skipif(not dds_profile.has_large_sockets(), reason="net.core.rmem_max is under 4 MB")
@pytest.mark.parametrize("size", [(640, 480), (1920, 1080)])
def test_every_colour_frame_of_a_best_effort_camera_with_no_profile_is_answered(node, probe, size):
    picture = cv2.cvtColor(cv2.resize(polygon_picture(), size), cv2.COLOR_GRAY2BGR)
    camera = probe.publisher(reliability=ReliabilityPolicy.BEST_EFFORT)
    for second in range(1, 11):
        probe.answer(camera, picture, second)
    assert probe.seconds("segments") == list(range(1, 11))


@pytest.mark.parametrize(
    ("socket_limit", "variables", "profile"),
    [
        (4_194_304, {}, "large_sockets.xml"),
        (4_194_304, {"ROS_LOCALHOST_ONLY": "0"}, "large_sockets.xml"),
        (212_992, {}, "large_images.xml"),
        (4_194_304, {"ROS_LOCALHOST_ONLY": "1"}, "large_images.xml"),
        (4_194_304, {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"}, "large_images.xml"),
        (4_194_304, {"FASTRTPS_DEFAULT_PROFILES_FILE": "own.xml"}, "own.xml"),
        (4_194_304, {"FASTDDS_DEFAULT_PROFILES_FILE": "own.xml"}, "own.xml"),
    ],
)
def test_udp_is_taken_only_with_large_sockets_and_no_choice_by_the_user(
    monkeypatch, tmp_path, socket_limit, variables, profile
):
    (tmp_path / "rmem_max").write_text(f"{socket_limit}\n")
    environment = dict(variables)
    with monkeypatch.context() as patch:
        patch.setattr(dds_profile, "SOCKET_LIMIT_FILE", tmp_path / "rmem_max")
        patch.setattr(os, "environ", environment)
        dds_profile.make_room_for_large_messages()
    assert [Path(value).name for name, value in environment.items() if name.endswith("PROFILES_FILE")] == [profile]
