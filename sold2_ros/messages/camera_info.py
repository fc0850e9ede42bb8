"""Reads sensor_msgs/CameraInfo."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.camera import Camera, Projection
from sold2_ros.lines.lens import EQUIDISTANT, PLUMB_BOB, RATIONAL


class Calibration(NamedTuple):
    """What a CameraInfo says of one image. The `problem` says what is missing or doubtful."""

    problem: str = ""
    projection: Projection | None = None  # What RViz draws with.
    camera: Camera | None = None  # What made the pixels.
    rotation: NDArray[np.float64] = np.eye(3)

    def in_frame(self, points: NDArray[Any]) -> NDArray[np.float64]:
        """From the camera to the frame that P projects from: for a stereo pair, the left camera's, rectified."""
        p = self.projection
        assert p
        return points @ self.rotation.T - (p.tx / p.fx, p.ty / p.fy, 0)


def read_calibration(info: Any | None, width: int, height: int, is_rectified: bool) -> Calibration:
    if info is None:
        return Calibration("no CameraInfo has come")
    k = _pinhole(np.column_stack([np.reshape(info.k, (3, 3)), np.zeros(3)]))
    p = _pinhole(np.reshape(info.p, (3, 4))) or k  # Some drivers leave one of them all zero.
    if not p:
        return Calibration("K and P are zero or not finite, so the camera is not calibrated")
    # The ratio of the sizes covers both binning and a driver that resizes without saying so.
    full_width, full_height = info.roi.width or info.width or width, info.roi.height or info.height or height
    window = info.roi.x_offset, info.roi.y_offset, width / full_width, height / full_height
    problem = ""
    if not math.isclose(window[2] * (info.binning_x or 1), window[3] * (info.binning_y or 1), rel_tol=0.02):
        problem = (
            f"it is for {full_width}x{full_height}, another shape than the {width}x{height} image, and is stretched"
        )
    if is_rectified or not k:
        return Calibration(problem, p.of_window(*window), Camera(p.fx, p.fy, p.cx, p.cy).of_window(*window))
    try:
        camera = Camera(k.fx, k.fy, k.cx, k.cy, info.d, _model(info))
    except ValueError as error:
        return Calibration(str(error), p.of_window(*window))
    rotation = np.reshape(info.r, (3, 3))
    is_rotation = np.abs(rotation @ rotation.T - np.eye(3)).max() < 0.01
    return Calibration(problem, p.of_window(*window), camera.of_window(*window), rotation if is_rotation else np.eye(3))


def _pinhole(matrix: NDArray[Any]) -> Projection | None:
    (fx, _, cx, tx), (_, fy, cy, ty), _ = matrix.tolist()
    return Projection(fx, fy, cx, cy, tx, ty) if np.isfinite(matrix).all() and fx > 0 and fy > 0 else None


def _model(info: Any) -> str:
    """Drivers leave the name empty, and some give plumb_bob the rational model's eight coefficients."""
    name = info.distortion_model.strip().lower()
    if name in (EQUIDISTANT, "fisheye"):
        return EQUIDISTANT
    if name in ("", PLUMB_BOB) or not np.any(info.d):
        return RATIONAL if len(info.d) > 5 else PLUMB_BOB
    return name
