"""Each pixel's gradient against its surroundings'. It places a line more finely than the network's cells can."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sold2_ros.kernels import (
    Array,
    Float3d,
    barrier,
    cpu_function,
    f32,
    lane_range,
    scalar,
    unsigned,
    warp_kernel,
)
from sold2_ros.lines.networks.local_means import local_means

CELL = 4
FLOOR = f32(0.003)  # Keeps one grey level of noise on a blank wall from being stretched into edges.
BORDER = 2  # The filters are five pixels wide.

_OFFSETS = np.arange(-BORDER, BORDER + 1)
_VARIANCE = 0.8
_GAUSSIAN = np.exp(-(_OFFSETS**2) / (2 * _VARIANCE))
SMOOTHING = tuple((_GAUSSIAN / _GAUSSIAN.sum()).astype(np.float32))
DERIVATIVE = tuple((_OFFSETS * _GAUSSIAN / (_OFFSETS**2 * _GAUSSIAN).sum()).astype(np.float32))

Window = tuple[float, float, float, float, float]  # Five pixels in a row, or in a column.


def relative_gradient(images: Tensor) -> Tensor:
    """From (B, H + 4, W + 4) to (B, H, W): the gradient's magnitude over its mean in the 3x3 cells round it, less 1."""
    count, padded_height, padded_width = images.shape
    height, width = padded_height - 2 * BORDER, padded_width - 2 * BORDER
    magnitudes = images.new_empty(count, height, width)
    cell_sums = magnitudes.new_empty(count, height // CELL, width // CELL)
    cell_rows = count * height // CELL  # Of all the images. Each is the work of a warp.
    scratch = magnitudes.new_empty(cell_rows, 2, padded_width)
    _measure[cell_rows](images, scratch, magnitudes, cell_sums)
    _compare[cell_rows](cell_sums, scratch, magnitudes)
    return magnitudes


@cpu_function
def relative_gradient_of_bytes(image: NDArray[np.uint8]) -> NDArray[np.float32]:
    """The same for one 8-bit image, on the calling thread."""
    height, width = image.shape[0] - 2 * BORDER, image.shape[1] - 2 * BORDER
    magnitudes = np.empty((height, width), np.float32)
    cell_sums = np.empty((height // CELL, width // CELL), np.float32)
    scratch = np.empty((2, image.shape[1]), np.float32)
    for cell_row in range(len(cell_sums)):
        _measure_row(cell_row, image, scratch, magnitudes, cell_sums)
    for cell_row in range(len(cell_sums)):
        _compare_row(cell_row, cell_sums, f32(255) * FLOOR, scratch, magnitudes)
    return magnitudes


def relative_gradient_in_torch(images: Tensor) -> Tensor:
    """The same, slowly, in operations that ONNX has."""
    along_x = torch.outer(torch.tensor(SMOOTHING), torch.tensor(DERIVATIVE))
    filters = torch.stack([along_x, along_x.T])[:, None]
    magnitudes = functional.conv2d(images[:, None], filters).square().sum(dim=1, keepdim=True).sqrt()
    cell_means = functional.avg_pool2d(magnitudes, CELL)
    means = functional.avg_pool2d(cell_means, 3, stride=1, padding=1, count_include_pad=False)
    return (magnitudes / (functional.interpolate(means, scale_factor=CELL) + float(FLOOR)) - 1)[:, 0]


@scalar
def _smoothed(window: Window) -> float:
    return SMOOTHING[0] * (window[0] + window[4]) + SMOOTHING[1] * (window[1] + window[3]) + SMOOTHING[2] * window[2]


@scalar
def _derivative(window: Window) -> float:
    return DERIVATIVE[4] * (window[4] - window[0]) + DERIVATIVE[3] * (window[3] - window[1])


@scalar
def _window(row: Array, x: int) -> Window:
    return row[x], row[unsigned(x + 1)], row[unsigned(x + 2)], row[unsigned(x + 3)], row[unsigned(x + 4)]


@warp_kernel
def _measure(index: int, images: Float3d, scratch: Float3d, magnitudes: Float3d, cell_sums: Float3d) -> None:
    image, cell_row = index // cell_sums.shape[1], index % cell_sums.shape[1]
    _measure_row(cell_row, images[image], scratch[index], magnitudes[image], cell_sums[image])


@warp_kernel
def _compare(index: int, cell_sums: Float3d, scratch: Float3d, magnitudes: Float3d) -> None:
    image, cell_row = index // cell_sums.shape[1], index % cell_sums.shape[1]
    _compare_row(cell_row, cell_sums[image], FLOOR, scratch[index], magnitudes[image])


@scalar
def _measure_row(cell_row: int, image: Array, scratch: Array, magnitudes: Array, cell_sums: Array) -> None:
    """The gradient's magnitude in one row of cells, and each cell's sum. The filters run down, and then across."""
    smoothed_down, derivative_down = scratch[0], scratch[1]
    for y in range(cell_row * CELL, (cell_row + 1) * CELL):
        row_0, row_1, row_2, row_3, row_4 = image[y], image[y + 1], image[y + 2], image[y + 3], image[y + 4]
        for x in lane_range(len(row_0)):
            column = f32(row_0[x]), f32(row_1[x]), f32(row_2[x]), f32(row_3[x]), f32(row_4[x])
            smoothed_down[x] = _smoothed(column)
            derivative_down[x] = _derivative(column)
        barrier()
        magnitude_row = magnitudes[y]
        for x in lane_range(len(magnitude_row)):
            gradient_x = _derivative(_window(smoothed_down, x))
            gradient_y = _smoothed(_window(derivative_down, x))
            magnitude_row[x] = math.sqrt(gradient_x * gradient_x + gradient_y * gradient_y)
        barrier()
    _sum_cells(cell_row, magnitudes, scratch[0], cell_sums)


@scalar
def _sum_cells(cell_row: int, magnitudes: Array, column_sums: Array, cell_sums: Array) -> None:
    """Down first, because that vectorises."""
    for x in lane_range(magnitudes.shape[1]):
        total = f32(0)
        for y in range(CELL):
            total += magnitudes[unsigned(cell_row * CELL + y), x]
        column_sums[x] = total
    barrier()
    for cell in lane_range(cell_sums.shape[1]):
        total = f32(0)
        for x in range(CELL):
            total += column_sums[unsigned(cell * CELL + x)]
        cell_sums[cell_row, cell] = total


@scalar
def _compare_row(cell_row: int, cell_sums: Array, floor: float, scratch: Array, magnitudes: Array) -> None:
    """Divides one row of cells by the mean round each cell, and subtracts 1."""
    mean_sums = scratch[1]
    local_means(cell_sums, cell_row, scratch[0], mean_sums)
    scales = scratch[0]
    for cell in lane_range(cell_sums.shape[1]):
        scale = f32(1) / (mean_sums[cell] * f32(1 / CELL**2) + floor)
        for x in range(CELL):
            scales[unsigned(cell * CELL + x)] = scale
    barrier()
    for y in range(cell_row * CELL, (cell_row + 1) * CELL):
        magnitude_row = magnitudes[y]
        for x in lane_range(len(magnitude_row)):
            magnitude_row[x] = magnitude_row[x] * scales[x] - f32(1)
