"""Draws segments as the two maps that the network should give."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from sold2_ros.lines.networks.compact import JUNCTION_WIDTH

RIDGE_WIDTH = 1.1  # The heatmap is exp(-d² / RIDGE_WIDTH): lines 2 px apart stay two ridges.


def transformed(segments: NDArray[np.floating], homography: NDArray[np.floating]) -> NDArray[np.float32]:
    """(N, 2, 2) segments under a 3x3 homography."""
    points = segments @ homography[:, :2].T + homography[:, 2]
    return (points[..., :2] / points[..., 2:]).astype(np.float32)


@njit(cache=True, nogil=True)
def draw_targets(segments: NDArray[np.float32], height: int, width: int) -> NDArray[np.float32]:
    """(2, H, W): a spot on each endpoint, and a ridge along each segment."""
    maps = np.zeros((2, height, width), np.float32)
    for index in range(len(segments)):
        (x1, y1), (x2, y2) = segments[index, 0], segments[index, 1]
        _draw(maps[0], x1, y1, x1, y1, JUNCTION_WIDTH)
        _draw(maps[0], x2, y2, x2, y2, JUNCTION_WIDTH)
        if abs(y2 - y1) > abs(x2 - x1):
            _draw(maps[1].T, y1, x1, y2, x2, RIDGE_WIDTH)
        else:
            _draw(maps[1], x1, y1, x2, y2, RIDGE_WIDTH)
    return maps


@njit(cache=True)
def _draw(canvas: NDArray[np.float32], x1: float, y1: float, x2: float, y2: float, spread: float) -> None:
    """Raise the pixels near a segment that is no steeper than a diagonal."""
    dx, dy = x2 - x1, y2 - y1
    reach = math.ceil(math.sqrt(6 * spread))
    for x in range(max(int(min(x1, x2)) - reach, 0), min(int(max(x1, x2)) + reach + 1, canvas.shape[1])):
        centre = round(y1 + dy * min(max((x - x1) / dx, 0), 1) if dx else y1)
        for y in range(max(centre - reach, 0), min(centre + reach + 1, canvas.shape[0])):
            along = min(max(((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy + 1e-9), 0), 1)
            squared_distance = (x - x1 - along * dx) ** 2 + (y - y1 - along * dy) ** 2
            canvas[y, x] = max(canvas[y, x], math.exp(-squared_distance / spread))
