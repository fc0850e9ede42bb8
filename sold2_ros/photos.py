"""Finds, reads and writes image files."""

import re
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.files import written_whole

SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}


def find_photos(path: Path) -> list[Path]:
    """The file itself, or the images below a folder with `frame2` before `frame10`. Hidden ones are left out."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise FileNotFoundError(f"{path} does not exist")
    photos = [
        each
        for each in path.rglob("*")
        if each.suffix.lower() in SUFFIXES
        and each.is_file()
        and not any(part.startswith(".") for part in each.relative_to(path).parts)
    ]
    if not photos:
        raise ValueError(f"{path} holds no images ({', '.join(sorted(SUFFIXES))})")
    return sorted(photos, key=lambda each: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(each)))


def read_photo(path: Path) -> NDArray[Any]:
    """A grey or BGR image at its own bit depth, turned upright by its EXIF tag."""
    return decode_image(path.read_bytes(), str(path), upright=True)


def decode_image(data: bytes, name: str, upright: bool) -> NDArray[Any]:
    flags = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH | (0 if upright else cv2.IMREAD_IGNORE_ORIENTATION)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:  # No data, or more pixels than OpenCV takes.
        image = None
    if image is None:
        raise ValueError(f"{name} is not a readable image")
    return image


def write_picture(path: Path, image: NDArray[Any]) -> None:
    with written_whole(path) as partial:
        partial.write_bytes(cv2.imencode(".png", image)[1].tobytes())
