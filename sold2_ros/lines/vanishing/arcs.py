"""Segments as arcs on the sphere of rays, where a straight edge is a great circle through any lens."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera

NOMINAL_SIZE = 640  # In a larger image, a segment's ends are as many times less exact.
MIN_HALF_LENGTH = 4  # Nominal pixels. A shorter segment has no direction to speak of.
MAX_COORDINATE = 1e6


class Arcs(NamedTuple):
    normals: NDArray[np.float64]  # (N, 3): of the plane through the camera and the segment.
    middles: NDArray[np.float64]  # (N, 3): unit rays.
    half_lengths: NDArray[np.float64]  # (N,): in nominal pixels.

    def sines(self, axes: NDArray[np.float64]) -> NDArray[np.float64]:
        """(N, 3): of the angle by which each arc misses the vanishing point of each row of `axes`."""
        off_plane = np.abs(self.normals @ axes.T)
        return off_plane / np.sqrt(np.maximum(1 - (self.middles @ axes.T) ** 2, 1e-12))


def arcs_of(endpoints: NDArray[Any], camera: Camera) -> tuple[Arcs, NDArray[np.intp]]:
    """The arcs of the usable segments, longest first, and each one's row in `endpoints`."""
    rows = np.flatnonzero((np.abs(endpoints) < MAX_COORDINATE).all(axis=(1, 2)))
    ends = endpoints[rows].astype(np.float64)
    pixel = np.ptp(ends.reshape(-1, 2), axis=0).max() / NOMINAL_SIZE if len(ends) else 1
    half_lengths = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) / 2 / max(pixel, 1)
    order = np.argsort(-half_lengths, kind="stable")
    order = order[half_lengths[order] >= MIN_HALF_LENGTH]
    rays = camera.rays(ends[order])
    normals = _normalised(np.cross(rays[:, 0], rays[:, 1]))
    return Arcs(normals, _normalised(rays[:, 0] + rays[:, 1]), half_lengths[order]), rows[order]


def _normalised(vectors: NDArray[np.float64]) -> NDArray[np.float64]:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
