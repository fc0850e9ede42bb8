import math
import os
import signal

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.settings import MatchSetup, Scoring, Thresholds
from sold2_ros.messages import compose
from sold2_ros.messages.cdr import serialised
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.nodes.common.tf import has_tf2_msgs
from sold2_ros.pipelines.matching.offline import score_recording
from sold2_ros.recordings.recording import Recording
from support.ros import executable
from support.scans import MOUNT_PARAMETERS, SECOND, needs_open3d, view, write_lidar_bag, write_scan_bag

REF, SRC = view(np.eye(4), 0), view(np.eye(4), 1)
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
needs_tf2_msgs = pytest.mark.skipif(not has_tf2_msgs(), reason="needs tf2_msgs")


@pytest.fixture(autouse=True)
def listening(probe):
    for name, kind in {"report": DiagnosticArray, "matches": MarkerArray, "node_loss": PointCloud2}.items():
        probe.node.create_subscription(kind, f"match_diagnostics/{name}", probe.received[name].append, 100)
    probe.node.create_subscription(DiagnosticArray, "/diagnostics", probe.received["summary"].append, 100)


@pytest.fixture
def without_tf2_msgs(tmp_path):
    """The environment of a process that cannot import it."""
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['tf2_msgs'] = None\n")
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))}


def figures(report):
    return {pair.key: float(pair.value) for pair in report.status[0].values if pair.key != "device"}


def cloud(positions, features, second=1):
    return compose.cloud(compose.header(second * SECOND, "map"), positions, features)


def score(probe, publisher, message):
    count = len(probe.received["report"])
    publisher.publish(serialised(message))
    probe.spin_until(lambda: all(len(probe.received[name]) > count for name in ("report", "matches", "node_loss")), 20)
    return probe.received["report"][-1].status[0]


@pytest.fixture
def node(start, probe):
    """A node whose map was published once, before it started."""
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.node.create_publisher(PointCloud2, "reference/features", latched).publish(serialised(cloud(*REF[:2])))
    process = start(executable("match_diagnostics_node", probe.namespace, pose="identity", stale_after=1.5))
    process.wait_for("Ready")
    return process


@pytest.mark.parametrize(
    ("mode", "parameters", "pairs"),
    [
        ("transform", {}, 3),
        ("odom", MOUNT_PARAMETERS, 2),
        ("identity", {"pose": "identity"}, 3),
    ],
)
def test_a_replayed_bag_is_scored_in_each_pose_mode(start, probe, tmp_path, without_tf2_msgs, mode, parameters, pairs):
    bag = write_scan_bag(tmp_path / "bag", mode)
    start(executable("match_diagnostics_node", probe.namespace, **parameters), env=without_tf2_msgs)
    probe.meet("match_diagnostics")
    start(executable("bag_player", probe.namespace, bag=bag))
    probe.spin_until(lambda: all(len(probe.received[name]) == pairs for name in ("report", "matches", "node_loss")))

    _, offline = score_recording(
        Recording(bag), MatchSetup(**parameters), Comparer(Scoring(), Thresholds(), False, "cpu")
    )
    assert [report.header.stamp.nanosec for report in probe.received["report"]] == [0, 200_000_000, 400_000_000][
        -pairs:
    ]
    for report, expected in zip(probe.received["report"], offline, strict=True):
        assert report.status[0].level == OK
        assert figures(report)["pir"] > 0.9
        assert figures(report) == pytest.approx(expected.figures(), rel=1e-5)

    last, losses = figures(probe.received["report"][-1]), read_fields(probe.received["node_loss"][-1], ["loss"])
    assert (len(losses), losses.mean()) == pytest.approx((last["src_anchors"], last["column_loss"]), rel=1e-5)
    colours = read_fields(probe.received["node_loss"][-1], ["rgb"]).view(np.uint8)  # Blue, green, red.
    assert colours[losses.argmin(), 1] == 255
    assert colours[losses.argmax(), 2] > colours[losses.argmin(), 2]
    markers = {
        marker.ns: np.array([[p.x, p.y, p.z] for p in marker.points])
        for marker in probe.received["matches"][-1].markers
    }
    assert (len(markers["right"]), len(markers["wrong"])) == pytest.approx((512 * last["pir"], 512 * (1 - last["pir"])))
    assert np.abs(markers["right"][1::2] - markers["right"][::2] - (0, 0, 3)).max() < 0.3  # Aligned, and lifted.


@needs_tf2_msgs
@needs_open3d
def test_a_looping_bag_of_raw_scans_and_tf_gives_the_offline_reports_on_every_lap(start, probe, tmp_path):
    bag = write_lidar_bag(tmp_path / "bag", scans=4)
    start(executable("match_diagnostics_node", probe.namespace, preset="lidar", max_wait=5))
    probe.meet("match_diagnostics")
    start(executable("bag_player", probe.namespace, bag=bag, loop=True))
    setup = MatchSetup(preset="lidar")
    times, offline = score_recording(Recording(bag), setup, Comparer(setup.scoring(), Thresholds(), False, "cpu"))
    expected = {round(time, 3): report for time, report in zip(times, offline, strict=True)}

    def seconds():
        return [round(r.header.stamp.sec + r.header.stamp.nanosec / 1e9, 3) for r in probe.received["report"]]

    probe.spin_until(lambda: len(seconds()) > len(expected) + 1)  # Into the second lap.
    for time, report in zip(seconds(), probe.received["report"], strict=True):
        assert report.status[0].level == OK, report.status[0].message
        assert report.status[0].message.endswith("Features: FPFH computed from the points.")
        assert figures(report) == pytest.approx(expected[time].figures(), rel=1e-3)


def test_each_bad_cloud_gets_its_cause_and_the_next_is_scored(node, probe):
    source = probe.publisher(PointCloud2, "source/features")
    truncated, no_xyz, huge = (cloud(*SRC[:2]) for _ in range(3))
    truncated.data, no_xyz.fields, huge.width = truncated.data[:100], no_xyz.fields[3:], 30_000
    some_lost = np.where(np.arange(len(SRC.positions))[:, None] < 9, np.nan, SRC.positions)
    for message, level, cause in [
        (cloud(SRC.positions + 50, SRC.features), ERROR, "The pose is wrong by"),
        (cloud(SRC.positions[:0], SRC.features[:0]), ERROR, "the cloud is empty"),
        (cloud(SRC.positions, SRC.features * np.nan), ERROR, "NaN"),
        (cloud(SRC.positions, SRC.features * 0), ERROR, "all-zero"),
        (cloud(some_lost, SRC.features), OK, "Dropped 9 of the source's rows"),
        (cloud(SRC.positions, SRC.features[:, :33]), ERROR, "lengths are 64 in the reference and 33 in the source"),
        (no_xyz, ERROR, "no field x, y, z"),
        (truncated, ERROR, "truncated"),
        (huge, ERROR, "the limit is 20,000"),
    ]:
        status = score(probe, source, message)
        assert status.level == level
        assert cause in status.message
        assert score(probe, source, cloud(*SRC[:2])).level == OK

    probe.spin_until(lambda: any("loss" in figures(summary) for summary in probe.received["summary"]), 5)
    values = [
        value for report in probe.received["report"] + probe.received["summary"] for value in figures(report).values()
    ]
    values += [
        p.x + p.y + p.z for array in probe.received["matches"] for marker in array.markers for p in marker.points
    ]
    assert all(map(math.isfinite, values))
    assert all(np.isfinite(np.frombuffer(losses.data, np.float32)).all() for losses in probe.received["node_loss"])
    assert node.end(signal.SIGTERM) == 0


def test_thresholds_are_live(node, probe):
    source = probe.publisher(PointCloud2, "source/features")
    assert score(probe, source, cloud(*SRC[:2])).level == OK
    assert probe.set_parameter("match_diagnostics", "min_positives", 99_999).successful
    assert not probe.set_parameter("match_diagnostics", "ok_pir", 20.0).successful
    assert score(probe, source, cloud(*SRC[:2])).level == WARN


def test_the_summary_follows_the_reports_and_goes_stale(node, probe):
    def says(level, words):
        statuses = [summary.status[0] for summary in probe.received["summary"]]
        ours = [
            status for status in statuses if status.name == f"{probe.namespace[1:]}/match_diagnostics: coarse matching"
        ]
        return ours and ours[-1].level == level and words in ours[-1].message

    probe.spin_until(lambda: says(DiagnosticStatus.STALE, f"Nothing on {probe.namespace}/source/features yet."), 20)
    score(probe, probe.publisher(PointCloud2, "source/features"), cloud(*SRC[:2]))
    probe.spin_until(lambda: says(OK, "match well"), 5)
    probe.spin_until(lambda: says(DiagnosticStatus.STALE, f"Nothing on {probe.namespace}/source/features for"), 5)


def test_a_missing_pose_is_named_in_the_report_and_the_summary(start, probe, without_tf2_msgs):
    start(executable("match_diagnostics_node", probe.namespace, pose="odom"), env=without_tf2_msgs)
    source = probe.publisher(PointCloud2, "source/features")
    source.publish(serialised(cloud(*REF[:2], second=6)))
    status = score(probe, source, cloud(*SRC[:2], second=7))
    assert status.level == ERROR
    assert "The loss needs a pose: no odometry for the cloud in 'map' at 6.000 s: none has come." in status.message
    assert figures(probe.received["report"][-1])["inliers"] > 100
    silent = f"Nothing on {probe.namespace}/odom yet. It has no publisher. Topics of its kind: none."
    probe.spin_until(lambda: silent in [summary.status[0].message for summary in probe.received["summary"]], 5)
