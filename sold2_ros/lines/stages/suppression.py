"""Candidate suppression, so that each stretch of a line is reported once."""

import math

import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, scalar

Ray = tuple[float, float, float, float]  # A segment as x, y, dx, dy.

# A suppressed candidate should suppress nothing. Each round corrects the last; an odd number leaves no duplicates.
ROUNDS = 3
MAX_SLOPE = 0.3  # Of one candidate against another; at a wider angle they cross.


def passes_no_junction(candidates: Tensor, junctions: Tensor, distance: float) -> Tensor:
    """Which junction pairs have no third junction within `distance` between their ends."""
    clear = torch.ones(len(candidates), dtype=torch.uint8, device=candidates.device)
    _find_third_junction[len(candidates)](candidates, junctions, distance, clear)
    return clear.bool()


def not_covered(candidates: Tensor, strengths: Tensor, distance: float) -> Tensor:
    """Which candidates have no stronger one running their way within `distance` of their midpoint."""
    middles = (candidates[:, :2] + candidates[:, 2:]) / 2
    middle_y, order = middles[:, 1].sort(stable=True)  # Each candidate need only meet the midpoints in its own rows.
    top, bottom = candidates[:, 1::2].aminmax(dim=1)
    spans = torch.searchsorted(middle_y, torch.stack([top - distance, bottom + distance], dim=1))
    middles = middles[order]
    active = torch.ones(len(candidates), dtype=torch.uint8, device=candidates.device)
    for _ in range(ROUNDS):
        survives = torch.ones_like(active)
        _cover_weaker[len(candidates)](candidates, strengths, middles, order, spans, distance, active, survives)
        active = survives
    return active.bool()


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


@kernel
def _find_third_junction(index: int, candidates: Array, junctions: Array, distance: float, clear: Array) -> None:
    ray, count = _ray(candidates, index), 0
    for junction in range(len(junctions)):
        count += _lies_on(ray, junctions[junction, 0], junctions[junction, 1], distance)
    clear[index] = count <= 2  # Its own ends.


@kernel
def _cover_weaker(
    own: int,
    candidates: Array,
    strengths: Array,
    middles: Array,
    order: Array,
    spans: Array,
    distance: float,
    active: Array,
    survives: Array,
) -> None:
    if not active[own]:
        return
    ray = _ray(candidates, own)
    for position in range(spans[own, 0], spans[own, 1]):
        if _lies_on(ray, middles[position, 0], middles[position, 1], distance):
            other = order[position]
            _, _, dx, dy = _ray(candidates, other)
            along, across = _relative(ray, ray[0] + dx, ray[1] + dy)
            weaker = strengths[other] < strengths[own] or (strengths[other] == strengths[own] and other > own)
            if weaker and abs(across) <= MAX_SLOPE * abs(along):
                survives[other] = 0
