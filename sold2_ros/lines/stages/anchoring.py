"""Slides the ends of ridge candidates onto junctions, which mark them more steadily than a fading ridge does."""

import math

from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, scalar
from sold2_ros.lines.stages.crest import at, extent, load, store
from sold2_ros.lines.stages.rounding import ceil, floor

INERTIA = 1e-6  # The weight of staying put, which decides where the junction map is empty.


def anchor_on_junctions(candidates: Tensor, junction_map: Tensor, radius: int) -> None:
    _anchor[len(candidates)](candidates, junction_map, radius)


@kernel
def _anchor(index: int, segments: Array, junction_map: Array, radius: int) -> None:
    steep, u1, v1, u2, v2 = load(segments, index)
    if u1 == u2:
        return
    slope = (v2 - v1) / (u2 - u1)
    reach = min(radius / math.sqrt(1 + slope * slope), abs(u2 - u1) / 2)
    first = _pull(junction_map, steep, u1, v1, slope, reach)
    last = _pull(junction_map, steep, u2, v2, slope, reach)
    store(segments, index, steep, u1 + first, v1 + slope * first, u2 + last, v2 + slope * last)


@scalar
def _pull(junction_map: Array, steep: bool, u: float, v: float, slope: float, reach: float) -> float:
    """How far along u the centroid of the squared junction probability lies from the end at (u, v)."""
    total, moment = INERTIA, 0.0
    for step in range(max(ceil(u - reach), 0), min(floor(u + reach) + 1, extent(junction_map, steep)[0])):
        across = v + slope * (step - u)
        below = floor(across)
        lower, upper = at(junction_map, steep, step, below), at(junction_map, steep, step, below + 1)
        weight = (lower + (upper - lower) * (across - below)) ** 2
        total += weight
        moment += weight * (step - u)
    return moment / total
