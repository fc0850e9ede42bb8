"""Training batches: pairs of random views of labelled pictures, cut on the device that trains."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import (
    Array,
    Byte1d,
    Float2d,
    Float3d,
    Float4d,
    Int2d,
    f32,
    floor,
    lane_range,
    scalar,
    warp_kernel,
)
from sold2_ros.training.camera.degradation import degraded
from sold2_ros.training.shapes import shapes_picture
from sold2_ros.training.targets import draw_segment
from sold2_ros.training.twin_views import CROP, twin_views

Labelled = tuple[NDArray[np.uint8], NDArray[np.float32]]  # A grey picture and its (N, 2, 2) segments.

SHAPES_SHARE = 0.2
GPU_PAIRS_AT_ONCE = 512  # A larger batch needs no more launches, each of which costs Python's time.
RIDGE_WIDTH = f32(0.85)  # The network repeats its lines better with narrow ridges.

# All pictures share one array of pixels and one of segments. These are the columns of the table that locates each.
HEIGHT, WIDTH, FIRST_PIXEL, FIRST_SEGMENT, SEGMENTS_END = range(5)


class Batch(NamedTuple):
    """Crops 2n and 2n + 1 are twins: the same place, turned, scaled and degraded differently."""

    images: Tensor  # (B, 1, CROP, CROP)
    targets: Tensor  # (B, 2, CROP, CROP)
    to_twin: Tensor  # (B, 2, 3): the affine map from a crop's pixels to its twin's.
    noise: Tensor  # (B,): in grey levels, at full brightness.
    is_blank: Tensor  # (B,): whether a crop's picture has no lines.


class Crops:
    """A batch depends only on the seed and its step, so a resumed run sees what an unbroken one would."""

    def __init__(self, photos: Sequence[Labelled], shapes: int, seed: int, device: torch.device) -> None:
        """`shapes` is the number of generated pictures to mix in with the photos."""
        self._seed = seed
        self._device = device
        self._photo_count = len(photos)
        self._shapes_count = shapes
        # The last 1 keeps these seeds apart from those of the steps.
        generated = [shapes_picture(np.random.default_rng([seed, number, 1])) for number in range(shapes)]
        pictures, labels = zip(*photos, *generated, strict=True)
        self._pixels = self._on_device(np.concatenate([picture.ravel() for picture in pictures]))
        self._segments = self._on_device(np.concatenate(labels).reshape(-1, 4))
        self._layouts = _layout_table(pictures, labels)

    def batches(self, first_step: int, pairs: int) -> Iterator[Batch]:
        """For this step and each later one. A GPU cuts those of several steps together."""
        steps_at_once = max(GPU_PAIRS_AT_ONCE // pairs, 1) if self._device.type == "cuda" else 1
        # Groups always start at the same steps, so a resumed run skips the part of its group that it has seen.
        skipped = first_step % steps_at_once
        for group_start in itertools.count(first_step - skipped, steps_at_once):
            group = self.batch(group_start, steps_at_once * pairs)
            yield from _split_evenly(group, steps_at_once)[skipped:]
            skipped = 0

    def batch(self, step: int, pairs: int) -> Batch:
        rng = np.random.default_rng([self._seed, step])
        chosen = self._layouts[self._choose_pictures(pairs, rng)]
        to_crop = twin_views(chosen[:, [WIDTH, HEIGHT]], rng)
        to_picture = np.linalg.inv(to_crop)
        layouts = chosen.repeat(2, axis=0)
        layouts_on_device = self._on_device(layouts)
        count = 2 * pairs

        images = torch.zeros(count, 1, CROP, CROP, device=self._device)
        _cut[count * CROP](self._pixels, layouts_on_device, self._affine_on_device(to_picture), images)
        is_blank = layouts[:, FIRST_SEGMENT] == layouts[:, SEGMENTS_END]
        images, noise = degraded(images, is_blank, rng)

        targets = torch.zeros(count, 2, CROP, CROP, device=self._device)
        _draw_labels[count](self._segments, layouts_on_device, self._affine_on_device(to_crop), targets)

        twins = np.arange(count).reshape(pairs, 2)[:, ::-1].ravel()  # 1, 0, 3, 2, ...
        to_twin = self._affine_on_device(to_crop[twins] @ to_picture)
        return Batch(images, targets, to_twin, self._on_device(noise.astype(np.float32)), self._on_device(is_blank))

    def _choose_pictures(self, count: int, rng: np.random.Generator) -> NDArray[np.int64]:
        """Rows of the layout table, in which the photos come first."""
        shapes_share = SHAPES_SHARE if self._shapes_count else 0
        is_shapes = rng.random(count) < shapes_share
        first = np.where(is_shapes, self._photo_count, 0)
        choices = np.where(is_shapes, self._shapes_count, self._photo_count)
        return rng.integers(first, first + choices)

    def _affine_on_device(self, matrices: NDArray[np.floating]) -> Tensor:
        return self._on_device(matrices[:, :2].astype(np.float32))

    def _on_device(self, values: NDArray[np.generic]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self._device, non_blocking=True)


def _split_evenly(batch: Batch, count: int) -> list[Batch]:
    chunks_by_field = [field.chunk(count) for field in batch]
    return [Batch(*fields) for fields in zip(*chunks_by_field, strict=True)]


def _layout_table(pictures: Sequence[NDArray[np.uint8]], labels: Sequence[NDArray[np.float32]]) -> NDArray[np.int64]:
    pixel_counts = np.array([picture.size for picture in pictures])
    segment_counts = np.array([len(segments) for segments in labels])
    table = np.empty((len(pictures), 5), np.int64)
    table[:, [HEIGHT, WIDTH]] = [picture.shape for picture in pictures]
    table[:, FIRST_PIXEL] = pixel_counts.cumsum() - pixel_counts
    table[:, FIRST_SEGMENT] = segment_counts.cumsum() - segment_counts
    table[:, SEGMENTS_END] = segment_counts.cumsum()
    return table


@scalar
def _mapped(affines: Array, crop: int, x: float, y: float) -> tuple[float, float]:
    return (
        affines[crop, 0, 0] * x + affines[crop, 0, 1] * y + affines[crop, 0, 2],
        affines[crop, 1, 0] * x + affines[crop, 1, 1] * y + affines[crop, 1, 2],
    )


@scalar
def _cubic_weights(t: float) -> tuple[float, float, float, float]:
    """The weights of the pixels at -1, 0, 1 and 2 for a point at `t`, as in OpenCV's bicubic interpolation."""
    s = f32(1) - t
    first = f32(-0.75) * t * s * s
    fourth = f32(-0.75) * s * t * t
    second = (f32(1.25) * t - f32(2.25)) * t * t + f32(1)
    third = f32(1) - first - second - fourth
    return first, second, third, fourth


@warp_kernel
def _cut(index: int, pixels: Byte1d, layouts: Int2d, to_picture: Float3d, images: Float4d) -> None:
    """Samples one row of one crop from its picture."""
    crop = index // CROP
    row = index % CROP
    height = layouts[crop, HEIGHT]
    width = layouts[crop, WIDTH]
    first_pixel = layouts[crop, FIRST_PIXEL]
    for column in lane_range(CROP):
        x, y = _mapped(to_picture, crop, f32(column), f32(row))
        # All 4x4 neighbours must lie inside the picture.
        x = min(max(x, f32(1)), f32(width - 3))
        y = min(max(y, f32(1)), f32(height - 3))
        x_weights = _cubic_weights(x - f32(floor(x)))
        y_weights = _cubic_weights(y - f32(floor(y)))
        grey = f32(0)
        for i in range(4):
            for j in range(4):
                neighbour = pixels[first_pixel + (floor(y) + i - 1) * width + floor(x) + j - 1]
                grey += y_weights[i] * x_weights[j] * f32(neighbour)
        images[crop, 0, row, column] = grey / f32(255)


@warp_kernel
def _draw_labels(crop: int, segments: Float2d, layouts: Int2d, to_crop: Float3d, targets: Float4d) -> None:
    """Draws all of its picture's segments into one crop's targets."""
    for index in range(layouts[crop, FIRST_SEGMENT], layouts[crop, SEGMENTS_END]):
        x1, y1 = _mapped(to_crop, crop, segments[index, 0], segments[index, 1])
        x2, y2 = _mapped(to_crop, crop, segments[index, 2], segments[index, 3])
        draw_segment(targets[crop], x1, y1, x2, y2, RIDGE_WIDTH)
