"""The generated room as a depth camera sees it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.demo.room import CAMERA, FRACTION_BITS, HEIGHT, WIDTH, faces, pose, rng_at
from sold2_ros.geometry.rigid import Transform

NOISE = 0.0015  # Metres at 1 m. It grows with the square of depth, as a Kinect's does, to 4 cm at the far wall.
HOLE_SHARE = 0.02


def render_depth(phase: float) -> NDArray[np.uint16]:
    """Millimetres, registered to the picture, and 0 in the holes."""
    rng = rng_at(phase)
    depth = exact_depth(pose(phase))
    depth += NOISE * depth**2 * rng.standard_normal(depth.shape, np.float32)
    depth[rng.random(depth.shape, np.float32) < HOLE_SHARE] = 0
    return np.rint(1000 * depth).astype(np.uint16)


def exact_depth(camera_pose: Transform) -> NDArray[Any]:
    """Metres along z. Each face paints its plane: the (a, b, c) for which 1 / z = a u + b v + c at the pixel (u, v)."""
    planes = np.zeros((HEIGHT, WIDTH, 3), np.float32)
    for corners, _ in faces():
        in_camera = (corners - camera_pose[:3, 3]) @ camera_pose[:3, :3]
        pixels = CAMERA.pixels(in_camera)
        plane, *_ = np.linalg.lstsq(np.column_stack([pixels, np.ones(4)]), 1 / in_camera[:, 2], rcond=None)
        fixed_point = np.rint(pixels * 2**FRACTION_BITS).astype(np.int32)
        cv2.fillConvexPoly(planes, fixed_point, plane.tolist(), shift=FRACTION_BITS)
    columns = np.arange(WIDTH, dtype=np.float32)
    rows = np.arange(HEIGHT, dtype=np.float32)[:, None]
    inverse_depth = planes[..., 0] * columns + planes[..., 1] * rows + planes[..., 2]
    return np.divide(1, inverse_depth, out=np.zeros_like(inverse_depth), where=inverse_depth > 0)
