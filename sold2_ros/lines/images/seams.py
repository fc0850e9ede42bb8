"""Joins the parts of an edge that crosses from one view into another.

Here a segment is an arc on the unit sphere, between the rays through its ends. A straight edge and the camera's
centre lie in one plane, so all the parts of an edge are arcs of one great circle. For unit rays a, b and r:

    the length of the arc from a to b          acos(a · b)
    the sine of r's angle off the arc's plane  |(a x b) · r| / |a x b|
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import Vector, cross, dot, unit
from sold2_ros.kernels import cpu_function, scalar

Rays = NDArray[np.float64]  # (N, 2, 3): the ends of N arcs.

SEVERAL_VIEWS = -1  # The view of an arc that has absorbed another. It may absorb more from any view.
SCREENING_TOLERANCES = 4  # A short arc's own plane is less certain than that of the joined arc.


class Arc(NamedTuple):
    start: Vector
    end: Vector


@cpu_function
def join_across_views(
    rays: Rays, scores: NDArray[np.float32], views: NDArray[np.int64], tolerance: float
) -> tuple[Rays, NDArray[np.float32], NDArray[np.bool_]]:
    """Arcs of different `views` become one if they overlap and lie within `tolerance` radians of one plane.

    The longest arcs must come first, because their planes are the most certain. Returns every arc's new rays and
    score, and whether it is kept: one that another absorbed is not. An arc that grows keeps its direction.
    """
    rays, scores, views = rays.copy(), scores.copy(), views.copy()
    is_kept = np.ones(len(rays), np.bool_)
    for own in range(len(rays)):
        while is_kept[own]:  # Once it has grown, an arc may reach others that it did not.
            has_grown = _absorb_one(own, rays, scores, views, is_kept, tolerance)
            if not has_grown:
                break
    return rays, scores, is_kept


def warm_up_joining() -> None:
    join_across_views(np.empty((0, 2, 3)), np.empty(0, np.float32), np.empty(0, np.int64), 0.0)


@scalar
def _absorb_one(
    own: int,
    rays: Rays,
    scores: NDArray[np.float32],
    views: NDArray[np.int64],
    is_kept: NDArray[np.bool_],
    tolerance: float,
) -> bool:
    """Joins to one arc the first later one that continues it. Returns whether there was one."""
    own_arc = _load(rays, own)
    own_normal = _normal(own_arc)
    for other in range(own + 1, len(rays)):
        other_arc = _load(rays, other)
        nearer_end = min(_off_plane(own_normal, other_arc.start), _off_plane(own_normal, other_arc.end))
        is_near = nearer_end < SCREENING_TOLERANCES * tolerance
        if not is_near or not is_kept[other] or views[other] == views[own]:
            continue

        ends = own_arc.start, own_arc.end, other_arc.start, other_arc.end
        joined = _longest_arc(ends)
        if not _are_in_plane(ends, _normal(joined), tolerance):
            continue
        summed_length = _length(own_arc) + _length(other_arc)
        do_overlap = _length(joined) < summed_length
        if do_overlap:
            _store(rays, own, _directed_like(own_normal, joined))
            scores[own] += (scores[other] - scores[own]) * _length(other_arc) / summed_length  # The mean by length.
            views[own] = SEVERAL_VIEWS
            is_kept[other] = False
            return True
    return False


@scalar
def _longest_arc(ends: tuple[Vector, ...]) -> Arc:
    longest = Arc(ends[0], ends[1])
    for first in range(len(ends)):
        for second in range(first + 1, len(ends)):
            if dot(ends[first], ends[second]) < dot(longest.start, longest.end):
                longest = Arc(ends[first], ends[second])
    return longest


@scalar
def _directed_like(normal: Vector, arc: Arc) -> Arc:
    """The arc, running the same way round as the one that has this normal."""
    return arc if dot(_normal(arc), normal) > 0 else Arc(arc.end, arc.start)


@scalar
def _are_in_plane(ends: tuple[Vector, ...], normal: Vector, tolerance: float) -> bool:
    furthest = 0.0
    for end in ends:
        furthest = max(furthest, _off_plane(normal, end))
    return furthest <= tolerance


@scalar
def _length(arc: Arc) -> float:
    return math.acos(min(dot(arc.start, arc.end), 1.0))


@scalar
def _normal(arc: Arc) -> Vector:
    """The unit normal of the arc's plane."""
    return unit(cross(arc.start, arc.end))


@scalar
def _off_plane(normal: Vector, ray: Vector) -> float:
    return abs(dot(normal, ray))


@scalar
def _load(rays: Rays, index: int) -> Arc:
    start = rays[index, 0, 0], rays[index, 0, 1], rays[index, 0, 2]
    end = rays[index, 1, 0], rays[index, 1, 1], rays[index, 1, 2]
    return Arc(start, end)


@scalar
def _store(rays: Rays, index: int, arc: Arc) -> None:
    for axis in range(3):
        rays[index, 0, axis] = arc.start[axis]
        rays[index, 1, axis] = arc.end[axis]
