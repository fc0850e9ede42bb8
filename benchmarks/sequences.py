"""Reads an RGB-D sequence with poses.

A sequence is a folder with camera.json (fx, fy, cx, cy, plumb_bob, depth_units_per_metre) and frames.txt, whose
rows are: stamp, image, depth, and the camera's pose as x y z qx qy qz qw.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sold2_ros import Camera
from sold2_ros.geometry.rigid import Transform, rigid
from sold2_ros.recordings.photos import read_photo


class RgbdFrame(NamedTuple):
    image: NDArray[Any]
    depth: NDArray[Any]  # Metres.
    camera: Camera
    pose: Transform


def read_sequence(folder: Path, step: int = 1) -> Iterator[RgbdFrame]:
    calibration = json.loads((folder / "camera.json").read_text())
    camera = Camera(*(calibration[name] for name in ("fx", "fy", "cx", "cy", "plumb_bob")))
    for _, image_name, depth_name, *numbers in np.genfromtxt(folder / "frames.txt", str)[::step]:
        depth = read_photo(folder / depth_name) / np.float32(calibration["depth_units_per_metre"])
        position, quaternion = np.split(np.array(numbers, float), [3])
        yield RgbdFrame(read_photo(folder / image_name), depth, camera, rigid(position, Rotation.from_quat(quaternion)))
