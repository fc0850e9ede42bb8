"""Draws a view of a raw image. `cv2.remap` does the same, but more slowly, and on threads of its own."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import Byte2d, Byte3d, Word1d, Word2d, cpu_kernel, i32, lane_range, unsigned

WEIGHT_BITS = 5
WHOLE = 1 << WEIGHT_BITS  # A place is rounded to this many parts of a pixel.
HALF_A_LEVEL = WHOLE * WHOLE // 2  # After both weights.


class Resampler:
    """Bilinear interpolation at fixed places, in 8-bit images of one `shape`. The border repeats beyond the image."""

    def __init__(self, xs: NDArray[Any], ys: NDArray[Any], shape: tuple[int, int]) -> None:
        height, width = shape
        left, rightwards = _pixel_and_weight(xs, width)
        top, downwards = _pixel_and_weight(ys, height)
        self._top_lefts = top * width + left
        self._weights = np.stack([rightwards, downwards], axis=1).astype(np.uint8)

    def __call__(self, grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
        squares = np.empty(grey.shape, np.int32)
        _pack_squares[len(grey)](np.require(grey, requirements=["C", "W"]), squares)
        view = np.empty(self._top_lefts.shape, np.uint8)
        _resample[len(view)](squares.ravel(), self._top_lefts, self._weights, view)
        return view


def warm_up_resampling() -> None:
    place = np.zeros((1, 1))
    Resampler(place, place, (1, 1))(np.zeros((1, 1), np.uint8))


def _pixel_and_weight(places: NDArray[Any], side: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The pixel at or before each place, and the weight of the next one."""
    inside = np.nan_to_num(places).clip(0, side - 1)
    return np.divmod(np.rint(inside * WHOLE).astype(np.int32), WHOLE)


@cpu_kernel
def _pack_squares(y: int, grey: Byte2d, squares: Word2d) -> None:
    """Each 2x2 square of pixels as one word, so that a place needs one fetch. The top left is the lowest byte."""
    height, width = grey.shape
    upper, lower = grey[y], grey[min(y + 1, height - 1)]
    for x in lane_range(width - 1):
        right = unsigned(x + 1)
        squares[y, x] = upper[x] | upper[right] << 8 | lower[x] << 16 | lower[right] << 24
    squares[y, -1] = upper[-1] | lower[-1] << 16


@cpu_kernel
def _resample(y: int, squares: Word1d, top_lefts: Word2d, weights: Byte3d, view: Byte2d) -> None:
    """Fetching has a loop to itself, so that the arithmetic vectorises."""
    width = view.shape[1]
    fetched = np.empty(width, np.int32)
    for x in lane_range(width):
        fetched[x] = squares[unsigned(top_lefts[y, x])]
    for x in lane_range(width):
        square = fetched[x]
        rightwards, downwards = i32(weights[y, 0, x]), i32(weights[y, 1, x])
        upper = i32((square & 255) * (WHOLE - rightwards) + (square >> 8 & 255) * rightwards)
        lower = i32((square >> 16 & 255) * (WHOLE - rightwards) + (square >> 24 & 255) * rightwards)
        view[y, x] = i32(upper * (WHOLE - downwards) + lower * downwards + HALF_A_LEVEL) >> (2 * WEIGHT_BITS)
