"""Local-max verification: a candidate is a line if the heatmap is high near nearly all of it."""

import math

from torch import Tensor

from sold2_ros.lines.backends import Array, f32, kernel, scalar
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.stages.rounding import ceil

SAMPLES = 64
BASE_RADIUS = math.sqrt(2) / 2
RADIUS_PER_DIAGONAL = 2.0  # Long candidates stray further from their line.
PATCH_RADIUS = 3
REJECTED = -1.0


def verify(candidates: Tensor, heatmap: Tensor, refined: Tensor, settings: Settings) -> tuple[Tensor, Tensor]:
    """The candidates that pass on the refined heatmap, and their scores.

    A score is taken on the raw heatmap, because refinement lifts most lines to the same height.
    """
    max_misses = SAMPLES - ceil(settings.inlier_ratio * SAMPLES)
    scores = heatmap.new_empty(len(candidates))
    _verify[len(candidates)](
        candidates, heatmap, refined, settings.min_length, settings.line_threshold, max_misses, scores
    )
    passed = (scores != REJECTED).nonzero()[:, 0]
    return candidates[passed], scores[passed]


@kernel
def _verify(
    index: int,
    candidates: Array,
    heatmap: Array,
    refined: Array,
    min_length: float,
    threshold: float,
    max_misses: int,
    scores: Array,
) -> None:
    scores[index] = REJECTED
    height, width = heatmap.shape
    x1, y1 = candidates[index, 0], candidates[index, 1]
    dx, dy = candidates[index, 2] - x1, candidates[index, 3] - y1
    length = math.sqrt(dx * dx + dy * dy)
    if length < min_length or length == 0:
        return
    radius = f32(BASE_RADIUS + RADIUS_PER_DIAGONAL * length / math.sqrt(height * height + width * width))
    misses, total, raw_total = 0, f32(0), f32(0)
    for turn in range(SAMPLES):
        # Start in the middle and jump about: neighbouring samples tend to agree, and one miss often settles it.
        along = f32((SAMPLES // 2 + 25 * turn) % SAMPLES) * f32(1 / (SAMPLES - 1))
        peak, raw_peak = _local_max(heatmap, refined, x1 + dx * along, y1 + dy * along, radius)
        misses += peak <= threshold
        if misses > max_misses:
            return
        total += peak
        raw_total += raw_peak
    if total > threshold * SAMPLES:
        scores[index] = raw_total / SAMPLES


@scalar
def _local_max(heatmap: Array, refined: Array, x: float, y: float, radius: float) -> tuple[float, float]:
    """The highest refined and raw values strictly within `radius` of a point."""
    height, width = heatmap.shape
    x, y = min(max(x, f32(0)), f32(width - 1)), min(max(y, f32(0)), f32(height - 1))
    centre_x, centre_y = int(x + 0.5), int(y + 0.5)
    peak, raw_peak = f32(0), f32(0)
    for row in range(max(ceil(y - radius), 0), min(int(y + radius) + 1, height)):
        for column in range(max(ceil(x - radius), 0), min(int(x + radius) + 1, width)):
            near = (f32(column) - x) ** 2 + (f32(row) - y) ** 2 < radius * radius
            in_patch = (column - centre_x) ** 2 + (row - centre_y) ** 2 <= PATCH_RADIUS**2
            counts = f32(near & in_patch)
            peak, raw_peak = max(peak, refined[row, column] * counts), max(raw_peak, heatmap[row, column] * counts)
    return peak, raw_peak
