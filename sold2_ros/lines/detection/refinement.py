"""Heatmap refinement: scale each block so that its strongest lines reach full strength."""

import math

from sold2_ros.kernels import (
    Array,
    Float2d,
    Float3d,
    barrier,
    f32,
    i32,
    lane_range,
    scalar,
    unsigned,
    warp_kernel,
    warp_sum,
)
from sold2_ros.kernels.arrays import empty, is_on_cpu, zeros

BLOCKS = 20  # Along each axis, each overlapping the next by half.
LAYERS = 3  # With rounding, blocks two apart may overlap too, but not those three apart.
BACKGROUND = f32(0.001)
TOP_ONE_IN = 5  # The top values are the highest fifth of those over the background.
LOW_CAP = f32(10)  # Under this `max_gain`, most blocks reach the cap.
MAX_BISECTIONS = 24
FIXED_POINT_ONE = f32(2**30)
MEAN_TOLERANCE = f32(1e-5)  # As a share of the mean.


def refine_heatmap(heatmap: Array, max_gain: float) -> Array:
    """Divide each block by the mean of its top values, clip it to 1, and average the overlaps."""
    height, width = heatmap.shape
    # On a CPU, a warp takes a whole row of blocks, so that its scratch stays in the cache.
    warps = BLOCKS if is_on_cpu(heatmap) else BLOCKS * BLOCKS
    scratch = empty(heatmap, warps, _longest_span(height) * _longest_span(width))
    gains = zeros(heatmap, BLOCKS, LAYERS, width)
    _find_gains[warps](heatmap, max_gain, scratch, gains)
    refined = empty(heatmap, height, width)
    _apply_gains[height](heatmap, gains, refined)
    return refined


def _longest_span(side: int) -> int:
    """Only the last block can be longer than the first."""
    first_start, first_stop = _span(0, side)
    last_start, last_stop = _span(BLOCKS - 1, side)
    return max(first_stop - first_start, last_stop - last_start)


@scalar
def _span(block: int, side: int) -> tuple[int, int]:
    """A block's first pixel and one past its last. In whole numbers, these are the published

    size = round(2 side / (BLOCKS + 1)) and start = round(block size / 2), where a start's half rounds to even.
    """
    size = max((4 * side + BLOCKS + 1) // (2 * BLOCKS + 2), 1)
    twice_start = block * size
    to_even = (twice_start // 2) % 2
    start = min((twice_start + to_even) // 2, side)
    stop = side if block == BLOCKS - 1 else min(start + size, side)
    return start, stop


@warp_kernel
def _find_gains(warp: int, heatmap: Float2d, max_gain: float, scratch: Float2d, gains: Float3d) -> None:
    """Writes each block's gain over its columns, in a layer that no overlapping block of its row has."""
    blocks_per_warp = BLOCKS * BLOCKS // len(scratch)
    for block in range(warp * blocks_per_warp, (warp + 1) * blocks_per_warp):
        block_row, block_column = block // BLOCKS, block % BLOCKS
        top, bottom = _span(block_row, heatmap.shape[0])
        left, right = _span(block_column, heatmap.shape[1])
        height, width = bottom - top, right - left
        # The block is copied into one run of memory, so that the passes over it vectorise.
        values = scratch[warp, : height * width]
        for y in range(height):
            for x in lane_range(width):
                values[unsigned(y * width + x)] = heatmap[unsigned(top + y), unsigned(left + x)]
        barrier()
        gain = _gain(values, max_gain)
        barrier()
        for x in lane_range(width):
            gains[block_row, block_column % LAYERS, unsigned(left + x)] = gain


@scalar
def _gain(values: Array, max_gain: float) -> float:
    top_count = (_count_over(values, BACKGROUND) + TOP_ONE_IN - 1) // TOP_ONE_IN
    if top_count == 0:
        return f32(1)
    if max_gain < LOW_CAP:
        # Any cut gives an upper bound on the mean, so a guess may show that the cap applies, with no search.
        upper_bound = _top_mean(values, top_count, f32(0.5) / max_gain)
        if max_gain * upper_bound <= f32(1):
            return max_gain
    mean = _top_mean(values, top_count, _cut_at_rank(values, top_count))
    return min(f32(1) / mean, max_gain)


@scalar
def _count_over(values: Array, cut: float) -> int:
    count = i32(0)
    for index in lane_range(len(values)):
        count = i32(count + i32(values[index] > cut))
    return warp_sum(count)


@scalar
def _cut_at_rank(values: Array, top_count: int) -> float:
    """The value that `top_count` of them exceed, by bisection: counting vectorises, sorting does not."""
    low, high = BACKGROUND, f32(1)
    cut = low
    for _ in range(MAX_BISECTIONS):
        cut = math.sqrt(low * high)
        above = _count_over(values, cut)
        # Each value on the wrong side of the cut adds at most high - low to the sum of the top values.
        max_error = f32(abs(above - top_count)) * (high - low)
        if max_error <= MEAN_TOLERANCE * cut * f32(top_count):
            break
        if above > top_count:
            low = cut
        else:
            high = cut
    return cut


@scalar
def _top_mean(values: Array, top_count: int, cut: float) -> float:
    """cut + Σ max(value - cut, 0) / top_count.

    That is the mean of the top values if `cut` divides them from the rest, and otherwise it is more.
    """
    excess = 0  # In fixed point: whole numbers may be summed in any order, so the loop vectorises.
    for index in lane_range(len(values)):
        excess += i32(max(values[index] - cut, f32(0)) * FIXED_POINT_ONE)
    return cut + f32(warp_sum(excess)) / (FIXED_POINT_ONE * f32(top_count))


@warp_kernel
def _apply_gains(y: int, heatmap: Float2d, gains: Float3d, refined: Float2d) -> None:
    """Gives each pixel of a row the mean of min(value x gain, 1) over the blocks that it lies in."""
    height, width = heatmap.shape
    raw_row, refined_row = heatmap[y], refined[y]
    for x in lane_range(width):
        refined_row[x] = 0
    blocks_down = f32(0)
    for block_row in range(BLOCKS):
        top, bottom = _span(block_row, height)
        if top <= y < bottom:
            blocks_down += f32(1)
            for x in lane_range(width):
                total = refined_row[x]
                for layer in range(LAYERS):  # A layer with no block here has a gain of 0.
                    total += min(raw_row[x] * gains[block_row, layer, x], f32(1))
                refined_row[x] = total
    for x in lane_range(width):
        blocks_across = f32(0)
        for layer in range(LAYERS):
            blocks_across += f32(gains[0, layer, x] > f32(0))
        refined_row[x] /= blocks_down * blocks_across
