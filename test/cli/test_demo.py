import re
import subprocess
import sys

import cv2
import pytest
from rosbags.highlevel import AnyReader

from sold2_ros.demo.bag import ODOM_FROM_ROOM
from sold2_ros.pipelines.lines.mapping import cloud_lines
from sold2_ros.pipelines.lines.outputs import cloud_segments
from sold2_ros.recordings.recording import START
from support.scenes import assert_finds, polygon_edges, polygon_picture
from support.wireframe import score_room_map

pytest.importorskip("rclpy")


def demo(*arguments):
    command = [sys.executable, "-m", "sold2_ros.cli", "demo", *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=240)


def recorded(bag, topic):
    with AnyReader([bag]) as reader:
        messages = reader.messages(reader.topics[topic].connections)
        return [reader.deserialize(raw, connection.msgtype) for connection, _, raw in messages]


def stamp_in_seconds(header):
    return header.stamp.sec + header.stamp.nanosec / 1e9


def test_the_room_leaves_a_report_a_picture_and_a_bag(tmp_path):
    result = demo("-o", tmp_path)
    assert result.returncode == 0, result.stderr
    answered = int(re.search(r"(\d+) of 90 answered, at [\d.]+ Hz\nLatency +[\d.]+ ms", result.stdout)[1])
    markers = recorded(tmp_path / "bag", "/line_detector/markers")
    assert len(markers) == answered
    assert min(len(array.markers[0].points) for array in markers) > 120
    assert int(re.search(r"Tracks +(\d+) of", result.stdout)[1]) > 50
    assert cv2.imread(str(tmp_path / "lines.png")).shape == (480, 640, 3)
    assert int(re.search(r"Map +(\d+) lines", result.stdout)[1]) > 60
    in_odom = cloud_lines(recorded(tmp_path / "bag", "/line_detector/map_segments")[-1])
    assert score_room_map((in_odom - ODOM_FROM_ROOM[:3, 3]) @ ODOM_FROM_ROOM[:3, :3]).true_length > 0.9
    assert cv2.imread(str(tmp_path / "map.png")).std() > 10
    # A busy computer skips some of the 17 pairs, so each report is judged by its place in the room's three seconds.
    reports = recorded(tmp_path / "bag", "/match_diagnostics/report")
    levels = {stamp_in_seconds(report.header) - START / 1e9: report.status[0].level for report in reports}
    assert len(levels) == len(reports) <= 17
    assert {level for second, level in levels.items() if second < 0.7} == {0}
    assert {level for second, level in levels.items() if second > 2.4} == {2}
    assert 1 in levels.values()
    assert cv2.imread(str(tmp_path / "matching.png")).std() > 10
    assert "is not empty" in demo("-o", tmp_path).stderr


def test_photos_are_replayed_with_the_given_settings(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), polygon_picture())
    result = demo(tmp_path, "-o", tmp_path / "out", "--preset", "paper", "--min-length", "300")
    assert "1 of 1 answered" in result.stdout, result.stderr
    (cloud,) = recorded(tmp_path / "out/bag", "/line_detector/segments")
    assert_finds(cloud_segments(cloud).endpoints, polygon_edges()[[7, 9]])


def test_a_node_that_cannot_start_ends_the_demo(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), polygon_picture())
    result = demo(tmp_path, "-o", tmp_path / "out", "--model", "my: model.pth")
    assert result.returncode == 1
    assert "there is no file my: model.pth" in result.stderr
