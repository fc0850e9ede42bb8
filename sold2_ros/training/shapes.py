"""Generated pictures with exact labels. They teach true corners, and that shading and noise hold no line."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 256
OVERSAMPLING = 4
MIN_CONTRAST = 16
MIN_LENGTH = 6


def shapes_picture(rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Overlapping polygons under soft shading, or the shading alone, and the visible parts of their edges."""
    count = 0 if rng.random() < 0.4 else rng.integers(2, 10)
    greys = rng.permutation(np.arange(30, 230, MIN_CONTRAST)).tolist()
    polygons = [_polygon(rng) for _ in range(count)]
    canvas = np.full((SIDE * OVERSAMPLING,) * 2, greys.pop(), np.uint8)
    for polygon in polygons:
        corners = np.rint(((polygon + 0.5) * OVERSAMPLING - 0.5) * 16).astype(np.int32)
        cv2.fillConvexPoly(canvas, corners, (greys.pop(),), shift=4)
    shading = cv2.resize(rng.normal(0, rng.uniform(0, 20), (4, 4)), (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)
    picture = cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA) + shading
    edges = [
        part
        for depth, polygon in enumerate(polygons)
        for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True)
        for part in _visible_parts(start, end, polygons[depth + 1 :])
    ]
    return picture.round().clip(0, 255).astype(np.uint8), np.array(edges, np.float32).reshape(-1, 2, 2)


def _polygon(rng: np.random.Generator) -> NDArray[np.float64]:
    """A convex triangle or quadrilateral, its corners in order of rising angle."""
    corners = rng.choice([3, 4, 4, 4])
    angles = (np.arange(corners) + rng.uniform(-0.2, 0.2, corners)) * 2 * np.pi / corners + rng.uniform(0, np.pi)
    outline = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(15, 100, 2)
    return outline @ cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), 1)[:, :2].T + rng.uniform(0, SIDE, 2)


def _visible_parts(
    start: NDArray[np.float64], end: NDArray[np.float64], covers: list[NDArray[np.float64]]
) -> list[NDArray[np.floating]]:
    step = 0.25
    points = np.linspace(start, end, int(np.linalg.norm(end - start) / step) + 2)
    visible = np.ones(len(points), bool)
    for cover in covers:
        sides, offsets = np.roll(cover, -1, axis=0) - cover, points[:, None] - cover
        visible &= (sides[:, 0] * offsets[..., 1] < sides[:, 1] * offsets[..., 0]).any(axis=1)
    runs = np.flatnonzero(np.diff(visible, prepend=False, append=False)).reshape(-1, 2)
    return [points[[first, last - 1]] for first, last in runs if (last - first) * step >= MIN_LENGTH]
