"""Cuts the network's input from an image: at each sample, three grids of grey values, turned with the segment."""

import math
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import Array, Byte2d, Float2d, f32, lane_range, scalar, unsigned, warp_kernel, warp_sum
from sold2_ros.lines.images.sampling import bilinear

CONTRAST_FLOOR = f32(1)  # Grey levels. Keeps the rounding on a blank wall from being stretched into texture.


def _grid(along: int, along_spacing: float, across: int, across_spacing: float) -> NDArray[np.float32]:
    """(2, along x across) offsets from a sample, in the image's pixels: ahead, and to the right."""
    ahead = (np.arange(along) - (along - 1) / 2) * along_spacing
    to_right = (np.arange(across) - (across - 1) / 2) * across_spacing
    return np.array(np.meshgrid(ahead, to_right), np.float32).reshape(2, -1)


# The fine grid tells a line from a parallel one beside it. The coarse one tells where along an edge it is.
FINE = _grid(4, 4.0, 12, 1.5)
MIDDLE = _grid(8, 4.0, 8, 4.0)
COARSE = _grid(8, 10.0, 8, 10.0)
OFFSETS = np.concatenate([FINE, MIDDLE, COARSE], axis=1)
MIDDLE_START = FINE.shape[1]
COARSE_START = MIDDLE_START + MIDDLE.shape[1]
PATCH_SIZE = OFFSETS.shape[1]


class Pyramid(NamedTuple):
    """An image at full, half and quarter size, each blurred to suit one grid."""

    fine: Tensor
    middle: Tensor
    coarse: Tensor


def pyramid_of(grey: NDArray[Any], device: torch.device) -> Pyramid:
    half = cv2.pyrDown(grey)
    quarter = cv2.pyrDown(half)
    levels = (cv2.GaussianBlur(image, (size, size), 0) for image, size in ((grey, 3), (half, 3), (quarter, 5)))
    return Pyramid(*(torch.from_numpy(level).to(device) for level in levels))


def cut_patches(pyramid: Pyramid, frames: NDArray[np.float32]) -> Tensor:
    """(S, PATCH_SIZE) values for the samples' frames, on the pyramid's device."""
    device = pyramid.fine.device
    patches = torch.empty(len(frames), PATCH_SIZE, dtype=torch.float32, device=device)
    _cut[len(frames)](patches, torch.from_numpy(frames).to(device), torch.from_numpy(OFFSETS).to(device), *pyramid)
    return patches


@warp_kernel
def _cut(
    index: int, patches: Float2d, frames: Float2d, offsets: Float2d, fine: Byte2d, middle: Byte2d, coarse: Byte2d
) -> None:
    _cut_grid(patches, index, frames, offsets, 0, MIDDLE_START, fine, f32(1))
    _cut_grid(patches, index, frames, offsets, MIDDLE_START, COARSE_START, middle, f32(0.5))
    _cut_grid(patches, index, frames, offsets, COARSE_START, PATCH_SIZE, coarse, f32(0.25))


@scalar
def _cut_grid(
    patches: Array, index: int, frames: Array, offsets: Array, start: int, stop: int, image: Array, scale: float
) -> None:
    """Fills some columns of a patch, less their mean and over their deviation."""
    row, size = unsigned(index), stop - start
    centre_x, centre_y = frames[row, 0] * scale, frames[row, 1] * scale
    ahead_x, ahead_y = frames[row, 2] * scale, frames[row, 3] * scale
    total = f32(0)
    for point in lane_range(size):
        column = unsigned(start) + unsigned(point)
        ahead, to_right = offsets[0, column], offsets[1, column]
        x = centre_x + ahead * ahead_x - to_right * ahead_y
        y = centre_y + ahead * ahead_y + to_right * ahead_x
        value = bilinear(image, x, y)
        patches[row, column] = value
        total += value
    mean = warp_sum(total) / f32(size)

    squares = f32(0)
    for point in lane_range(size):
        deviation = patches[row, unsigned(start) + unsigned(point)] - mean
        squares += deviation * deviation
    gain = f32(1) / (math.sqrt(warp_sum(squares) / f32(size)) + CONTRAST_FLOOR)
    for point in lane_range(size):
        column = unsigned(start) + unsigned(point)
        patches[row, column] = (patches[row, column] - mean) * gain
