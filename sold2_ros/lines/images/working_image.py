"""Brings any image to the form that the networks take, and their answers back to its pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.images.levels import black_and_span
from sold2_ros.lines.images.transparency import is_drawing, on_background

_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}
HUGE = 1e30  # Some drivers mark a missing value with the largest float.


def as_uint8(image: NDArray[Any]) -> NDArray[np.uint8]:
    """An (H, W) or (H, W, 3 or 4) image of 8 bits.

    A type does not tell its range, so the values do: floats from 0 to 1, and 8 to 16 bits in any wider type, are
    scaled. A narrow band, such as a thermal camera's, is stretched.
    """
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "buif":
        raise TypeError(f"image must be a NumPy array of numbers, not {getattr(image, 'dtype', type(image).__name__)}")
    if image.size == 0 or image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"image must have the shape (H, W) or (H, W, 1, 3 or 4), not {image.shape}")
    if image.shape[2:] == (1,):
        image = image[..., 0]
    if image.shape[2:] == (4,) and is_drawing(image):
        image = on_background(image)
    if image.dtype == np.uint8:
        return image
    with np.errstate(over="ignore", invalid="ignore"):
        values = np.ascontiguousarray(image if image.ndim == 2 else image[..., :3], np.float32)
    is_integer = image.dtype.kind in "ui"
    if is_integer or np.abs(values).max() < HUGE:
        black, span = black_and_span(values, is_integer)
    else:
        is_known = np.abs(values) < HUGE
        black, span = black_and_span(np.where(is_known, values, np.float32(0)), is_integer)
        values = _without_holes(values, is_known, black)
    gain = 255 / span
    return cv2.addWeighted(values, gain, values, 0, -black * gain, dtype=cv2.CV_8U)  # type: ignore[return-value]


def _without_holes(values: NDArray[np.float32], is_known: NDArray[Any], black: float) -> NDArray[np.float32]:
    """NaN and infinite pixels take their neighbours' value, so that scattered ones break no line."""
    filled = np.where(is_known, values, np.float32(black))
    return np.where(is_known, values, cv2.medianBlur(filled, 3))


def working_image(image: NDArray[Any], max_side: int, enlargement: float = 1.0) -> NDArray[Any]:
    """8-bit grey, shrunk until no side is over `max_side`, and then enlarged."""
    image = as_uint8(image)
    grey = image if image.ndim == 2 else cv2.cvtColor(image, _TO_GREY[image.shape[2]])
    scale = min(max_side / max(grey.shape), 1) * enlargement
    if scale == 1:
        return grey
    height, width = (max(round(side * scale), 1) for side in grey.shape)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def rescaled(points: NDArray[np.float32], shape: tuple[int, ...], new_shape: tuple[int, ...]) -> NDArray[np.float32]:
    """(x, y) points of an image, in the pixels of the same image at another size."""
    if shape[:2] == new_shape[:2]:
        return points
    scale = np.array([new_shape[1] / shape[1], new_shape[0] / shape[0]], np.float32)
    return ((points + 0.5) * scale - 0.5).astype(np.float32)


def inside_image(points: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    """Each (x, y) point, or the nearest to it in an image of this shape."""
    height, width = shape
    inside = np.maximum(points, 0)
    # An axis at a time, because NumPy is slow to broadcast a pair of limits.
    np.minimum(inside[..., 0], width - 1, out=inside[..., 0])
    np.minimum(inside[..., 1], height - 1, out=inside[..., 1])
    return inside
