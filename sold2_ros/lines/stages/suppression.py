"""Candidate suppression, so that each stretch of a line is reported once."""

import math

import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, scalar

# A suppressed candidate should suppress nothing. Each round corrects the last; an odd number leaves no duplicates.
ROUNDS = 3


def passes_no_junction(candidates: Tensor, junctions: Tensor, distance: float) -> Tensor:
    """Which junction pairs have no third junction within `distance` between their ends."""
    clear = torch.ones(len(candidates), dtype=torch.uint8, device=candidates.device)
    _find_third_junction[len(candidates)](candidates, junctions, distance, clear)
    return clear.bool()


def not_covered(candidates: Tensor, strengths: Tensor, distance: float) -> Tensor:
    """Which candidates have no stronger one running within `distance` of half their length."""
    # Whatever covers half of a candidate passes its midpoint, so each need only meet the midpoints in its own rows.
    middle_y, order = ((candidates[:, 1] + candidates[:, 3]) / 2).sort(stable=True)
    first = torch.searchsorted(middle_y, candidates[:, 1::2].amin(1) - distance)
    last = torch.searchsorted(middle_y, candidates[:, 1::2].amax(1) + distance, right=True)
    active = torch.ones(len(candidates), dtype=torch.uint8, device=candidates.device)
    for _ in range(ROUNDS):
        survives = torch.ones_like(active)
        _cover_weaker[len(candidates)](candidates, strengths, order, first, last, distance, active, survives)
        active = survives
    return active.bool()


@scalar
def _relative(segments: Array, index: int, x: float, y: float) -> tuple[float, float]:
    """A point's distance along a segment and across it, both times the segment's length."""
    dx, dy = segments[index, 2] - segments[index, 0], segments[index, 3] - segments[index, 1]
    x, y = x - segments[index, 0], y - segments[index, 1]
    return x * dx + y * dy, x * dy - y * dx


@scalar
def _squared_length(segments: Array, index: int) -> float:
    return _relative(segments, index, segments[index, 2], segments[index, 3])[0]


@kernel
def _find_third_junction(index: int, candidates: Array, junctions: Array, distance: float, clear: Array) -> None:
    end = _squared_length(candidates, index)
    tolerance = distance * math.sqrt(end)
    on_it = 0
    for junction in range(len(junctions)):
        along, across = _relative(candidates, index, junctions[junction, 0], junctions[junction, 1])
        on_it += (along >= 0) & (along <= end) & (abs(across) <= tolerance)
    clear[index] = on_it <= 2  # Its own ends.


@kernel
def _cover_weaker(
    own: int,
    candidates: Array,
    strengths: Array,
    order: Array,
    first: Array,
    last: Array,
    distance: float,
    active: Array,
    survives: Array,
) -> None:
    if not active[own]:
        return
    end = _squared_length(candidates, own)
    tolerance = distance * math.sqrt(end)
    for position in range(first[own], last[own]):
        other = order[position]
        along1, across1 = _relative(candidates, own, candidates[other, 0], candidates[other, 1])
        along2, across2 = _relative(candidates, own, candidates[other, 2], candidates[other, 3])
        along, across = (along1 + along2) / 2, (across1 + across2) / 2
        if abs(across) > tolerance or not 0 <= along <= end:
            continue
        near1 = 0 <= (along + along1) / 2 <= end and abs(across + across1) / 2 <= tolerance
        near2 = 0 <= (along + along2) / 2 <= end and abs(across + across2) / 2 <= tolerance
        aligned = abs(across2 - across1) <= 0.3 * abs(along2 - along1)
        weaker = strengths[other] < strengths[own] or (strengths[other] == strengths[own] and other > own)
        if (near1 or near2) and aligned and weaker:
            survives[other] = 0
