"""Heatmap refinement: scale each block so that its strongest lines reach full strength."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, f32, kernel, scalar
from sold2_ros.lines.stages.rounding import ceil

BLOCKS = 20  # Along each axis, each overlapping the next by half.
BACKGROUND = f32(0.001)
TOP_SHARE = 0.2


class _Axis(NamedTuple):
    spans: Tensor  # Per block: its first pixel and one past its last.
    covering: Tensor  # Per pixel: the first block over it and one past the last.
    longest: int


def refine_heatmap(heatmap: Tensor, max_gain: float) -> Tensor:
    """Divide each block by the mean of its top values, clip it to 1, and average the overlaps."""
    rows, columns = (_axis(length, heatmap.device) for length in heatmap.shape)
    scratch = heatmap.new_empty(BLOCKS * BLOCKS, rows.longest * columns.longest)
    gains = heatmap.new_empty(BLOCKS, BLOCKS)
    _block_gain[BLOCKS * BLOCKS](heatmap, rows.spans, columns.spans, max_gain, scratch, gains)
    refined = torch.empty_like(heatmap)
    _apply_gains[heatmap.shape](heatmap, rows.covering, columns.covering, gains, refined)
    return refined


@lru_cache(maxsize=16)
def _axis(length: int, device: torch.device) -> _Axis:
    size = max(round(length / ((BLOCKS + 1) / 2)), 1)
    starts = np.minimum(np.round(np.arange(BLOCKS) * size / 2), length).astype(np.int32)
    ends = np.minimum(starts + size, length)
    ends[-1] = length
    covering = [np.searchsorted(edges, np.arange(length), side="right") for edges in (ends, starts)]
    return _Axis(
        torch.tensor(np.column_stack([starts, ends]), dtype=torch.int32, device=device),
        torch.tensor(np.column_stack(covering), dtype=torch.int32, device=device),
        int((ends - starts).max()),
    )


@kernel
def _block_gain(
    block: int, heatmap: Array, rows: Array, columns: Array, max_gain: float, scratch: Array, gains: Array
) -> None:
    row, column = block // BLOCKS, block % BLOCKS
    values, count = scratch[block], np.uint32(0)
    for y in range(rows[row, 0], rows[row, 1]):
        line = heatmap[y, columns[column, 0] : columns[column, 1]]
        for x in range(len(line)):
            values[count] = line[x]  # Always written, kept by counting it: a branch here would be unpredictable.
            count += np.uint32(line[x] > BACKGROUND)
    gain = 1 / _top_mean(values[:count], ceil(count * TOP_SHARE)) if count else 1.0
    gains[row, column] = min(gain, max_gain)


@scalar
def _top_mean(values: Array, top: int) -> float:
    """The mean of the `top` largest values, by bisecting for their threshold: counting vectorises, sorting does not."""
    low, high, cut = BACKGROUND, f32(1), BACKGROUND
    for _ in range(24):
        cut = f32(math.sqrt(low * high))
        above = np.int32(0)
        for index in range(len(values)):
            above = np.int32(above + np.int32(values[index] > cut))
        if above == top:
            break
        low, high = (cut, high) if above > top else (low, cut)
    excess = 0.0
    for index in range(len(values)):
        excess += max(values[index] - cut, f32(0))
    return float(cut) + excess / top


@kernel
def _apply_gains(y: int, x: int, heatmap: Array, rows: Array, columns: Array, gains: Array, refined: Array) -> None:
    total = f32(0)
    for row in range(rows[y, 0], rows[y, 1]):
        for column in range(columns[x, 0], columns[x, 1]):
            total += min(heatmap[y, x] * gains[row, column], f32(1))
    refined[y, x] = total / f32((rows[y, 1] - rows[y, 0]) * (columns[x, 1] - columns[x, 0]))
