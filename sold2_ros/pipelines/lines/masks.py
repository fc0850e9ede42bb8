"""Where lines are wanted in a camera's images: inside the user's mask and rectangle, and off any black fill."""

from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.images.working_image import as_uint8
from sold2_ros.messages.camera_info import Calibration
from sold2_ros.pipelines.lines.settings import Region
from sold2_ros.recordings.photos import read_photo

Mask = NDArray[np.bool_]

BLACK_SHARE = 0.25  # Of a mask file's brightest value. Saving as JPEG leaves black only nearly 0.
GRID_STEP = 8  # Pixels between the points at which a rectification is worked out.
FILL_PROBES = 256
FILL_BRIGHTNESS = 0.1  # Of the picture's. Video levels and compression lift black above 0.


class UserMask:
    """A Region, with its file read."""

    def __init__(self, region: Region) -> None:
        self._region = region
        self._picture = _read_mask(Path(region.mask).expanduser()) if region.mask else None

    def for_image(self, shape: tuple[int, ...]) -> Mask | None:
        """None if lines are wanted everywhere."""
        height, width = shape[:2]
        if self._picture is not None and self._picture.shape != (height, width):
            mask_height, mask_width = self._picture.shape
            raise ValueError(
                f"the mask {self._region.mask} is {mask_width}x{mask_height}, but the image is {width}x{height}"
            )
        if not self._region.roi:
            return self._picture
        left, top, roi_width, roi_height = self._region.rectangle()
        if left >= width or top >= height:
            raise ValueError(f"roi {self._region.roi} lies outside the {width}x{height} image")
        rectangle = np.zeros((height, width), bool)
        rectangle[top : top + roi_height, left : left + roi_width] = True
        return both(rectangle, self._picture)


def both(first: Mask | None, second: Mask | None) -> Mask | None:
    if first is None or second is None:
        return second if first is None else first
    return first & second


def _read_mask(path: Path) -> Mask:
    if not path.is_file():
        raise FileNotFoundError(f"mask must be an image file, and there is no file {path}")
    picture = as_uint8(read_photo(path))
    brightness = picture if picture.ndim == 2 else picture[..., :3].max(axis=2)
    if not brightness.any():
        raise ValueError(f"the mask {path} is all black, so it leaves no lines: paint white where they are wanted")
    return brightness > BLACK_SHARE * brightness.max()


class _Fill(NamedTuple):
    is_picture: Mask
    fill_probes: tuple[NDArray[Any], ...]  # The rows and columns of some pixels of the fill,
    picture_probes: tuple[NDArray[Any], ...]  # and of some of the picture.


def without_fill(rectified: NDArray[Any], raw: Calibration) -> Mask | None:
    """The pixels that came from the raw image, or None if all did. `raw` is that image's calibration."""
    if raw.camera is None or raw.projection is None:
        return None
    height, width = rectified.shape[:2]
    fill = _fill_of(raw.camera, raw.projection, tuple(raw.rotation.ravel().tolist()), width, height)
    if fill is None:
        return None
    # Some drivers rectify otherwise than their CameraInfo says, and then there is picture where it puts the fill.
    in_fill = np.median(np.nan_to_num(rectified[fill.fill_probes]))
    in_picture = np.nan_to_num(rectified[fill.picture_probes]).max()
    return fill.is_picture if abs(in_fill) <= FILL_BRIGHTNESS * abs(in_picture) else None


@lru_cache(maxsize=4)
def _fill_of(camera: Camera, projection: Camera, rotation: tuple[float, ...], width: int, height: int) -> _Fill | None:
    """Takes a grid of the rectified image back into the raw one, to see how far inside its border each point is."""
    grid = np.dstack(
        np.meshgrid(np.arange(0, width + GRID_STEP, GRID_STEP), np.arange(0, height + GRID_STEP, GRID_STEP))
    )
    in_raw = camera.pixels(projection.rays(grid) @ np.reshape(rotation, (3, 3)))
    depths = np.minimum(in_raw, (width - 1, height - 1) - in_raw).min(axis=2)
    depths = np.nan_to_num(depths, nan=-width).clip(-width, width).astype(np.float32)
    is_picture = cv2.warpAffine(depths, GRID_STEP * np.eye(2, 3), (width, height)) > -0.5
    if is_picture.all() or not is_picture.any():
        return None
    return _Fill(is_picture, _probes(~is_picture), _probes(is_picture))


def _probes(mask: Mask) -> tuple[NDArray[Any], ...]:
    pixels = np.flatnonzero(mask)
    return np.unravel_index(pixels[:: len(pixels) // FILL_PROBES + 1].copy(), mask.shape)
