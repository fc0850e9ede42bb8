"""The network's first layer. Its responses span more than 8 bits until they are divided by the local contrast."""

import math
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import (
    Byte3d,
    Float1d,
    Float2d,
    Word2d,
    Word3d,
    cpu_kernel,
    f32,
    i32,
    lane_range,
    summing,
    unsigned,
)
from sold2_ros.lines.networks.compact import CONTRAST_FLOOR, ROUNDING, STEM_CELLS
from sold2_ros.lines.networks.gradient import CELL
from sold2_ros.lines.networks.int8.graph import Graph
from sold2_ros.lines.networks.int8.quantisation import LEVELS, rounded_filters
from sold2_ros.runtime.sessions import Sessions

PATCH_SIDE = STEM_CELLS * CELL
THREE_ONES = np.ones(3, np.float32)


class Stem:
    """`CompactNet.edges`, as bytes that each stand for `step`."""

    def __init__(self, filters: Tensor, step: float) -> None:
        integers, filter_steps = rounded_filters(filters.numpy())
        graph = Graph()
        responses = graph.add("MatMulInteger", "input", integers.reshape(len(integers), -1).T)
        self._responses_of = Sessions(graph.serialised(responses))
        self._response_steps = torch.from_numpy(filter_steps / np.float32(255))
        self._step = step

    def __call__(self, padded: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """From an image with a margin of one cell to (1, rows, columns, channels)."""
        rows, columns = (side // CELL - (STEM_CELLS - 1) for side in padded.shape)
        cell_rows = torch.from_numpy(padded.view(np.int32))  # A cell's row of four pixels moves as one word.
        patches = cell_rows.new_empty(rows, columns, PATCH_SIDE * STEM_CELLS)
        _cut_patches[rows](cell_rows, patches)
        responses = torch.from_numpy(self._responses_of.run(patches.numpy().view(np.uint8)[None])[0])

        strengths = self._response_steps.new_empty(rows, columns)
        _measure_strengths[rows](responses, self._response_steps, strengths)
        inverse_contrasts = torch.from_numpy(1 / (_local_means(strengths.numpy()) + np.float32(CONTRAST_FLOOR)))
        edges = torch.empty_like(responses, dtype=torch.uint8)
        _normalise[rows](responses, self._response_steps, inverse_contrasts, self._step, edges)
        return edges.numpy()[None]


def _local_means(values: NDArray[np.float32]) -> NDArray[Any]:
    """Of each 3x3 square, or of its part inside the image."""
    return _local_sums(values) / _local_counts(values.shape)


def _local_sums(values: NDArray[np.float32]) -> NDArray[Any]:
    return cv2.sepFilter2D(values, -1, THREE_ONES, THREE_ONES, borderType=cv2.BORDER_CONSTANT)


@lru_cache(maxsize=8)
def _local_counts(shape: tuple[int, ...]) -> NDArray[Any]:
    return _local_sums(np.ones(shape, np.float32))


@cpu_kernel
def _cut_patches(row: int, cell_rows: Word2d, patches: Word3d) -> None:
    """With each cell's patch in one run of memory, the convolution is a product of two matrices."""
    for y in range(PATCH_SIDE):
        pixel_row = cell_rows[row * CELL + y]
        for column in lane_range(patches.shape[1]):
            for x in range(STEM_CELLS):
                patches[row, column, unsigned(y * STEM_CELLS + x)] = pixel_row[unsigned(column + x)]


@cpu_kernel
def _measure_strengths(row: int, responses: Word3d, response_steps: Float1d, strengths: Float2d) -> None:
    for column in lane_range(responses.shape[1]):
        strengths[row, column] = _root_mean_square(responses, row, column, response_steps)


@summing
def _root_mean_square(responses: Word3d, row: int, column: int, response_steps: Float1d) -> float:
    total = f32(0)
    for channel in lane_range(len(response_steps)):
        response = f32(responses[row, column, channel]) * response_steps[channel]
        total += response * response
    return math.sqrt(total / f32(len(response_steps)))


@cpu_kernel
def _normalise(
    row: int, responses: Word3d, response_steps: Float1d, inverse_contrasts: Float2d, step: float, edges: Byte3d
) -> None:
    _, columns, channels = responses.shape
    levels_per_unit = f32(1) / step
    for column in lane_range(columns):
        inverse_contrast = inverse_contrasts[row, column]
        for channel in lane_range(channels):
            relative = f32(responses[row, column, channel]) * response_steps[channel] * inverse_contrast
            level = math.sqrt(relative * relative + f32(ROUNDING)) * levels_per_unit
            edges[row, column, channel] = i32(min(level + f32(0.5), f32(LEVELS)))
