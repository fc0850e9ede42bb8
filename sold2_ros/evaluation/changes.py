"""The changes of light and viewpoint after which a line should be found again."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.homography import affine_homography

DIM_GAIN = 0.3
DIM_NOISE = 3.0  # Grey levels.
DIM_BLUR_LENGTH = 5  # Pixels.
JPEG_QUALITY = 75

MAX_CORNER_SHIFT = 0.1  # As a share of the photo's size.
MAX_ROTATION = 30  # Degrees.
ZOOMS = (0.9, 1.25)


def dimmed(photo: NDArray[Any], rng: np.random.Generator) -> NDArray[np.uint8]:
    """The same scene in little light: dark, smeared and noisy."""
    blurred = cv2.filter2D(photo, cv2.CV_32F, _motion_blur(rng.uniform(0, 180)))
    noisy = DIM_GAIN * blurred + rng.normal(0, DIM_NOISE, photo.shape)
    return np.rint(noisy).clip(0, 255).astype(np.uint8)


def compressed(photo: NDArray[np.uint8]) -> NDArray[Any]:
    """Through JPEG, as most cameras' frames have been."""
    _, encoded = cv2.imencode(".jpg", photo, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))


def random_homography(width: int, height: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """Shifts each corner, then rotates and zooms about the centre."""
    size = (width, height)
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    shifted = corners + rng.uniform(-MAX_CORNER_SHIFT, MAX_CORNER_SHIFT, (4, 2))
    perspective = cv2.getPerspectiveTransform((corners * size).astype(np.float32), (shifted * size).astype(np.float32))
    angle = rng.uniform(-MAX_ROTATION, MAX_ROTATION)
    zoom = rng.uniform(*ZOOMS)
    rotation = cv2.getRotationMatrix2D((width / 2, height / 2), angle, zoom)
    return affine_homography(rotation) @ perspective


def warped(photo: NDArray[Any], homography: NDArray[np.float64]) -> NDArray[Any]:
    """The photo under a homography, at its own size. Mirroring fills the rest, where black would add edges."""
    height, width = photo.shape
    return cv2.warpPerspective(photo, homography, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)


def _motion_blur(degrees: float) -> NDArray[Any]:
    middle = DIM_BLUR_LENGTH // 2
    horizontal = np.zeros((DIM_BLUR_LENGTH, DIM_BLUR_LENGTH), np.float32)
    horizontal[middle] = 1
    streak = cv2.warpAffine(horizontal, cv2.getRotationMatrix2D((middle, middle), degrees, 1), horizontal.shape)
    return streak / streak.sum()
