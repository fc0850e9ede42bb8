"""Candidate suppression, so that each stretch of a line is reported once."""

import math

import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, f32, kernel, scalar

Ray = tuple[float, float, float, float]  # A segment as x, y, dx, dy.

# A suppressed candidate should suppress nothing. Each round corrects the last; an odd number leaves no duplicates.
ROUNDS = 3
MAX_SLOPE = 0.3  # Of one candidate against another; at a wider angle they cross.


def passes_no_junction(candidates: Tensor, junctions: Tensor, distance: float) -> Tensor:
    """Which junction pairs have no third junction within `distance` between their ends."""
    clear = torch.empty_like(candidates[:, 0], dtype=torch.bool)
    _find_third_junction[len(candidates)](candidates, *junctions.T.contiguous(), distance, clear)
    return clear


def not_covered(candidates: Tensor, strengths: Tensor, is_live: Tensor, distance: float) -> Tensor:
    """Which live candidates have no stronger one running their way within `distance` of their midpoint."""
    x1, y1, x2, y2 = candidates.unbind(1)
    middle_y, order = torch.lerp(y1, y2, 0.5).sort(stable=True)  # Each candidate need only meet those in its rows.
    middle_x, active = torch.lerp(x1, x2, 0.5).take(order), is_live
    for _ in range(ROUNDS):
        survives = is_live.clone()
        _cover_weaker[len(candidates)](candidates, strengths, middle_x, middle_y, order, distance, active, survives)
        active = survives
    return active


@scalar
def _ray(segments: Array, index: int) -> Ray:
    x, y = segments[index, 0], segments[index, 1]
    return x, y, segments[index, 2] - x, segments[index, 3] - y


@scalar
def _relative(ray: Ray, x: float, y: float) -> tuple[float, float]:
    """A point's distance along a ray and across it, both times the ray's length."""
    x, y, dx, dy = x - ray[0], y - ray[1], ray[2], ray[3]
    return x * dx + y * dy, x * dy - y * dx


@scalar
def _lies_on(ray: Ray, x: float, y: float, distance: float) -> bool:
    along, across = _relative(ray, x, y)
    squared_length = ray[2] * ray[2] + ray[3] * ray[3]
    return (along >= 0) & (along <= squared_length) & (abs(across) <= distance * math.sqrt(squared_length))


@scalar
def _first_at_least(ascending: Array, value: float) -> int:
    low, count = 0, len(ascending)
    while count > 1:
        low += (ascending[low + count // 2 - 1] < value) * (count // 2)
        count -= count // 2
    return low + (ascending[low] < value)


@kernel
def _find_third_junction(index: int, candidates: Array, xs: Array, ys: Array, distance: float, clear: Array) -> None:
    ray, count = _ray(candidates, index), 0
    for junction in range(len(xs)):
        count += _lies_on(ray, xs[junction], ys[junction], distance)
    clear[index] = count <= 2  # Its own ends.


@kernel
def _cover_weaker(
    own: int,
    candidates: Array,
    strengths: Array,
    middle_x: Array,
    middle_y: Array,
    order: Array,
    distance: float,
    active: Array,
    survives: Array,
) -> None:
    if not active[own]:
        return
    ray = _ray(candidates, own)
    x, y = ray[0] + ray[2] * f32(0.5), ray[1] + ray[3] * f32(0.5)
    half_width, half_height = abs(ray[2]) * f32(0.5) + distance, abs(ray[3]) * f32(0.5) + distance
    first, last = _first_at_least(middle_y, y - half_height), _first_at_least(middle_y, y + half_height)
    xs, ys, others = middle_x[first:last], middle_y[first:last], order[first:last]
    for position in range(len(xs)):
        if abs(xs[position] - x) <= half_width and _lies_on(ray, xs[position], ys[position], distance):
            other = others[position]
            _, _, dx, dy = _ray(candidates, other)
            along, across = _relative(ray, ray[0] + dx, ray[1] + dy)
            weaker = strengths[other] < strengths[own] or (strengths[other] == strengths[own] and other > own)
            if weaker and abs(across) <= MAX_SLOPE * abs(along):
                survives[other] = False
