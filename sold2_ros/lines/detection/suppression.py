"""Candidate suppression, so that each stretch of a line is reported once."""

import math
from typing import NamedTuple

from sold2_ros.kernels import (
    Array,
    Bool1d,
    Float1d,
    Float2d,
    Int1d,
    f32,
    first_at_least,
    lane_range,
    scalar,
    unsigned,
    warp_kernel,
    warp_sum,
)
from sold2_ros.kernels.arrays import copied, empty

MAX_SLOPE = f32(0.3)  # Of one candidate against another; at a wider angle they cross.
OWN_JUNCTIONS = 2  # A pair always passes its own ends.


class Candidate(NamedTuple):
    """From (x, y) to (x + dx, y + dy)."""

    x: float
    y: float
    dx: float
    dy: float


def passes_no_junction(candidates: Array, junctions: Array, distance: float) -> Array:
    """Which junction pairs have no third junction within `distance` between their ends."""
    xs, ys = copied(junctions.T)
    is_clear = empty(candidates, len(candidates), dtype="bool")
    _find_third_junction[len(candidates)](candidates, xs, ys, distance, is_clear)
    return is_clear


def not_covered(candidates: Array, strengths: Array, is_live: Array, distance: float) -> Array:
    """Which live candidates have no stronger one running their way within `distance` of their midpoint."""
    x1, y1, x2, y2 = candidates.T
    # With the midpoints sorted by y, a candidate need only look at those in its own rows.
    unsorted_y = (y1 + y2) * 0.5
    order = unsorted_y.argsort()
    middle_x, middle_y = ((x1 + x2) * 0.5).take(order), unsorted_y.take(order)

    def suppress(suppressors: Array, survives: Array) -> Array:
        """Clears `survives` for all that the suppressors cover. Returns which of them cover any."""
        covers_any = empty(candidates, len(candidates), dtype="bool")
        _cover_weaker[len(candidates)](
            candidates, strengths, middle_x, middle_y, order, distance, suppressors, survives, covers_any
        )
        return covers_any

    # A suppressed candidate should suppress nothing. So a trial pass finds those that nothing covers.
    is_uncovered = copied(is_live)
    covers_any = suppress(is_live, is_uncovered)
    # They suppress first, and then those that they spared do.
    survives = copied(is_live)
    suppress(covers_any & is_uncovered, survives)
    suppress(covers_any & survives & ~is_uncovered, survives)
    return survives


@scalar
def _load(candidates: Array, index: int) -> Candidate:
    x, y = candidates[index, 0], candidates[index, 1]
    return Candidate(x, y, candidates[index, 2] - x, candidates[index, 3] - y)


@scalar
def _along_and_across(candidate: Candidate, x: float, y: float) -> tuple[float, float]:
    """A point's distance along a candidate and across it, both times the candidate's length."""
    offset_x, offset_y = x - candidate.x, y - candidate.y
    along = offset_x * candidate.dx + offset_y * candidate.dy
    across = offset_x * candidate.dy - offset_y * candidate.dx
    return along, across


@scalar
def _lies_on(candidate: Candidate, x: float, y: float, distance: float) -> bool:
    along, across = _along_and_across(candidate, x, y)
    squared_length = candidate.dx * candidate.dx + candidate.dy * candidate.dy
    # With `and`, the loop over junctions would not vectorise.
    is_between_ends = (along >= f32(0)) & (along <= squared_length)
    return is_between_ends & (abs(across) <= distance * math.sqrt(squared_length))


@scalar
def _are_parallel(own: Candidate, other: Candidate) -> bool:
    along, across = _along_and_across(own, own.x + other.dx, own.y + other.dy)
    return abs(across) <= MAX_SLOPE * abs(along)


@scalar
def _is_weaker(strengths: Array, other: int, own: int) -> bool:
    """Of two that are equally strong, the later one is the weaker."""
    return bool(strengths[other] < strengths[own] or (strengths[other] == strengths[own] and other > own))


@warp_kernel
def _find_third_junction(
    index: int, candidates: Float2d, xs: Float1d, ys: Float1d, distance: float, is_clear: Bool1d
) -> None:
    candidate = _load(candidates, index)
    passed = 0
    for junction in lane_range(len(xs)):
        passed += _lies_on(candidate, xs[junction], ys[junction], distance)
    is_clear[index] = warp_sum(passed) <= OWN_JUNCTIONS


@warp_kernel
def _cover_weaker(
    own: int,
    candidates: Float2d,
    strengths: Float1d,
    middle_x: Float1d,
    middle_y: Float1d,
    order: Int1d,
    distance: float,
    suppressors: Bool1d,
    survives: Bool1d,
    covers_any: Bool1d,
) -> None:
    """`middle_x` and `middle_y` are sorted by y, and `order` has the candidate of each."""
    if not suppressors[own]:
        covers_any[own] = False
        return
    candidate = _load(candidates, own)
    # A covered midpoint lies in this box round the candidate.
    centre_x = candidate.x + candidate.dx * f32(0.5)
    centre_y = candidate.y + candidate.dy * f32(0.5)
    half_width = abs(candidate.dx) * f32(0.5) + distance
    half_height = abs(candidate.dy) * f32(0.5) + distance
    start = first_at_least(middle_y, centre_y - half_height)
    stop = first_at_least(middle_y, centre_y + half_height)
    covered = 0
    for step in lane_range(stop - start):
        rank = unsigned(start + step)
        is_in_box = abs(middle_x[rank] - centre_x) <= half_width
        if is_in_box and _lies_on(candidate, middle_x[rank], middle_y[rank], distance):
            other = order[rank]
            if _is_weaker(strengths, other, own) and _are_parallel(candidate, _load(candidates, other)):
                survives[other] = False
                covered += 1
    covers_any[own] = warp_sum(covered) > 0
