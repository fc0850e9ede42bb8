"""Candidates that follow the heatmap's ridges, both ways from each seed.

No seed depends on another of its pass, so they all walk at once. A sparse pass finds the long lines; denser ones seed
only what is left, which keeps the work in proportion to the length of the lines and not to its square.

A walk goes in strides. The line is fitted again between strides, so the steps of one stride are independent, and each
lane of a warp takes one. The longer the line so far, the further ahead its fit holds, and the longer the stride.
Where the ridge of a long line ends, the walk tries one leap ahead, because other lines often cross or hide it briefly.
"""

import math
from typing import NamedTuple

from sold2_ros.kernels import (
    WARP_SIZE,
    Array,
    Byte2d,
    Float1d,
    Float2d,
    Int1d,
    ballot,
    f32,
    floor,
    i32,
    lane_range,
    scalar,
    warp_kernel,
    warp_max,
)
from sold2_ros.kernels.arrays import EMPTY_SLOT, empty, joined, zeros
from sold2_ros.lines.detection.crest import crest_near, extent, pixel, store
from sold2_ros.lines.detection.line_fit import (
    EMPTY_FIT,
    Fit,
    merged,
    merged_over_warp,
    solved,
    total_weight,
    with_point,
    with_slope,
)
from sold2_ros.lines.detection.seeds import find_seeds, ridge_slope, site_of
from sold2_ros.lines.settings import Settings

SCANLINE_SPACINGS = (101, 29, 7)  # With no common factor, so that no regular pattern hides from them all.
SEED_STIFFNESS = f32(1.5)
MAX_DRIFT = f32(0.65)  # Pixels off the fitted line.
DRIFT_PER_LENGTH = f32(0.005)  # A long edge may drift further, because any lens bends it a little.
MIN_SHARE_OF_MEAN = f32(0.5)
MIN_STRIDE = 4  # Steps. The seed's own slope holds this far.
LENGTH_PER_STRIDE = 2  # Beyond MIN_STRIDE, a stride is at most half of the line's length so far.
MIN_SPAN_TO_LEAP = 80  # Steps. A shorter line points too vaguely.
LEAP = 8  # Steps. A longer one finds more edges whole, but their ends are less repeatable.
MIN_LANDING = 16  # Steps of ridge beyond a leap, which show that the line goes on.
NOWHERE = f32(-1000)


class Walk(NamedTuple):
    """One way along a ridge from its seed."""

    steep: bool
    seed_u: int
    seed_v: int
    direction: int  # Along u: 1 or -1.
    threshold: float  # The height under which the ridge ends.


def trace_ridges(heatmap: Array, settings: Settings, capacity: int | None = None) -> tuple[Array, Array]:
    """The candidates and their strengths: the heatmap summed along each.

    A `capacity` makes each pass that long, with empty slots at strength 0.
    """
    walked = zeros(heatmap, *heatmap.shape, dtype="uint8")
    all_candidates, all_strengths = [], []
    for spacing in SCANLINE_SPACINGS:
        seeds = find_seeds(heatmap, walked, spacing, settings.seed_threshold, capacity)
        candidates, strengths = empty(heatmap, len(seeds), 4), empty(heatmap, len(seeds))
        _walk[len(seeds)](seeds, spacing, heatmap, settings.ridge_threshold, walked, candidates, strengths)
        all_candidates.append(candidates)
        all_strengths.append(strengths)
    return joined(all_candidates), joined(all_strengths)


@warp_kernel
def _walk(
    index: int,
    seeds: Int1d,
    spacing: int,
    heatmap: Float2d,
    threshold: float,
    walked: Byte2d,
    candidates: Float2d,
    strengths: Float1d,
) -> None:
    if seeds[index] == EMPTY_SLOT:
        store(candidates, index, False, NOWHERE, NOWHERE, NOWHERE, NOWHERE)
        strengths[index] = 0
        return
    steep, seed_u, seed_v = site_of(seeds[index], heatmap.shape[1], spacing)
    v, height = crest_near(heatmap, steep, seed_u, f32(seed_v))
    fit = with_slope(EMPTY_FIT, ridge_slope(heatmap, steep, seed_u, seed_v), SEED_STIFFNESS)
    fit = with_point(fit, f32(0), v - f32(seed_v), height)
    fit, ahead = _follow(heatmap, walked, Walk(steep, seed_u, seed_v, 1, threshold), fit, 1)
    fit, behind = _follow(heatmap, walked, Walk(steep, seed_u, seed_v, -1, threshold), fit, 1 + ahead)
    intercept, slope = solved(fit)
    v = f32(seed_v) + intercept
    first_v, last_v = v - slope * f32(behind), v + slope * f32(ahead)
    store(candidates, index, steep, f32(seed_u - behind), first_v, f32(seed_u + ahead), last_v)
    strengths[index] = total_weight(fit) * math.sqrt(f32(1) + slope * slope)


@scalar
def _follow(heatmap: Array, walked: Array, walk: Walk, fit: Fit, points: int) -> tuple[Fit, int]:
    """Walks one way from the seed, until a stride finds no more of the ridge.

    `fit` is measured from the seed and spans `points` pixels. Returns the grown fit, and the last step that hit.
    """
    reached = 0
    leap = 0  # The steps that the next stride leaves out.
    while True:
        span = points + reached
        # A leap may yet fail, and what lies there is then another line. So it marks nothing as walked.
        new_points, advance = _stride(heatmap, walked, walk, fit, span, reached + leap, leap == 0)
        if leap > 0 and advance < MIN_LANDING:
            return fit, reached
        if advance > 0:
            fit = merged(fit, merged_over_warp(new_points))
            reached += leap + advance
            leap = 0
        elif span >= MIN_SPAN_TO_LEAP:
            leap = LEAP
        else:
            return fit, reached


@scalar
def _stride(
    heatmap: Array, walked: Array, walk: Walk, fit: Fit, span: int, start: int, should_mark: bool
) -> tuple[Fit, int]:
    """Looks for the ridge at the steps after `start`, until two in a row miss it.

    Returns the points that this lane found, and the last step at which any lane hit.
    """
    steep, seed_u, seed_v, direction, threshold = walk
    steps = min(max(span // LENGTH_PER_STRIDE, MIN_STRIDE), WARP_SIZE)
    intercept, slope = solved(fit)
    min_height = max(threshold, MIN_SHARE_OF_MEAN * total_weight(fit) / f32(span))
    max_drift = MAX_DRIFT + DRIFT_PER_LENGTH * f32(span)
    new_points, last_hit, misses = EMPTY_FIT, 0, 0
    for lane in lane_range(WARP_SIZE):
        step = 1 + i32(lane)
        offset = direction * (start + step)
        v, height = f32(0), f32(0)
        if step <= steps:
            expected = f32(seed_v) + intercept + slope * f32(offset)
            v, height = _crest_on_course(heatmap, steep, seed_u + offset, expected, max_drift)
        is_hit = height > min_height
        misses |= ballot(lane, not is_hit)
        if step > steps or _has_two_in_a_row(misses, step):
            break
        if is_hit:
            new_points = with_point(new_points, f32(offset), v - f32(seed_v), height)
            last_hit = step
            if should_mark:
                _mark_walked(walked, steep, seed_u + offset, v)
    return new_points, warp_max(i32(last_hit))


@scalar
def _has_two_in_a_row(bits: int, count: int) -> bool:
    """Whether two neighbours among the lowest `count` bits are both set."""
    lowest = bits & ((1 << count) - 1)
    return lowest & (lowest >> 1) != 0


@scalar
def _crest_on_course(heatmap: Array, steep: bool, u: int, expected: float, max_drift: float) -> tuple[float, float]:
    """The crest's v and its height, which is 0 where the ridge has left the fitted line or the image."""
    length, breadth = extent(heatmap, steep)
    if not (0 <= u < length and f32(0) <= expected <= f32(breadth - 1)):
        return expected, f32(0)
    v, height = crest_near(heatmap, steep, u, expected)
    return v, height if abs(v - expected) <= max_drift else f32(0)


@scalar
def _mark_walked(walked: Array, steep: bool, u: int, v: float) -> None:
    """Marks the pixel on each side of the crest."""
    _, breadth = extent(walked, steep)
    below = floor(v)
    walked[pixel(steep, u, min(max(below, 0), breadth - 1))] = 1
    walked[pixel(steep, u, min(below + 1, breadth - 1))] = 1
