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
        """(3, N): of the angle by which each arc misses the vanishing point of each row of `axes`."""
        off_plane = np.abs(axes @ self.normals.T)
        return off_plane / np.sqrt(np.maximum(1 - (axes @ self.middles.T) ** 2, 1e-12))


def arcs_of(endpoints: NDArray[Any], camera: Camera) -> tuple[Arcs, NDArray[np.intp]]:
    """The arcs of the usable segments, longest first, and each one's row in `endpoints`."""
    rows = np.flatnonzero((np.abs(endpoints) < MAX_COORDINATE).all(axis=(1, 2)))
    ends = endpoints[rows].astype(np.float64)
    size = max(np.ptp(ends[..., 0]), np.ptp(ends[..., 1])) if len(ends) else 0
    half_lengths = np.hypot(*(ends[:, 1] - ends[:, 0]).T) / 2 / max(size / NOMINAL_SIZE, 1)
    order = np.argsort(-half_lengths, kind="stable")
    order = order[half_lengths[order] >= MIN_HALF_LENGTH]
    rays = camera.rays(ends[order])
    normals = _normalised(np.cross(rays[:, 0], rays[:, 1]))
    return Arcs(normals, _normalised(rays[:, 0] + rays[:, 1]), half_lengths[order]), rows[order]


def _normalised(vectors: NDArray[Any]) -> NDArray[np.float64]:
    return vectors / np.sqrt(np.einsum("ni,ni->n", vectors, vectors) + 1e-24)[:, None]
