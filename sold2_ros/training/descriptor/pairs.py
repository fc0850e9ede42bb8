"""Training pairs: the same segments in two views of a photo."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.geometry.homography import transformed
from sold2_ros.lines.description.patches import OFFSETS, Pyramid, cut_patches, pyramid_of
from sold2_ros.lines.description.samples import Samples, samples_along
from sold2_ros.lines.polarity import is_backwards
from sold2_ros.lines.polylines import lengths_of, polylines_of
from sold2_ros.training.descriptor.views import Spoiler, random_homography

MAX_PAIRS = 384
END_JITTER = 2.5  # Pixels along a segment.
SIDE_JITTER = 0.35  # Pixels in any direction.
PART_SHARE = 0.3  # Of the segments of a view, this share is only partly found.
MIN_PART = 0.12
OCCLUDING_SHARE = 0.2  # This share is the edge of an object, and what is behind it moves by parallax.
PARALLAX = 8.0  # Pixels.
EDGE_WIDTH = 2.0


class Photo(NamedTuple):
    grey: NDArray[Any]
    segments: NDArray[np.float32]


class Batch(NamedTuple):
    """The network's input for N segments in one view, and then the same N in another."""

    patches: Tensor
    counts: Tensor


class Pairs:
    """Each step's batch depends only on the seed and the step's number, so a resumed run gets the same ones."""

    def __init__(self, photos: Sequence[Photo], seed: int, device: torch.device) -> None:
        self._photos = photos
        self._seed = seed
        self._device = device
        self._spoil = Spoiler(max(max(photo.grey.shape) for photo in photos), seed)
        # A photo with few segments makes a noisy step.
        sizes = np.array([min(len(photo.segments), MAX_PAIRS) for photo in photos])
        self._chances = sizes / sizes.sum()

    def batch(self, step: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        grey, segments = _maybe_mirrored(self._photos[rng.choice(len(self._photos), p=self._chances)], rng)
        homography, visible = _view_of(segments, grey.shape, rng)
        segments = segments[rng.permutation(visible)[:MAX_PAIRS]]
        view = cv2.warpPerspective(grey, homography, grey.shape[::-1], borderMode=cv2.BORDER_REPLICATE)

        pictures = [grey, view]
        spoilt = rng.integers(2)  # One of the two is left as it is, which halves the time that spoiling takes.
        pictures[spoilt] = self._spoil(pictures[spoilt], rng)
        first = self._as_found(pictures[0], segments, rng)
        second = self._as_found(pictures[1], transformed(segments, homography), rng)
        return Batch(torch.cat([first.patches, second.patches]), torch.cat([first.counts, second.counts]))

    def _as_found(self, picture: NDArray[Any], segments: NDArray[np.float32], rng: np.random.Generator) -> Batch:
        """The segments' patches, with the errors that a detector makes."""
        polylines = polylines_of(_jittered(segments, rng), camera=None)
        samples = samples_along(polylines, is_backwards(picture, polylines))
        pyramid = pyramid_of(picture, self._device)
        patches = cut_patches(pyramid, samples.frames)
        _add_parallax(patches, pyramid, samples, rng)
        return Batch(patches, torch.from_numpy(samples.counts).to(self._device))


def _maybe_mirrored(photo: Photo, rng: np.random.Generator) -> Photo:
    """Mirrored and negative copies are new photos to the network."""
    grey, segments = photo
    if rng.random() < 0.5:
        grey, segments = cv2.transpose(grey), segments[..., ::-1]
    if rng.random() < 0.2:
        grey = 255 - grey
    return Photo(grey, segments)


def _view_of(
    segments: NDArray[np.float32], shape: tuple[int, ...], rng: np.random.Generator
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """A random homography that keeps some of the segments in the picture, and which those are."""
    while True:
        homography = random_homography(shape, rng)
        middles = transformed(segments, homography).mean(axis=1)
        visible = np.flatnonzero(((middles > 0) & (middles < shape[::-1])).all(axis=1))
        if len(visible) > 1:
            return homography, visible


def _jittered(segments: NDArray[np.float32], rng: np.random.Generator) -> NDArray[Any]:
    count = len(segments)
    kept_share = np.where(rng.random(count) < PART_SHARE, rng.uniform(MIN_PART, 1, count), 1)
    # A part usually keeps one end of its whole.
    first = (1 - kept_share) * rng.uniform(-1, 2, count).clip(0, 1)
    shares = np.column_stack([first, first + kept_share])
    shares += rng.normal(0, END_JITTER, (count, 2)) / np.maximum(lengths_of(segments), 20)[:, None]
    parts = segments[:, :1] + shares[..., None] * (segments[:, 1:] - segments[:, :1])
    return parts + rng.normal(0, SIDE_JITTER, parts.shape)


def _add_parallax(patches: Tensor, pyramid: Pyramid, samples: Samples, rng: np.random.Generator) -> None:
    """Replaces one side of some segments' patches by what lies a little way off. No homography does that."""
    count = len(samples.counts)
    rows = np.flatnonzero(np.repeat(rng.random(count) < OCCLUDING_SHARE, samples.counts))
    side = np.repeat(rng.choice([-1, 1], count), samples.counts)[rows]
    ahead, outwards = np.repeat(rng.normal(0, PARALLAX, (2, count)), samples.counts, axis=1)[:, rows]
    to_right = side * np.abs(outwards)

    frames = samples.frames[rows]
    frames[:, 0] += ahead * frames[:, 2] - to_right * frames[:, 3]
    frames[:, 1] += ahead * frames[:, 3] + to_right * frames[:, 2]
    is_behind = torch.from_numpy(side[:, None] * OFFSETS[1] > EDGE_WIDTH).to(patches.device)
    patches[rows] = torch.where(is_behind, cut_patches(pyramid, frames), patches[rows])
