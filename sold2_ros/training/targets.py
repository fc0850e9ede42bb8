"""Draws segments as the two maps that the network should give."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sold2_ros.lines.backends import Array, scalar
from sold2_ros.lines.networks.compact import JUNCTION_WIDTH
from sold2_ros.lines.stages.crest import extent, turned
from sold2_ros.lines.stages.rounding import ceil, floor

RIDGE_WIDTH = 1.1  # A segment is drawn as exp(-d² / RIDGE_WIDTH): lines 2 px apart stay two ridges.


def transformed(segments: NDArray[np.floating], homography: NDArray[np.floating]) -> NDArray[np.float32]:
    """(N, 2, 2) segments under a 3x3 homography."""
    points = segments @ homography[:, :2].T + homography[:, 2]
    return (points[..., :2] / points[..., 2:]).astype(np.float32)


@njit(cache=True, nogil=True)
def draw_targets(segments: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    """(2, H, W): the junction map and the heatmap of (N, 2, 2) segments."""
    maps = np.zeros((2, height, width), np.float32)
    for index in range(len(segments)):
        (x1, y1), (x2, y2) = segments[index, 0], segments[index, 1]
        draw_segment(maps, x1, y1, x2, y2)
    return maps


@scalar
def draw_segment(maps: Array, x1: float, y1: float, x2: float, y2: float) -> None:
    """A spot on each end, and a ridge between them."""
    _draw(maps[0], x1, y1, x1, y1, JUNCTION_WIDTH)
    _draw(maps[0], x2, y2, x2, y2, JUNCTION_WIDTH)
    _draw(maps[1], x1, y1, x2, y2, RIDGE_WIDTH)


@scalar
def _draw(canvas: Array, x1: float, y1: float, x2: float, y2: float, spread: float) -> None:
    steep = abs(y2 - y1) > abs(x2 - x1)
    (u1, v1), (du, dv), (length, breadth) = (
        turned(steep, x1, y1),
        turned(steep, x2 - x1, y2 - y1),
        extent(canvas, steep),
    )
    reach = ceil(math.sqrt(6 * spread))
    if max(v1, v1 + dv) < -reach or min(v1, v1 + dv) > breadth + reach:
        return
    for u in range(max(int(min(u1, u1 + du)) - reach, 0), min(int(max(u1, u1 + du)) + reach + 1, length)):
        centre = floor(0.5 + (v1 + dv * min(max((u - u1) / du, 0.0), 1.0) if du else v1))
        for v in range(max(centre - reach, 0), min(centre + reach + 1, breadth)):
            along = min(max(((u - u1) * du + (v - v1) * dv) / (du * du + dv * dv + 1e-9), 0.0), 1.0)
            squared_distance = (u - u1 - along * du) ** 2 + (v - v1 - along * dv) ** 2
            place = (u, v) if steep else (v, u)
            canvas[place] = max(canvas[place], math.exp(-squared_distance / spread))
