"""Runs the publisher of docs/matching_tutorial.md, as it stands on that page."""

import re
import sys
from pathlib import Path

import numpy as np
from sensor_msgs.msg import PointCloud2

from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.messages import cdr, compose
from sold2_ros.messages.poses import read_header
from sold2_ros.recordings.cloud_scans import read_scan

PAGE = (Path(__file__).parents[3] / "docs/matching_tutorial.md").read_text(encoding="utf-8")
NETWORK = "def describe(points):\n    return points[::2], 2 * points[::2, [0, 1, 2, 0]]\n"


def test_the_publisher_gives_a_cloud_that_the_node_reads(tmp_path, start, probe):
    (code,) = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)
    (tmp_path / "publish_features.py").write_text(code)
    (tmp_path / "my_network.py").write_text(NETWORK)
    process = start(
        [sys.executable, "publish_features.py", "--ros-args", "-r", f"__ns:={probe.namespace}"], cwd=tmp_path
    )

    rows = np.arange(40, dtype=np.float32).reshape(10, 4)
    rows[0] = np.nan
    raw = compose.table(compose.header(7, "lidar"), ["intensity", "x", "y", "z"], rows)
    sensor = probe.node.create_publisher(PointCloud2, "points", 10)
    probe.node.create_subscription(PointCloud2, "source/features", probe.received["features"].append, 10)
    probe.node.create_timer(0.1, lambda: sensor.publish(cdr.serialised(raw)))
    probe.spin_until(lambda: probe.received["features"] or process.popen.poll() is not None)
    assert process.end() == 0, process.log

    cloud = probe.received["features"][0]
    scan = read_scan(cloud, MatchSetup())
    assert (read_header(cloud.header), scan.descriptor_name) == (("lidar", 7), "the field my_network")
    np.testing.assert_array_equal(scan.positions, rows[1::2, 1:])
    np.testing.assert_array_equal(scan.features, 2 * rows[1::2, [1, 2, 3, 1]])
