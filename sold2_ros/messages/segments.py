"""Segments as a sensor_msgs/PointCloud2, a row each."""

from typing import Any

from sold2_ros.lines.segments import Segments
from sold2_ros.messages.point_cloud import read_fields

FIELDS = ("u1", "v1", "u2", "v2", "score")


def cloud_segments(cloud: Any) -> Segments:
    table = read_fields(cloud, FIELDS)
    return Segments(table[:, :4].reshape(-1, 2, 2), table[:, 4])
