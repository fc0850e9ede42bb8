"""Brings any image to the form that the networks take, and their answers back to its pixels."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


def as_uint8(image: NDArray[Any]) -> NDArray[np.uint8]:
    """An (H, W) or (H, W, 3 or 4) image of 8 bits.

    Floats from 0 to 1 are scaled. Anything else that is not 8-bit is stretched from its darkest to its brightest
    value, since its type does not tell its range: cameras put 10 or 12 bits into 16.
    """
    if not isinstance(image, np.ndarray) or image.dtype.kind not in "buif":
        raise TypeError(f"image must be a NumPy array of numbers, not {getattr(image, 'dtype', type(image).__name__)}")
    if image.size == 0 or image.ndim not in (2, 3) or image.shape[2:] not in ((), (1,), (3,), (4,)):
        raise ValueError(f"image must have the shape (H, W) or (H, W, 1, 3 or 4), not {image.shape}")
    if image.shape[2:] == (1,):
        image = image[..., 0]
    if image.dtype == np.uint8:
        return image
    values = (image if image.ndim == 2 else image[..., :3]).astype(np.float32)
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    if image.dtype.kind == "f" and low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    values = np.nan_to_num(values, nan=low, posinf=high, neginf=low)
    return np.rint((values - low) * (255 / (high - low or 1))).astype(np.uint8)


def working_image(image: NDArray[Any], max_side: int) -> NDArray[Any]:
    """8-bit grey, with no side over `max_side`."""
    image = as_uint8(image)
    grey = image if image.ndim == 2 else cv2.cvtColor(image, _TO_GREY[image.shape[2]])
    scale = max_side / max(grey.shape)
    if scale >= 1:
        return grey
    height, width = (max(round(side * scale), 1) for side in grey.shape)
    return cv2.resize(grey, (width, height), interpolation=cv2.INTER_AREA)


def rescaled(points: NDArray[np.float32], shape: tuple[int, ...], new_shape: tuple[int, ...]) -> NDArray[np.float32]:
    """(x, y) points of an image, in the pixels of the same image at another size."""
    if shape[:2] == new_shape[:2]:
        return points
    scale = np.array([new_shape[1] / shape[1], new_shape[0] / shape[0]], np.float32)
    return ((points + 0.5) * scale - 0.5).astype(np.float32)
