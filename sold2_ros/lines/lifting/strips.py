"""Samples a depth image in a strip beside a segment.

A segment's path is its STATIONS points in the depth image, which lie on a curve if the lens distorts.
A strip has a sample at each of OFFSETS from each station, on one side of the path.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import f32, scalar, unsigned

Floats = NDArray[np.float32]
Depth = Floats  # In metres.

STATIONS = 32
STATION_ALONG = ((np.arange(STATIONS) + 0.5) / STATIONS).astype(np.float32)  # From 0 at the start to 1 at the end.
OFFSETS = np.array([2.0, 3.5, 5.0, 6.5, 8.0, 9.5], np.float32)  # Pixels. Nearer the edge, depth mixes both sides.
SAMPLES_PER_STATION = len(OFFSETS)
SAMPLES = STATIONS * SAMPLES_PER_STATION
SAMPLE_ALONG = np.repeat(STATION_ALONG, SAMPLES_PER_STATION)
HOLE = f32(0)  # The inverse depth of a pixel with no measurement.


class Strip(NamedTuple):
    """SAMPLES values each, station by station. SAMPLE_ALONG has the samples' other coordinate."""

    across: Floats  # Pixels from the path.
    inverse_depth: Floats


class Tangent(NamedTuple):
    """A point of a path, and the path's unit direction there."""

    x: float
    y: float
    dx: float
    dy: float


@scalar
def sample_strip(depth: Depth, path: Floats, side: float) -> Strip:
    """`side` multiplies the offsets. It is positive for the path's right side, and negative for its left."""
    columns = np.empty(SAMPLES, np.float32)
    rows = np.empty(SAMPLES, np.float32)
    across = np.empty(SAMPLES, np.float32)
    for station in range(STATIONS):
        tangent = tangent_at(path, station)
        for step in range(SAMPLES_PER_STATION):
            sample = unsigned(station * SAMPLES_PER_STATION + step)
            column, row = pixel_beside(tangent, side * OFFSETS[step])
            columns[sample], rows[sample] = column, row
            across[sample] = (row - tangent.y) * tangent.dx - (column - tangent.x) * tangent.dy
    # In a loop of their own, many of these reads wait for memory at once.
    inverse_depth = np.empty(SAMPLES, np.float32)
    for sample in range(SAMPLES):
        inverse_depth[sample] = inverse_depth_at(depth, columns[sample], rows[sample])
    return Strip(across, inverse_depth)


@scalar
def tangent_at(path: Floats, station: int) -> Tangent:
    before = max(station - 1, 0)
    after = min(station + 1, STATIONS - 1)
    dx = path[after, 0] - path[before, 0]
    dy = path[after, 1] - path[before, 1]
    inverse_length = f32(1) / math.sqrt(dx * dx + dy * dy)
    return Tangent(path[station, 0], path[station, 1], dx * inverse_length, dy * inverse_length)


@scalar
def pixel_beside(tangent: Tangent, offset: float) -> tuple[float, float]:
    """The column and row nearest to the point `offset` pixels to the path's right."""
    return np.rint(tangent.x - tangent.dy * offset), np.rint(tangent.y + tangent.dx * offset)


@scalar
def inverse_depth_at(depth: Depth, column: float, row: float) -> float:
    if not _is_inside(depth, column, row):
        return HOLE
    metres = depth[unsigned(int(row)), unsigned(int(column))]
    return f32(1) / metres if metres > f32(0) else HOLE


@scalar
def _is_inside(depth: Depth, column: float, row: float) -> bool:
    height, width = depth.shape
    return (column >= f32(0)) & (column < f32(width)) & (row >= f32(0)) & (row < f32(height))
