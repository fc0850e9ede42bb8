"""Segments as a sensor_msgs/PointCloud2: a row per segment, a float32 field per column."""

from array import array
from typing import Any

import numpy as np

from sold2_ros.lines.segments import Segments

FIELDS = ("u1", "v1", "u2", "v2", "score")
FLOAT32 = 7


def cloud_fields(segments: Segments, point_field: Any) -> dict[str, Any]:
    """Everything in the cloud but its header. `point_field` is the PointField class to use."""
    step = 4 * len(FIELDS)
    return {
        "height": 1,
        "width": len(segments),
        "fields": [point_field(name=name, offset=4 * i, datatype=FLOAT32, count=1) for i, name in enumerate(FIELDS)],
        "is_bigendian": False,
        "point_step": step,
        "row_step": step * len(segments),
        "data": array("B", segments.table().astype("<f4").tobytes()),
        "is_dense": True,
    }


def cloud_segments(cloud: Any) -> Segments:
    table = np.frombuffer(cloud.data, "<f4").reshape(-1, len(FIELDS))
    return Segments(table[:, :4].reshape(-1, 2, 2), table[:, 4])
