"""The network's first layer. Its responses span more than 8 bits until they are divided by the local contrast."""

import math

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import cpu_function, f32, i32, lane_range, scalar, summing, unsigned
from sold2_ros.lines.networks.compact import CONTRAST_FLOOR, ROUNDING, STEM_CELLS
from sold2_ros.lines.networks.gradient import CELL
from sold2_ros.lines.networks.int8.graph import Graph
from sold2_ros.lines.networks.int8.quantisation import LEVELS, rounded_filters
from sold2_ros.lines.networks.local_means import local_means
from sold2_ros.runtime.session import Session

PATCH_SIDE = STEM_CELLS * CELL

Responses = NDArray[np.int32]  # (rows, patches, channels)
Phases = tuple[Responses, ...]
Floats = NDArray[np.float32]


class Stem:
    """`CompactNet.edges`, as bytes that each stand for `step`.

    With each cell's patch in one run of memory, the convolution is a product of two matrices. A patch is three upright
    strips, and shares two of them with the next patch. So each strip is stored once, and every third patch goes into
    one product. Those patches are called a phase. Whole patches would take so much memory that glibc would hand a
    frame's back to the system, only to fault it in again for the next.
    """

    def __init__(self, filters: Tensor, step: float) -> None:
        integers, filter_steps = rounded_filters(filters.numpy())
        in_strips = integers.reshape(len(integers), PATCH_SIDE, STEM_CELLS, CELL).swapaxes(1, 2)
        graph = Graph()
        responses = graph.add("MatMulInteger", "input", in_strips.reshape(len(integers), -1).T)
        self._responses_of = Session(graph.serialised(responses, input_axes=3))
        self._response_steps = filter_steps / np.float32(255)
        self._step = step

    def __call__(self, padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From an image with a margin of one cell to (1, rows, columns, channels)."""
        phases = tuple(self._responses_of.run(patches) for patches in _patches_by_phase(padded))
        columns = padded.shape[1] // CELL - (STEM_CELLS - 1)
        return _normalised(phases, columns, self._response_steps, self._step)[None]


@cpu_function
def _patches_by_phase(padded: NDArray[np.uint8]) -> list[NDArray[np.uint8]]:
    """Each is (rows, patches, pixels). A row may end with a patch that belongs to no cell."""
    cell_rows = padded.view(np.int32)  # A cell's row of four pixels moves as one word.
    rows = len(padded) // CELL - (STEM_CELLS - 1)
    patches_in_row = math.ceil(cell_rows.shape[1] / STEM_CELLS)
    strips = np.empty((rows + 1, patches_in_row * STEM_CELLS, PATCH_SIDE), np.int32)  # The later phases overhang.
    for row in range(rows):
        for column in lane_range(cell_rows.shape[1]):
            for y in range(PATCH_SIDE):
                strips[row, column, y] = cell_rows[unsigned(row * CELL + y), column]
    pixels = strips.ravel().view(np.uint8)
    size = rows * patches_in_row * PATCH_SIDE**2
    starts = range(0, PATCH_SIDE**2, PATCH_SIDE * CELL)
    return [pixels[start : start + size].reshape(rows, patches_in_row, -1) for start in starts]


@cpu_function
def _normalised(phases: Phases, columns: int, response_steps: Floats, step: float) -> NDArray[np.uint8]:
    rows, _, channels = phases[0].shape
    strengths = _strengths(phases, columns, response_steps)
    edges = np.empty((rows, columns, channels), np.uint8)
    scratch, local_strengths = np.empty(columns + 2, np.float32), np.empty(columns, np.float32)
    levels_per_unit = f32(1) / step
    for row in range(rows):
        local_means(strengths, row, scratch, local_strengths)
        inverse_contrasts = f32(1) / (local_strengths + f32(CONTRAST_FLOOR))
        for phase, responses in enumerate(phases):
            for patch in lane_range(_patches_with_cells(phase, columns)):
                column = unsigned(patch * STEM_CELLS + phase)
                inverse_contrast = inverse_contrasts[column]
                for channel in lane_range(channels):
                    relative = f32(responses[row, patch, channel]) * response_steps[channel] * inverse_contrast
                    level = math.sqrt(relative * relative + f32(ROUNDING)) * levels_per_unit
                    edges[row, column, channel] = i32(min(level + f32(0.5), f32(LEVELS)))
    return edges


@scalar
def _strengths(phases: Phases, columns: int, response_steps: Floats) -> Floats:
    strengths = np.empty((len(phases[0]), columns), np.float32)
    for phase, responses in enumerate(phases):
        for row in range(len(strengths)):
            for patch in lane_range(_patches_with_cells(phase, columns)):
                column = unsigned(patch * STEM_CELLS + phase)
                strengths[row, column] = _root_mean_square(responses, row, patch, response_steps)
    return strengths


@scalar
def _patches_with_cells(phase: int, columns: int) -> int:
    return len(range(phase, columns, STEM_CELLS))


@summing
def _root_mean_square(responses: Responses, row: int, patch: int, response_steps: Floats) -> float:
    total = f32(0)
    for channel in lane_range(len(response_steps)):
        response = f32(responses[row, patch, channel]) * response_steps[channel]
        total += response * response
    return math.sqrt(total / f32(len(response_steps)))
