"""Reads sensor_msgs/CameraInfo."""

from typing import Any

import numpy as np

from sold2_ros.lines.camera import Projection


def image_projection(info: Any, width: int, height: int) -> Projection | None:
    """The projection for an image of this size, or None if the camera is not calibrated."""
    from_k = np.column_stack([np.reshape(info.k, (3, 3)), np.zeros(3)])
    for matrix in (np.reshape(info.p, (3, 4)), from_k):  # Some drivers leave P all zero.
        if np.isfinite(matrix).all() and matrix[0, 0] > 0 and matrix[1, 1] > 0:
            (fx, _, cx, tx), (_, fy, cy, ty), _ = matrix.tolist()
            # The ratio of the sizes covers both binning and a driver that resizes without saying so.
            x_scale = width / (info.roi.width or info.width or width)
            y_scale = height / (info.roi.height or info.height or height)
            return Projection(fx, fy, cx, cy, tx, ty).of_window(info.roi.x_offset, info.roi.y_offset, x_scale, y_scale)
    return None
