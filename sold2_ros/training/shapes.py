"""Generated pictures with exact labels. They teach true corners, and that shading and noise hold no line."""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.training.twin_views import rotation_matrix

SIDE = 256
OVERSAMPLING = 4
FRACTION_BITS = 4  # OpenCV takes sub-pixel corners as fixed-point numbers.
BLANK_SHARE = 0.4
POLYGON_COUNTS = (1, 9)
CORNER_COUNTS = [3, 4, 4, 4]
RADII = (15, 100)  # Pixels.
CORNER_JITTER = 0.2  # As a share of the angle between corners.
BAR_SHARE = 0.65
BAR_LENGTHS = (30, 500)  # Pixels.
BAR_WIDTHS = (0.8, 6)  # Pixels.
MIN_OUTLINE_WIDTH = 2.5  # Pixels. A thinner bar's gradient peaks this far apart too.
LEVEL_SHARE = 0.85  # Of the bars. They teach that not every thin level line is a sensor's stripe.
MIN_CONTRAST = 16
GREYS = np.arange(30, 230, MIN_CONTRAST)
MAX_SHADING = 30  # Grey levels.
SHADED_SHARE = 0.4  # Of the pictures with shapes. The others are as flat as a screen or a denoised wall.
MIN_LENGTH = 6  # Pixels, of an edge's visible part.
EDGE_STEP = 0.25  # Pixels, between the points at which an edge's visibility is tested.

Points = NDArray[np.float64]


class Shape(NamedTuple):
    painted: Points
    outline: Points  # Where its lines should be found.


def shapes_picture(rng: np.random.Generator) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Overlapping polygons under soft shading, or the shading alone, and the visible parts of their edges."""
    count = 0 if rng.random() < BLANK_SHARE else rng.integers(*POLYGON_COUNTS)
    greys = rng.permutation(GREYS).tolist()
    shapes = [_random_bar(rng) if rng.random() < BAR_SHARE else _random_polygon(rng) for _ in range(count)]
    picture = _painted([shape.painted for shape in shapes], greys)
    if not shapes or rng.random() < SHADED_SHARE:
        picture = picture + _random_shading(rng)
    return picture.round().clip(0, 255).astype(np.uint8), _visible_edges([shape.outline for shape in shapes])


def _random_polygon(rng: np.random.Generator) -> Shape:
    """A convex triangle or quadrilateral, its corners on an ellipse in order of rising angle."""
    count = rng.choice(CORNER_COUNTS)
    jitter = rng.uniform(-CORNER_JITTER, CORNER_JITTER, count)
    angles = (np.arange(count) + jitter) * 2 * np.pi / count + rng.uniform(0, np.pi)
    corners = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(*RADII, 2)
    return _placed(Shape(corners, corners), rng.uniform(0, 360), rng)


def _random_bar(rng: np.random.Generator) -> Shape:
    length = rng.uniform(*BAR_LENGTHS)
    width = np.exp(rng.uniform(*np.log(BAR_WIDTHS)))
    square = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]]) / 2
    bar = Shape(square * (length, width), square * (length, max(width, MIN_OUTLINE_WIDTH)))
    angle = 0 if rng.random() < LEVEL_SHARE else rng.uniform(0, 360)
    return _placed(bar, angle, rng)


def _placed(shape: Shape, angle: float, rng: np.random.Generator) -> Shape:
    rotation = rotation_matrix(angle)
    centre = rng.uniform(0, SIDE, 2)
    return Shape(shape.painted @ rotation.T + centre, shape.outline @ rotation.T + centre)


def _painted(polygons: list[Points], greys: list[int]) -> NDArray[Any]:
    """The background and each polygon take a grey of their own. Later polygons cover earlier ones."""
    background, *fills = reversed(greys)
    canvas = np.full((SIDE * OVERSAMPLING, SIDE * OVERSAMPLING), background, np.uint8)
    for polygon, fill in zip(polygons, fills, strict=False):
        on_canvas = (polygon + 0.5) * OVERSAMPLING - 0.5
        fixed_point = np.rint(on_canvas * 2**FRACTION_BITS).astype(np.int32)
        cv2.fillConvexPoly(canvas, fixed_point, (fill,), shift=FRACTION_BITS)
    return cv2.resize(canvas, (SIDE, SIDE), interpolation=cv2.INTER_AREA)


def _random_shading(rng: np.random.Generator) -> NDArray[Any]:
    strength = rng.uniform(0, MAX_SHADING)
    coarse = rng.normal(0, strength, (4, 4))
    return cv2.resize(coarse, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _visible_edges(polygons: list[Points]) -> NDArray[np.float32]:
    edges = []
    for layer, polygon in enumerate(polygons):
        covers = polygons[layer + 1 :]
        for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
            edges += _visible_parts(start, end, covers)
    return np.array(edges, np.float32).reshape(-1, 2, 2)


def _visible_parts(start: Points, end: Points, covers: list[Points]) -> list[NDArray[np.floating]]:
    points = np.linspace(start, end, int(np.linalg.norm(end - start) / EDGE_STEP) + 2)
    is_visible = np.ones(len(points), bool)
    for cover in covers:
        is_visible &= _is_outside(points, cover)
    changes = np.flatnonzero(np.diff(is_visible, prepend=False, append=False))
    runs = changes.reshape(-1, 2)
    return [points[[first, stop - 1]] for first, stop in runs if (stop - first) * EDGE_STEP >= MIN_LENGTH]


def _is_outside(points: NDArray[np.floating], polygon: Points) -> NDArray[np.bool_]:
    """A point is outside a convex polygon if, for any side, cross(side, point - corner) < 0."""
    sides = np.roll(polygon, -1, axis=0) - polygon
    offsets = points[:, None] - polygon
    is_beyond_side = sides[:, 0] * offsets[..., 1] < sides[:, 1] * offsets[..., 0]
    return np.asarray(is_beyond_side.any(axis=1))
