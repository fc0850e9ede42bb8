"""A photo as another camera might have taken it: from elsewhere, in other light, and less well."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.homography import affine_homography

SHADING_CELLS = (5, 5)
MAX_STREAK = 11  # Pixels of motion blur.
NOISE_MARGIN = 256


def random_homography(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float64]:
    """Most views are near the photo's own, as a video's frames are. Some are far from it."""
    height, width = shape
    strength = rng.uniform(0.15, 1)
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    moved = corners + rng.uniform(-0.15, 0.15, (4, 2)) * strength * (width, height)
    perspective = cv2.getPerspectiveTransform(corners, moved.astype(np.float32))

    # A surface seen at a slant is squeezed along one axis, which may be any.
    centre = np.array([width, height]) / 2
    angle = rng.uniform(0, 2 * np.pi)
    axis = np.array([np.cos(angle), np.sin(angle)])
    squeeze = np.eye(2) + np.outer(axis, axis) * (np.exp(rng.normal(0, 0.25) * strength) - 1)
    slant = affine_homography(np.column_stack([squeeze, centre - squeeze @ centre]))

    zoom = np.exp(rng.uniform(-0.65, 0.5) * strength)
    turn = affine_homography(cv2.getRotationMatrix2D(tuple(centre), rng.uniform(-45, 45), zoom))
    return turn @ slant @ perspective


class Spoiler:
    """Changes a picture's light, and adds blur and noise."""

    def __init__(self, max_side: int, seed: int) -> None:
        # Drawing new noise for each picture would take longer than the rest of the step.
        side = max_side + NOISE_MARGIN
        self._noise = np.random.default_rng(seed).standard_normal((side, side), np.float32)

    def __call__(self, picture: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
        picture = _blurred(picture, rng)
        picture = _relit(picture, rng)
        height, width = picture.shape
        top, left = rng.integers(NOISE_MARGIN, size=2)
        noise = self._noise[top : top + height, left : left + width]
        return cv2.addWeighted(picture, 1, noise, rng.exponential(2), 0, dtype=cv2.CV_8U)


def _blurred(picture: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    kind = rng.choice(["sharp", "defocused", "moved"], p=[0.5, 0.25, 0.25])
    if kind == "defocused":
        return cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.5, 1.8))
    if kind == "moved":
        angle = rng.uniform(0, np.pi)
        reach = rng.uniform(1, MAX_STREAK // 2) * np.array([np.cos(angle), np.sin(angle)])
        start, end = np.rint([MAX_STREAK // 2 - reach, MAX_STREAK // 2 + reach]).astype(int).tolist()
        streak = cv2.line(np.zeros((MAX_STREAK, MAX_STREAK), np.float32), start, end, (1,))
        return cv2.filter2D(picture, -1, streak / streak.sum())
    return picture


def _relit(picture: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """Floats, under another tone curve and exposure, and with uneven light."""
    tones = 255 * np.linspace(0, 1, 256, dtype=np.float32) ** float(np.exp(rng.normal(0, 0.3)))
    exposure = np.exp(rng.uniform(-1.6, 0.35))
    shading = exposure * np.exp(rng.normal(0, 0.15, SHADING_CELLS))
    return cv2.LUT(picture, tones) * cv2.resize(shading.astype(np.float32), picture.shape[::-1])
