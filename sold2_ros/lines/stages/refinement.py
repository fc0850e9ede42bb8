"""Heatmap refinement: scale each block so that its strongest lines reach full strength."""

import math

import numpy as np
import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, f32, kernel, scalar
from sold2_ros.lines.stages.rounding import ceil

BLOCKS = 20  # Along each axis, each overlapping the next by half.
BACKGROUND = f32(0.001)
TOP_SHARE = 0.2
RANK_TOLERANCE = 0.002  # The mean's error goes with the square of this.


def refine_heatmap(heatmap: Tensor, max_gain: float) -> Tensor:
    """Divide each block by the mean of its top values, clip it to 1, and average the overlaps."""
    height, width = heatmap.shape
    longest = [max(end - start for start, end in (_span(0, side), _span(BLOCKS - 1, side))) for side in (height, width)]
    scratch, gains = heatmap.new_empty(BLOCKS * BLOCKS, math.prod(longest)), heatmap.new_empty(BLOCKS, BLOCKS)
    _block_gain[BLOCKS * BLOCKS](heatmap, max_gain, scratch, gains)
    shares, refined = heatmap.new_empty(width), torch.empty_like(heatmap)
    _column_share[width](shares)
    _apply_gains[height](heatmap, gains, shares, refined)
    return refined


@scalar
def _span(block: int, side: int) -> tuple[int, int]:
    """A block's first pixel and one past its last. As published, a start of a half is rounded to even."""
    size = max((4 * side + BLOCKS + 1) // (2 * BLOCKS + 2), 1)
    start = min((block * size + (block * size // 2) % 2) // 2, side)
    return start, side if block == BLOCKS - 1 else min(start + size, side)


@scalar
def _overlaps(pixel: int, side: int) -> int:
    count = 0
    for block in range(BLOCKS):
        start, end = _span(block, side)
        count += start <= pixel < end
    return count


@kernel
def _column_share(x: int, shares: Array) -> None:
    shares[x] = 1 / _overlaps(x, len(shares))


@kernel
def _block_gain(block: int, heatmap: Array, max_gain: float, scratch: Array, gains: Array) -> None:
    (top, bottom), (left, right) = _span(block // BLOCKS, heatmap.shape[0]), _span(block % BLOCKS, heatmap.shape[1])
    values = scratch[block, : (bottom - top) * (right - left)]  # In one run, the passes below vectorise.
    for y in range(top, bottom):
        source, copy = heatmap[y, left:right], values[(y - top) * (right - left) :]
        for x in range(len(source)):
            copy[x] = source[x]
    wanted, gain = ceil(_count_over(values, BACKGROUND) * TOP_SHARE), 1.0
    if wanted:
        # Any cut gives a bound on the mean, and under a low cap one guess settles most blocks.
        is_capped = max_gain * _top_mean(values, wanted, f32(0.5 / max_gain)) <= 1
        gain = max_gain if is_capped else min(1 / _top_mean(values, wanted, _cut_at_rank(values, wanted)), max_gain)
    gains[block // BLOCKS, block % BLOCKS] = gain


@scalar
def _count_over(values: Array, cut: float) -> int:
    count = np.int32(0)
    for index in range(len(values)):
        count = np.int32(count + np.int32(values[index] > cut))
    return int(count)


@scalar
def _cut_at_rank(values: Array, wanted: int) -> float:
    """The value that `wanted` of them exceed, by bisection: counting vectorises, sorting does not."""
    low, high, cut = BACKGROUND, f32(1), BACKGROUND
    for _ in range(24):
        cut = f32(math.sqrt(low * high))
        above = _count_over(values, cut)
        if abs(above - wanted) <= RANK_TOLERANCE * wanted:
            break
        low, high = (cut, high) if above > wanted else (low, cut)
    return cut


@scalar
def _top_mean(values: Array, wanted: int, cut: float) -> float:
    """The mean of the `wanted` largest values if `cut` divides them from the rest, and otherwise more than that."""
    excess, scale = 0, f32(2**30)  # Whole numbers may be summed in any order, so this vectorises too.
    for index in range(len(values)):
        excess += int(np.int32(max(values[index] - cut, f32(0)) * scale))
    return float(cut) + float(excess) / (float(scale) * wanted)


@kernel
def _apply_gains(y: int, heatmap: Array, gains: Array, column_shares: Array, refined: Array) -> None:
    (height, width), totals = heatmap.shape, refined[y]
    for x in range(width):
        totals[x] = 0
    for row in range(BLOCKS):
        top, bottom = _span(row, height)
        for column in range(BLOCKS if top <= y < bottom else 0):
            left, right = _span(column, width)
            source, total, gain = heatmap[y, left:right], totals[left:right], gains[row, column]
            for x in range(len(source)):
                total[x] += min(source[x] * gain, f32(1))
    row_share = f32(1 / _overlaps(y, height))
    for x in range(width):
        totals[x] *= column_shares[x] * row_share
