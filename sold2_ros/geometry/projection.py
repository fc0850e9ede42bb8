"""Compiled loops that take many pixels, rays or straight edges through a lens."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.lens import TINY, Lens, point_of, ray_of
from sold2_ros.geometry.vectors import Vector, dot, plus, scaled
from sold2_ros.kernels import cpu_function, scalar

Doubles = NDArray[np.float64]

BEND_PROBES = (0.2, 0.5, 0.8)  # Where along an edge its bend is measured. An S-curve has none in its middle.
MIN_ARC = 1e-9  # Radians. On an arc of no length, both ends would have a weight of 0.


class Optics(NamedTuple):
    """A camera, as compiled code can take it."""

    lens: Lens
    fx: float
    fy: float
    cx: float
    cy: float


class Edge(NamedTuple):
    """A straight edge: the unit rays through its ends, and the angle between them."""

    start: Vector
    end: Vector
    arc: float


@cpu_function
def rays_of(optics: Optics, pixels: Doubles) -> Doubles:
    """From (N, 2) to (N, 3)."""
    rays = np.empty((len(pixels), 3))
    for index in range(len(pixels)):
        rays[index] = _ray(optics, pixels[index, 0], pixels[index, 1])
    return rays


@cpu_function
def pixels_of(optics: Optics, rays: Doubles) -> Doubles:
    """From (N, 3) to (N, 2)."""
    pixels = np.empty((len(rays), 2))
    for index in range(len(rays)):
        pixels[index] = _pixel(optics, (rays[index, 0], rays[index, 1], rays[index, 2]))
    return pixels


@cpu_function
def bends_of(optics: Optics, ends: Doubles) -> Doubles:
    """How many pixels the image of each edge strays from the chord between its (2, 2) ends."""
    bends = np.zeros(len(ends))
    for index in range(len(ends)):
        edge = _edge(optics, ends, index)
        start_x, start_y = ends[index, 0, 0], ends[index, 0, 1]
        chord_x, chord_y = ends[index, 1, 0] - start_x, ends[index, 1, 1] - start_y
        length = max(math.sqrt(chord_x * chord_x + chord_y * chord_y), TINY)
        for share in BEND_PROBES:
            x, y = _pixel_along(optics, edge, share)
            off_chord = ((x - start_x) * chord_y - (y - start_y) * chord_x) / length
            if abs(off_chord) > bends[index]:  # Never true of NaN, which would be no count of pieces.
                bends[index] = abs(off_chord)
    return bends


@cpu_function
def pieces_of(optics: Optics, ends: Doubles, counts: NDArray[np.int64]) -> Doubles:
    """Each edge in turn, cut into its count of (2, 2) pieces. Those of one edge span equal angles."""
    pieces = np.empty((counts.sum(), 2, 2))
    first = 0
    for index in range(len(ends)):
        last = first + counts[index] - 1
        pieces[first, 0] = ends[index, 0, 0], ends[index, 0, 1]
        pieces[last, 1] = ends[index, 1, 0], ends[index, 1, 1]
        if last > first:
            edge = _edge(optics, ends, index)
            for cut in range(1, counts[index]):
                pixel = _pixel_along(optics, edge, cut / counts[index])
                pieces[first + cut - 1, 1] = pixel
                pieces[first + cut, 0] = pixel
        first = last + 1
    return pieces


@scalar
def _ray(optics: Optics, column: float, row: float) -> Vector:
    return ray_of(optics.lens, (column - optics.cx) / optics.fx, (row - optics.cy) / optics.fy)


@scalar
def _pixel(optics: Optics, ray: Vector) -> tuple[float, float]:
    x, y = point_of(optics.lens, ray)
    return x * optics.fx + optics.cx, y * optics.fy + optics.cy


@scalar
def _edge(optics: Optics, ends: Doubles, index: int) -> Edge:
    start = _ray(optics, ends[index, 0, 0], ends[index, 0, 1])
    end = _ray(optics, ends[index, 1, 0], ends[index, 1, 1])
    cosine = min(max(dot(start, end), -1.0), 1.0)
    return Edge(start, end, math.acos(cosine) + MIN_ARC)


@scalar
def _pixel_along(optics: Optics, edge: Edge, share: float) -> tuple[float, float]:
    """At that share of the edge's arc, by spherical interpolation."""
    from_start = scaled(edge.start, math.sin(edge.arc * (1 - share)))
    from_end = scaled(edge.end, math.sin(edge.arc * share))
    return _pixel(optics, plus(from_start, from_end))
