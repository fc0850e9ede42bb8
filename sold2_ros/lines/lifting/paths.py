"""Where each segment's stations lie in the depth image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.lifting.strips import STATION_ALONG, Floats

# Projecting through a lens is slow. A short segment projects only four knots, and a cubic gives the stations between.
MAX_CUBIC_SPAN = 0.25  # At a depth of 1. Over this span, a cubic is within 0.05 px of a fisheye's curve.
KNOT_ALONG = np.array([0.04, 0.31, 0.69, 0.96])  # Chebyshev's nodes, which keep the largest error least.
STATIONS_FROM_KNOTS = (np.vander(STATION_ALONG, 4) @ np.linalg.inv(np.vander(KNOT_ALONG))).astype(np.float32)


def station_pixels(at_unit_depth: NDArray[Any], camera: Camera) -> Floats:
    """(N, STATIONS, 2) pixels, from (N, 2, 3) ends at z = 1."""
    knots = _projected(at_unit_depth, KNOT_ALONG, camera).astype(np.float32)
    paths = STATIONS_FROM_KNOTS @ knots
    is_long = np.linalg.norm(at_unit_depth[:, 1] - at_unit_depth[:, 0], axis=1) > MAX_CUBIC_SPAN
    paths[is_long] = _projected(at_unit_depth[is_long], STATION_ALONG, camera)
    return paths


def _projected(at_unit_depth: NDArray[Any], shares: NDArray[Any], camera: Camera) -> NDArray[np.float64]:
    starts, ends = at_unit_depth[:, :1], at_unit_depth[:, 1:]
    return camera.pixels(starts + (ends - starts) * shares[:, None])
