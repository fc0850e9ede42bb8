"""Training batches: random views of labelled pictures, as a poor camera would see them."""

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from torch.utils.data import Dataset

from sold2_ros.training.shapes import shapes_picture
from sold2_ros.training.targets import draw_targets, transformed

Labelled = tuple[NDArray[np.uint8], NDArray[np.float32]]
CROP = 128
DIM_SHARE = 0.35
SHAPES_SHARE = 0.1
SHAPES_POOL = 1000


class Batches(Dataset[tuple[NDArray[np.float32], NDArray[np.float32]]]):
    """Images (B, 1, CROP, CROP) and targets (B, 2, CROP, CROP).

    A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would.
    """

    def __init__(self, photos: Sequence[Labelled], batch_size: int, seed: int) -> None:
        self._photos, self._batch_size, self._seed = photos, batch_size, seed
        self._shapes: dict[int, Labelled] = {}

    def __getitem__(self, step: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        rng = np.random.default_rng([self._seed, step])
        images, targets = [], []
        for _ in range(self._batch_size):
            picture, segments = self._pick(rng)
            view = _random_view(picture.shape, rng)
            crop = cv2.warpAffine(picture, view[:2], (CROP, CROP), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
            images.append(_degraded(crop, rng)[None])
            targets.append(draw_targets(transformed(segments, view), CROP, CROP))
        return np.stack(images), np.stack(targets)

    def _pick(self, rng: np.random.Generator) -> Labelled:
        if rng.random() >= SHAPES_SHARE:
            return self._photos[int(rng.integers(len(self._photos)))]
        index = int(rng.integers(SHAPES_POOL))
        if index not in self._shapes:
            self._shapes[index] = shapes_picture(np.random.default_rng([self._seed, index, 1]))
        return self._shapes[index]


def _random_view(shape: tuple[int, ...], rng: np.random.Generator) -> NDArray[np.float64]:
    """A 3x3 affine map from the picture to a crop that lies inside it."""
    # Cameras are mostly held upright, so lines near the pixel grid's axes deserve more than their share.
    angle = rng.uniform(0, 360) if rng.random() < 0.6 else 90 * rng.integers(4) + rng.normal(0, 1.5)
    stretch = np.diag(np.exp(rng.uniform(-0.1, 0.1, 2)) * (rng.choice([-1, 1]), 1))
    linear = cv2.getRotationMatrix2D((0, 0), angle, np.exp(rng.uniform(-0.25, 0.25)))[:, :2] @ stretch
    half = (np.array(shape[::-1]) - 1) / 2
    slack = np.maximum(half - np.abs(np.linalg.inv(linear)).sum(axis=1) * CROP / 2, 0)
    centre = half + rng.uniform(-slack, slack)
    return np.vstack([np.column_stack([linear, (CROP - 1) / 2 - linear @ centre]), [0, 0, 1]])


def _degraded(crop: NDArray[Any], rng: np.random.Generator) -> NDArray[np.float32]:
    """Blur, exposure, noise and 8-bit rounding, in a camera's order. The result is in [0, 1]."""
    image = crop.astype(np.float32) / 255
    dim = rng.random() < DIM_SHARE  # Little light brings a long exposure and noise together.
    if rng.random() < (0.7 if dim else 0.1):
        image = cv2.filter2D(image, -1, _streak(rng)).astype(np.float32)
    elif rng.random() < 0.15:
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.4, 1.2)).astype(np.float32)
    image = image.clip(0, 1) ** np.float32(np.exp(rng.uniform(-0.3, 0.3)))
    image = 1 - image if rng.random() < 0.2 else image
    gain, noise = (rng.uniform(0.15, 0.6), rng.uniform(1, 5)) if dim else (rng.uniform(0.6, 1.1), rng.exponential(1.5))
    noise = rng.uniform(5, 25) if rng.random() < 0.03 else noise
    levels = image * np.float32(255 * gain) + rng.standard_normal(image.shape, np.float32) * np.float32(noise)
    return np.rint(levels).clip(0, 255) / np.float32(255)


def _streak(rng: np.random.Generator) -> NDArray[np.float32]:
    """A motion blur that is symmetric about its centre, so that no edge moves."""
    streak = np.zeros((7, 7), np.float32)
    streak[3] = np.clip(rng.uniform(1.5, 4) - np.abs(np.arange(-3, 4)), 0, 1)
    turned = cv2.warpAffine(streak, cv2.getRotationMatrix2D((3, 3), rng.uniform(0, 180), 1), (7, 7))
    return (turned / turned.sum()).astype(np.float32)
