"""The published candidates: every pair of junctions, less those that verification is sure to refuse."""

import math

import numpy as np

from sold2_ros.kernels import (
    Array,
    Bool2d,
    Byte2d,
    Float1d,
    Float2d,
    Int1d,
    barrier,
    f32,
    kernel,
    lane_range,
    unsigned,
    warp_kernel,
)
from sold2_ros.kernels.arrays import copied, empty, true_indices
from sold2_ros.lines.detection.verification import PATCH_RADIUS, SAMPLE_ALONG, SAMPLES, max_misses, search_radius
from sold2_ros.lines.settings import Settings

FAR = np.uint8(PATCH_RADIUS + 1)  # A gap that no search can cross.
SAMPLES_PER_CHECK = 4  # Between checks for too many misses. A mispredicted exit costs more than a few look-ups.
ROUNDING_SLACK = f32(0.51)  # On each axis, a sample is at most half a pixel from the pixel nearest to it.


def plausible_pairs(junctions: Array, refined: Array, settings: Settings) -> Array:
    """Rows of x1, y1, x2, y2. A map of how near a line is refuses most pairs, at one look-up a sample."""
    count = len(junctions)
    xs, ys = copied(junctions.T)
    gaps = _gaps_to_lines(refined, settings.line_threshold)
    is_plausible = empty(junctions, count, count, dtype="bool")
    _screen[count](xs, ys, gaps, max_misses(settings), is_plausible)
    pair_numbers = true_indices(is_plausible)
    candidates = empty(junctions, len(pair_numbers), 4)
    _join[len(pair_numbers)](pair_numbers, junctions, candidates)
    return candidates


def _gaps_to_lines(refined: Array, threshold: float) -> Array:
    """Each pixel's chessboard distance, max(|dx|, |dy|), to the nearest one over the threshold, or FAR."""
    height, width = refined.shape
    column_gaps = empty(refined, height, width + 2 * PATCH_RADIUS, dtype="uint8")
    gaps = empty(refined, height, width, dtype="uint8")
    _measure_gaps[height](refined, threshold, column_gaps, gaps)
    return gaps


@warp_kernel
def _measure_gaps(y: int, refined: Float2d, threshold: float, column_gaps: Byte2d, gaps: Byte2d) -> None:
    """The distance is separable: first the gap within each column, then the least over the neighbouring columns."""
    height, width = refined.shape
    for x in lane_range(PATCH_RADIUS):  # The margins.
        column_gaps[y, x] = FAR
        column_gaps[y, PATCH_RADIUS + width + x] = FAR
    for x in lane_range(width):
        gap = FAR
        for down in range(-PATCH_RADIUS, PATCH_RADIUS + 1):
            row = min(max(y + down, 0), height - 1)
            is_over = refined[unsigned(row), x] > threshold
            gap = min(gap, np.uint8(abs(down)) if is_over else FAR)
        column_gaps[y, unsigned(PATCH_RADIUS + x)] = gap
    barrier()
    for x in lane_range(width):
        gap = FAR
        for across in range(-PATCH_RADIUS, PATCH_RADIUS + 1):
            column_gap = column_gaps[y, unsigned(PATCH_RADIUS + x + across)]
            gap = min(gap, max(np.uint8(abs(across)), column_gap))
        gaps[y, x] = gap


@warp_kernel
def _screen(own: int, xs: Float1d, ys: Float1d, gaps: Byte2d, allowed_misses: int, is_plausible: Bool2d) -> None:
    """Pairs a junction with each better one."""
    for other in lane_range(len(xs)):
        if other >= unsigned(own):
            is_plausible[own, other] = False
            continue
        dx = xs[own] - xs[other]
        dy = ys[own] - ys[other]
        radius = search_radius(gaps, math.sqrt(dx * dx + dy * dy))
        max_gap = min(int(radius + ROUNDING_SLACK), PATCH_RADIUS)
        # With half a pixel added, truncating a sample's coordinates rounds them.
        x = xs[other] + f32(0.5)
        y = ys[other] + f32(0.5)
        misses = 0
        checked = 0
        while misses <= allowed_misses and checked < SAMPLES:
            for ahead in range(SAMPLES_PER_CHECK):
                along = SAMPLE_ALONG[checked + ahead]
                misses += gaps[np.uint32(y + dy * along), np.uint32(x + dx * along)] > max_gap
            checked += SAMPLES_PER_CHECK
        is_plausible[own, other] = misses <= allowed_misses


@kernel
def _join(index: int, pair_numbers: Int1d, junctions: Float2d, candidates: Float2d) -> None:
    """A pair's number is its flat index in the table of all pairs. Its candidate starts at the better junction."""
    weaker = pair_numbers[index] // len(junctions)
    better = pair_numbers[index] % len(junctions)
    candidates[index, 0], candidates[index, 1] = junctions[better, 0], junctions[better, 1]
    candidates[index, 2], candidates[index, 3] = junctions[weaker, 0], junctions[weaker, 1]
