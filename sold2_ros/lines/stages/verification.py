"""Local-max verification: a candidate is a line if the heatmap is high near nearly all of it."""

import math

import numpy as np
import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, f32, kernel, scalar
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.stages.rounding import ceil

SAMPLES = 64
BASE_RADIUS = math.sqrt(2) / 2
RADIUS_PER_DIAGONAL = 2.0  # Long candidates stray further from their line.
PATCH_RADIUS = 3
REJECTED = -1.0


def verify(candidates: Tensor, is_live: Tensor, heatmap: Tensor, refined: Tensor, settings: Settings) -> Tensor:
    """A score for each live candidate that passes on the refined heatmap, and REJECTED for the others.

    A score is taken on the raw heatmap, because refinement lifts most lines to the same height.
    """
    scores = heatmap.new_empty(len(candidates))
    limits = settings.min_length, settings.line_threshold, _max_misses(settings)
    _verify[len(candidates)](candidates, is_live, heatmap, refined, *limits, scores)
    return scores


def plausible(candidates: Tensor, refined: Tensor, settings: Settings) -> Tensor:
    """Those of the candidates, all inside the map, that might pass. At a look-up a sample, most pairs end here."""
    height, width = refined.shape
    near_line = torch.zeros(
        height + 2 * PATCH_RADIUS, width + 2 * PATCH_RADIUS, dtype=torch.uint8, device=refined.device
    )
    _mark_patch[height, width](refined, settings.line_threshold, near_line)
    keep = near_line.new_empty(len(candidates))
    _screen[len(candidates)](candidates, near_line, _max_misses(settings), keep)
    return candidates[keep.nonzero()[:, 0]]


def _max_misses(settings: Settings) -> int:
    return SAMPLES - ceil(settings.inlier_ratio * SAMPLES)


@scalar
def _sample(candidates: Array, index: int, turn: int) -> tuple[float, float]:
    """Start in the middle and jump about: neighbouring samples tend to agree, and one miss often settles it."""
    along = f32((SAMPLES // 2 + 25 * turn) % SAMPLES) * f32(1 / (SAMPLES - 1))
    x, y = candidates[index, 0], candidates[index, 1]
    return x + (candidates[index, 2] - x) * along, y + (candidates[index, 3] - y) * along


@kernel
def _mark_patch(y: int, x: int, refined: Array, threshold: float, near_line: Array) -> None:
    if refined[y, x] > threshold:
        for row in range(2 * PATCH_RADIUS + 1):
            for column in range(2 * PATCH_RADIUS + 1):
                near_line[y + row, x + column] = 1


@kernel
def _screen(index: int, candidates: Array, near_line: Array, max_misses: int, keep: Array) -> None:
    misses, turn = 0, 0
    while misses <= max_misses and turn < SAMPLES:
        for ahead in range(4):  # A few at a time, since a mispredicted exit costs more than a look-up.
            x, y = _sample(candidates, index, turn + ahead)
            misses += near_line[np.uint32(y + f32(PATCH_RADIUS + 0.5)), np.uint32(x + f32(PATCH_RADIUS + 0.5))] == 0
        turn += 4
    keep[index] = misses <= max_misses


@kernel
def _verify(
    index: int,
    candidates: Array,
    is_live: Array,
    heatmap: Array,
    refined: Array,
    min_length: float,
    threshold: float,
    max_misses: int,
    scores: Array,
) -> None:
    scores[index] = REJECTED
    height, width = heatmap.shape
    length = math.hypot(candidates[index, 2] - candidates[index, 0], candidates[index, 3] - candidates[index, 1])
    if not is_live[index] or length < min_length or length == 0:
        return
    radius = f32(BASE_RADIUS + RADIUS_PER_DIAGONAL * length / math.sqrt(height * height + width * width))
    misses, total, raw_total = 0, f32(0), f32(0)
    for turn in range(SAMPLES):
        x, y = _sample(candidates, index, turn)
        peak, raw_peak = _local_max(heatmap, refined, x, y, radius)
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
    left, top, peak, raw_peak = int(x), int(y), f32(0), f32(0)
    # The same steps for every sample of a candidate, so that the processor can predict them.
    reach = ceil(radius)
    for down in range(1 - reach, reach + 1):
        row = min(max(top + down, 0), height - 1)
        for across in range(1 - reach, reach + 1):
            column = min(max(left + across, 0), width - 1)
            near = (f32(column) - x) ** 2 + (f32(row) - y) ** 2 < radius * radius
            if reach > 2:
                near &= (column - int(x + 0.5)) ** 2 + (row - int(y + 0.5)) ** 2 <= PATCH_RADIUS**2
            place = np.uint32(row), np.uint32(column)  # Unsigned, or Numba would test each for counting from the end.
            peak, raw_peak = max(peak, refined[place] * f32(near)), max(raw_peak, heatmap[place] * f32(near))
    return peak, raw_peak
