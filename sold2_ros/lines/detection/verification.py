"""Local-max verification: a candidate is a line if the heatmap is high near nearly all of it."""

import math

import numpy as np

from sold2_ros.kernels import (
    Array,
    Bool1d,
    Float1d,
    Float2d,
    ceil,
    f32,
    lane_range,
    scalar,
    unsigned,
    warp_kernel,
    warp_sum,
)
from sold2_ros.kernels.arrays import empty
from sold2_ros.lines.settings import Settings

SAMPLES = 64
MIN_RIDGE_SAMPLES = 16  # A ridge candidate takes one for each pixel of its length, from this many to all of them.
# The samples start in the middle and jump about. Neighbours tend to agree, so this order refuses a candidate sooner.
SAMPLE_STRIDE = 25  # With no factor in common with SAMPLES, so that every place is visited.
SAMPLE_ORDER = (SAMPLES // 2 + SAMPLE_STRIDE * np.arange(SAMPLES)) % SAMPLES
SAMPLE_ALONG = SAMPLE_ORDER.astype(np.float32) * f32(1 / (SAMPLES - 1))  # From 0 at the start to 1 at the end.
BASE_RADIUS = f32(math.sqrt(2) / 2)
RADIUS_PER_DIAGONAL = f32(2)  # Long candidates stray further from their line.
PATCH_RADIUS = 3  # As published, no search goes further than this from a sample's nearest pixel.
REJECTED = f32(-1)


def verify(candidates: Array, is_live: Array, heatmap: Array, refined: Array, settings: Settings) -> Array:
    """A score for each live candidate that passes on the refined heatmap, and REJECTED for the others.

    A score is taken on the raw heatmap, because refinement lifts most lines to the same height.
    """
    scores = empty(heatmap, len(candidates))
    min_samples = MIN_RIDGE_SAMPLES if settings.candidates == "ridge" else SAMPLES
    limits = settings.min_length, settings.line_threshold, min_samples, max_misses(settings)
    _verify[len(candidates)](candidates, is_live, heatmap, refined, *limits, scores)
    return scores


def max_misses(settings: Settings) -> int:
    return SAMPLES - math.ceil(settings.inlier_ratio * SAMPLES)


@scalar
def search_radius(image: Array, length: float) -> float:
    height, width = image.shape
    diagonal = math.sqrt(f32(height * height + width * width))
    return BASE_RADIUS + length * (RADIUS_PER_DIAGONAL / diagonal)


@warp_kernel
def _verify(
    index: int,
    candidates: Float2d,
    is_live: Bool1d,
    heatmap: Float2d,
    refined: Float2d,
    min_length: float,
    threshold: float,
    min_samples: int,
    misses_in_all_samples: int,
    scores: Float1d,
) -> None:
    x, y = candidates[index, 0], candidates[index, 1]
    dx, dy = candidates[index, 2] - x, candidates[index, 3] - y
    length = math.sqrt(dx * dx + dy * dy)
    if not is_live[index] or length < min_length or length == f32(0):
        scores[index] = REJECTED
        return
    radius = search_radius(heatmap, length)
    samples = min(max(ceil(length), min_samples), SAMPLES)
    allowed_misses = misses_in_all_samples * samples // SAMPLES
    misses = 0
    peak_sum = f32(0)
    raw_peak_sum = f32(0)
    for sample in lane_range(samples):
        point = x + dx * SAMPLE_ALONG[sample], y + dy * SAMPLE_ALONG[sample]
        # Most candidates are short, and a constant reach unrolls the search.
        if radius <= f32(1):
            peak, raw_peak = _local_max(heatmap, refined, point, radius, 1)
        else:
            peak, raw_peak = _local_max(heatmap, refined, point, radius, ceil(radius))
        misses += peak <= threshold
        peak_sum += peak
        raw_peak_sum += raw_peak
        if misses > allowed_misses:
            break
    has_enough_inliers = warp_sum(misses) <= allowed_misses
    has_high_mean = warp_sum(peak_sum) > threshold * f32(samples)
    score = warp_sum(raw_peak_sum) / f32(samples)
    scores[index] = score if has_enough_inliers and has_high_mean else REJECTED


@scalar
def _local_max(
    heatmap: Array, refined: Array, point: tuple[float, float], radius: float, reach: int
) -> tuple[float, float]:
    """The highest refined and raw values strictly within `radius` of a point. `reach` is the radius, rounded up."""
    height, width = heatmap.shape
    x = min(max(point[0], f32(0)), f32(width - 1))
    y = min(max(point[1], f32(0)), f32(height - 1))
    left, top = int(x), int(y)
    peak = f32(0)
    raw_peak = f32(0)
    # Every sample of a candidate reads the same square, so that the processor can predict the loops.
    for down in range(1 - reach, reach + 1):
        row = min(max(top + down, 0), height - 1)
        for across in range(1 - reach, reach + 1):
            column = min(max(left + across, 0), width - 1)
            dx, dy = f32(column) - x, f32(row) - y
            is_near = dx * dx + dy * dy < radius * radius
            if reach >= PATCH_RADIUS:
                columns_off = column - int(x + f32(0.5))
                rows_off = row - int(y + f32(0.5))
                is_near &= columns_off * columns_off + rows_off * rows_off <= PATCH_RADIUS * PATCH_RADIUS
            # A mask, because the compiler makes a branch of an `if`, and mispredicting it triples the stage's time.
            mask = f32(is_near)
            pixel = unsigned(row), unsigned(column)
            peak = max(peak, refined[pixel] * mask)
            raw_peak = max(raw_peak, heatmap[pixel] * mask)
    return peak, raw_peak
