"""The network's first layer. Its responses span more than 8 bits until they are divided by the local contrast."""

import math

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import cpu_function, f32, i32, lane_range, summing, unsigned
from sold2_ros.lines.networks.compact import CONTRAST_FLOOR, ROUNDING, STEM_CELLS
from sold2_ros.lines.networks.gradient import CELL
from sold2_ros.lines.networks.int8.graph import Graph
from sold2_ros.lines.networks.int8.quantisation import LEVELS, rounded_filters
from sold2_ros.lines.networks.local_means import local_means
from sold2_ros.runtime.session import Session

PATCH_SIDE = STEM_CELLS * CELL

Responses = NDArray[np.int32]  # (rows, columns, channels)
Floats = NDArray[np.float32]


class Stem:
    """`CompactNet.edges`, as bytes that each stand for `step`."""

    def __init__(self, filters: Tensor, step: float) -> None:
        integers, filter_steps = rounded_filters(filters.numpy())
        graph = Graph()
        responses = graph.add("MatMulInteger", "input", integers.reshape(len(integers), -1).T)
        self._responses_of = Session(graph.serialised(responses))
        self._response_steps = filter_steps / np.float32(255)
        self._step = step

    def __call__(self, padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From an image with a margin of one cell to (1, rows, columns, channels)."""
        (responses,) = self._responses_of.run(_patches(padded)[None])
        return _normalised(responses, self._response_steps, self._step)[None]


@cpu_function
def _patches(padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """With each cell's patch in one run of memory, the convolution is a product of two matrices."""
    cell_rows = padded.view(np.int32)  # A cell's row of four pixels moves as one word.
    rows = padded.shape[0] // CELL - (STEM_CELLS - 1)
    columns = padded.shape[1] // CELL - (STEM_CELLS - 1)
    patches = np.empty((rows, columns, STEM_CELLS * PATCH_SIDE), np.int32)
    for row in range(rows):
        for y in range(PATCH_SIDE):
            pixel_row = cell_rows[row * CELL + y]
            for column in lane_range(columns):
                for x in range(STEM_CELLS):
                    patches[row, column, unsigned(y * STEM_CELLS + x)] = pixel_row[unsigned(column + x)]
    return patches.view(np.uint8)


@cpu_function
def _normalised(responses: Responses, response_steps: Floats, step: float) -> NDArray[np.uint8]:
    rows, columns, channels = responses.shape
    strengths = np.empty((rows, columns), np.float32)
    for row in range(rows):
        for column in lane_range(columns):
            strengths[row, column] = _root_mean_square(responses, row, column, response_steps)

    edges = np.empty(responses.shape, np.uint8)
    scratch, local_strengths = np.empty(columns + 2, np.float32), np.empty(columns, np.float32)
    levels_per_unit = f32(1) / step
    for row in range(rows):
        local_means(strengths, row, scratch, local_strengths)
        for column in lane_range(columns):
            inverse_contrast = f32(1) / (local_strengths[column] + f32(CONTRAST_FLOOR))
            for channel in lane_range(channels):
                relative = f32(responses[row, column, channel]) * response_steps[channel] * inverse_contrast
                level = math.sqrt(relative * relative + f32(ROUNDING)) * levels_per_unit
                edges[row, column, channel] = i32(min(level + f32(0.5), f32(LEVELS)))
    return edges


@summing
def _root_mean_square(responses: Responses, row: int, column: int, response_steps: Floats) -> float:
    total = f32(0)
    for channel in lane_range(len(response_steps)):
        response = f32(responses[row, column, channel]) * response_steps[channel]
        total += response * response
    return math.sqrt(total / f32(len(response_steps)))
