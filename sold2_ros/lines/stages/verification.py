"""Local-max verification: a candidate is a line if the heatmap is high near nearly all of it."""

import math

import numpy as np
from torch import Tensor

from sold2_ros.lines.backends import Array, f32, scalar, share, team_kernel, total, unsigned
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.stages.rounding import ceil

SAMPLES = 64
# How far along each sample is. They start in the middle and jump about: neighbours tend to agree.
SHARES = ((SAMPLES // 2 + 25 * np.arange(SAMPLES)) % SAMPLES).astype(np.float32) * f32(1 / (SAMPLES - 1))
BASE_RADIUS = math.sqrt(2) / 2
RADIUS_PER_DIAGONAL = 2.0  # Long candidates stray further from their line.
PATCH_RADIUS = 3
REJECTED = -1.0


def verify(candidates: Tensor, is_live: Tensor, heatmap: Tensor, refined: Tensor, settings: Settings) -> Tensor:
    """A score for each live candidate that passes on the refined heatmap, and REJECTED for the others.

    A score is taken on the raw heatmap, because refinement lifts most lines to the same height.
    """
    scores = heatmap.new_empty(len(candidates))
    limits = settings.min_length, settings.line_threshold, max_misses(settings)
    _verify[len(candidates)](candidates, is_live, heatmap, refined, *limits, scores)
    return scores


def max_misses(settings: Settings) -> int:
    return SAMPLES - ceil(settings.inlier_ratio * SAMPLES)


@scalar
def search_radius(image: Array, length: float) -> float:
    height, width = image.shape
    return f32(BASE_RADIUS + length * (RADIUS_PER_DIAGONAL / math.sqrt(height * height + width * width)))


@team_kernel
def _verify(
    index: int,
    candidates: Array,
    is_live: Array,
    heatmap: Array,
    refined: Array,
    min_length: float,
    threshold: float,
    allowed_misses: int,
    scores: Array,
) -> None:
    x, y = candidates[index, 0], candidates[index, 1]
    dx, dy = candidates[index, 2] - x, candidates[index, 3] - y
    length = math.sqrt(dx * dx + dy * dy)
    if not is_live[index] or length < min_length or length == 0:
        scores[index] = REJECTED
        return
    radius = search_radius(heatmap, length)
    misses, peaks, raw_peaks = 0, f32(0), f32(0)
    for turn in share(SAMPLES):
        place = x + dx * SHARES[turn], y + dy * SHARES[turn]
        # Most candidates are short, and a constant reach unrolls the search.
        if radius <= 1:
            peak, raw_peak = _local_max(heatmap, refined, place, radius, 1)
        else:
            peak, raw_peak = _local_max(heatmap, refined, place, radius, ceil(radius))
        misses, peaks, raw_peaks = misses + (peak <= threshold), peaks + peak, raw_peaks + raw_peak
        if misses > allowed_misses:
            break
    passes = (total(misses) <= allowed_misses) & (total(peaks) > threshold * SAMPLES)
    score = total(raw_peaks) / SAMPLES
    scores[index] = score if passes else REJECTED


@scalar
def _local_max(
    heatmap: Array, refined: Array, place: tuple[float, float], radius: float, reach: int
) -> tuple[float, float]:
    """The highest refined and raw values strictly within `radius` of a point."""
    height, width = heatmap.shape
    x, y = min(max(place[0], f32(0)), f32(width - 1)), min(max(place[1], f32(0)), f32(height - 1))
    left, top, peak, raw_peak = int(x), int(y), f32(0), f32(0)
    # The same steps for every sample of a candidate, so that the processor can predict them.
    for down in range(1 - reach, reach + 1):
        row = min(max(top + down, 0), height - 1)
        for across in range(1 - reach, reach + 1):
            column = min(max(left + across, 0), width - 1)
            near = (f32(column) - x) ** 2 + (f32(row) - y) ** 2 < radius * radius
            if reach > 2:
                near &= (column - int(x + 0.5)) ** 2 + (row - int(y + 0.5)) ** 2 <= PATCH_RADIUS**2
            pixel = unsigned(row), unsigned(column)
            peak, raw_peak = max(peak, refined[pixel] * f32(near)), max(raw_peak, heatmap[pixel] * f32(near))
    return peak, raw_peak
