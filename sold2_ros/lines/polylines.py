"""Segments as they lie in a raw image, where a lens bends them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera


class Polylines(NamedTuple):
    """Each segment as one or more straight pieces, which run from its first end to its second."""

    pieces: NDArray[np.float32]  # (M, 2, 2)
    owners: NDArray[np.int64]  # (M,): each piece's segment, in rising order.

    def sum_by_segment(self, values: NDArray[Any]) -> NDArray[np.float64]:
        """Adds up a value that each piece has."""
        return np.bincount(self.owners, values).astype(np.float64, copy=False)

    def bends(self, endpoints: NDArray[Any]) -> NDArray[np.float32]:
        """How far each segment strays from the chord between its `endpoints`."""
        bends = np.zeros(len(endpoints), np.float32)
        if len(self.pieces) > len(endpoints):
            chords = endpoints[self.owners]
            along, off = chords[:, 1] - chords[:, 0], self.pieces[:, 1] - chords[:, 0]
            areas = np.abs(along[:, 0] * off[:, 1] - along[:, 1] * off[:, 0])
            np.maximum.at(bends, self.owners, areas / np.maximum(lengths_of(chords), 1))
        return bends


def polylines_of(endpoints: NDArray[Any], camera: Camera | None) -> Polylines:
    if camera is None or camera.is_pinhole:
        return Polylines(np.require(endpoints, np.float32, ["C", "W"]), np.arange(len(endpoints)))
    pieces, owners = camera.pieces(endpoints)
    return Polylines(pieces.astype(np.float32), owners)


def lengths_of(endpoints: NDArray[Any]) -> NDArray[Any]:
    steps = endpoints[:, 1] - endpoints[:, 0]
    return np.sqrt(steps[:, 0] ** 2 + steps[:, 1] ** 2)


def resized_camera(camera: Camera | None, shape: tuple[int, ...], new_shape: tuple[int, ...]) -> Camera | None:
    """An image's camera, for the same image at another size."""
    if camera is None or shape[:2] == new_shape[:2]:
        return camera
    return camera.cropped_and_resized(0, 0, new_shape[1] / shape[1], new_shape[0] / shape[0])


def clipped(endpoints: NDArray[np.float32], shape: tuple[int, ...]) -> NDArray[np.float32]:
    """The part of each segment that is inside an image. One that misses it becomes a point on its border."""
    limits = np.array([shape[1] - 1, shape[0] - 1], np.float32)
    if endpoints.min(initial=0) >= 0 and all(endpoints[..., axis].max(initial=0) <= limits[axis] for axis in (0, 1)):
        return endpoints
    starts = endpoints[:, :1].astype(np.float64)
    steps = endpoints[:, 1:] - starts
    # The shares of each segment at which it crosses the two borders of each axis (Liang and Barsky).
    borders = np.stack([np.full(2, -0.5), limits + 0.5])
    crossings = (borders - starts) / np.where(steps == 0, 1e-12, steps)
    entry = crossings.min(axis=1).max(axis=1).clip(0, 1)
    leaving = crossings.max(axis=1).min(axis=1).clip(entry, 1)
    inside = starts + np.column_stack([entry, leaving])[..., None] * steps
    return inside.clip(0, limits).astype(np.float32)
