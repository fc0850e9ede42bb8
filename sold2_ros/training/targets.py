"""Draws segments as the two maps that the network should give."""

import math

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import Array, barrier, ceil, cpu_function, f32, floor, lane_range, scalar
from sold2_ros.lines.detection.crest import extent, pixel, turned
from sold2_ros.lines.networks.compact import JUNCTION_WIDTH

MAX_EXPONENT = 6  # Values under exp(-6) need not be drawn.
TINY = 1e-9  # Keeps a spot, whose length is 0, from dividing by zero.


@cpu_function
def draw_targets(segments: NDArray[np.float32], height: int, width: int, ridge_width: float) -> NDArray[np.float32]:
    """(2, H, W): the junction map and the heatmap of (N, 2, 2) segments."""
    maps = np.zeros((2, height, width), np.float32)
    for index in range(len(segments)):
        x1, y1 = segments[index, 0]
        x2, y2 = segments[index, 1]
        draw_segment(maps, x1, y1, x2, y2, f32(ridge_width))
    return maps


@scalar
def draw_segment(maps: Array, x1: float, y1: float, x2: float, y2: float, ridge_width: float) -> None:
    """A spot on each end, and the ridge exp(-d² / ridge_width) between them. In a kernel, a whole warp draws them."""
    _draw(maps[0], x1, y1, x1, y1, f32(JUNCTION_WIDTH))
    _draw(maps[0], x2, y2, x2, y2, f32(JUNCTION_WIDTH))
    _draw(maps[1], x1, y1, x2, y2, ridge_width)


@scalar
def _draw(canvas: Array, x1: float, y1: float, x2: float, y2: float, spread: float) -> None:
    """Raises each pixel to exp(-d² / spread), where d is its distance from the segment.

    u runs along the segment's longer axis and v across it, as in `crest.py`.
    """
    steep = abs(y2 - y1) > abs(x2 - x1)
    u1, v1 = turned(steep, x1, y1)
    du, dv = turned(steep, x2 - x1, y2 - y1)
    length, breadth = extent(canvas, steep)
    reach = ceil(math.sqrt(f32(MAX_EXPONENT) * spread))
    if max(v1, v1 + dv) < f32(-reach) or min(v1, v1 + dv) > f32(breadth + reach):
        return
    start = max(int(min(u1, u1 + du)) - reach, 0)
    stop = min(int(max(u1, u1 + du)) + reach + 1, length)
    squared_length = du * du + dv * dv + f32(TINY)
    for step in lane_range(stop - start):
        u = start + step
        offset_u = f32(u) - u1
        centre = v1 if du == f32(0) else v1 + dv * _clipped_to_unit(offset_u / du)
        nearest = floor(centre + f32(0.5))
        for v in range(max(nearest - reach, 0), min(nearest + reach + 1, breadth)):
            offset_v = f32(v) - v1
            # The segment's nearest point is (u1, v1) + along * (du, dv).
            along = _clipped_to_unit((offset_u * du + offset_v * dv) / squared_length)
            gap_u = offset_u - along * du
            gap_v = offset_v - along * dv
            value = math.exp(-(gap_u * gap_u + gap_v * gap_v) / spread)
            canvas[pixel(steep, u, v)] = max(canvas[pixel(steep, u, v)], value)
    barrier()  # The next shape may give one of these pixels to another lane.


@scalar
def _clipped_to_unit(value: float) -> float:
    return min(max(value, f32(0)), f32(1))
