"""Reads the YAML file that ROS's camera_calibration saves."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from ruamel.yaml import YAML, YAMLError

from sold2_ros.geometry.camera import Camera
from sold2_ros.messages import compose
from sold2_ros.messages.camera_info import read_calibration

MAX_BYTES = 100_000
MAX_SIDE = 100_000


def read_calibration_file(path: Path) -> Any:
    """The sensor_msgs/CameraInfo that a driver would publish from it."""
    with path.open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    try:
        if len(text) > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES} bytes")
        # The base loader leaves every value as text, and ignores tags such as OpenCV's !!opencv-matrix.
        return _camera_info(YAML(typ="base").load(text))
    except (ValueError, YAMLError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise ValueError(f"{path} is not a calibration in ROS's YAML form: {cause}") from error


def _camera_info(entries: Any) -> Any:
    if not isinstance(entries, dict) or "camera_matrix" not in entries:
        raise ValueError("it has no camera_matrix")
    width, height = _side(entries, "image_width"), _side(entries, "image_height")
    info = compose.camera_info(compose.header(0, ""), Camera(1, 1, 0, 0), width, height)
    info.k = _numbers(entries, "camera_matrix", 9)
    info.p = _numbers(entries, "projection_matrix", 12) if "projection_matrix" in entries else np.zeros(12)
    if "rectification_matrix" in entries:
        info.r = _numbers(entries, "rectification_matrix", 9)
    info.d = _numbers(entries, "distortion_coefficients", count=None)
    info.distortion_model = str(entries.get("distortion_model", ""))
    calibration = read_calibration(info, width, height, is_rectified=False)
    if calibration.camera is None:
        raise ValueError(calibration.problem)
    return info


def _side(entries: dict[str, Any], name: str) -> int:
    value = entries.get(name)
    if not (isinstance(value, str) and value.isdecimal() and 0 < int(value) <= MAX_SIDE):
        raise ValueError(f"{name} must be a whole number from 1 to {MAX_SIDE}")
    return int(value)


def _numbers(entries: dict[str, Any], name: str, count: int | None) -> NDArray[np.float64]:
    matrix = entries.get(name)
    values = matrix.get("data") if isinstance(matrix, dict) else None
    if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
        raise ValueError(f"{name} must have a list of numbers as its data")
    if count is not None and len(values) != count:
        raise ValueError(f"{name} must have {count} numbers, not {len(values)}")
    try:
        return np.array([float(value) for value in values])
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from error
