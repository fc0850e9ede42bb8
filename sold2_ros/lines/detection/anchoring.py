"""Slides the ends of ridge candidates onto junctions, which mark them more steadily than a fading ridge does."""

import math
from typing import NamedTuple

from torch import Tensor

from sold2_ros.kernels import Array, Bool1d, Float2d, ceil, f32, floor, lane_range, scalar, warp_kernel, warp_sum
from sold2_ros.lines.detection.crest import extent, load, pixel, store

INERTIA = f32(1e-6)  # The weight of staying put, which decides where the junction map is empty.
SETTLING_RADII = f32(1.5)  # How many anchor radii the second pull reaches.
MAX_SETTLING_SHARE = f32(0.35)  # Of the line's length. With more, specks would be drawn out into lines.
FALL_DISTANCE = f32(5)  # Pixels. The ridge's fall at a place is measured from this far inside it to this far beyond.
FALL_WEIGHT = f32(10)


class End(NamedTuple):
    steep: bool
    u: float
    v: float
    slope: float  # Its line's dv/du.


def anchor_on_junctions(
    candidates: Tensor, is_live: Tensor, junction_map: Tensor, heatmap: Tensor, radius: int
) -> None:
    _anchor[len(candidates)](candidates, is_live, junction_map, heatmap, radius)


@warp_kernel
def _anchor(
    index: int, segments: Float2d, is_live: Bool1d, junction_map: Float2d, heatmap: Float2d, radius: float
) -> None:
    """Each end is pulled twice. The first pull may leave it between two junctions, and the second chooses."""
    steep, u1, v1, u2, v2 = load(segments, index)
    if not is_live[index] or u1 == u2:
        return
    slope = (v2 - v1) / (u2 - u1)
    u_per_pixel = f32(1) / math.sqrt(f32(1) + slope * slope)

    reach = min(radius * u_per_pixel, abs(u2 - u1) * f32(0.5))
    first = _pulled(junction_map, End(steep, u1, v1, slope), reach)
    last = _pulled(junction_map, End(steep, u2, v2, slope), reach)

    reach = min(SETTLING_RADII * radius * u_per_pixel, MAX_SETTLING_SHARE * abs(last.u - first.u))
    fall_steps = floor(FALL_DISTANCE * u_per_pixel + f32(0.5))
    beyond_last = fall_steps if u2 > u1 else -fall_steps
    first = _settled(junction_map, heatmap, first, reach, -beyond_last)
    last = _settled(junction_map, heatmap, last, reach, beyond_last)
    store(segments, index, steep, first.u, first.v, last.u, last.v)


@scalar
def _pulled(junction_map: Array, end: End, reach: float) -> End:
    """To the centroid of the squared junction probability, within `reach` along u."""
    total_weight, moment = f32(0), f32(0)
    start, stop = _steps_within(junction_map, end, reach)
    for step in lane_range(stop - start):
        u = start + step
        probability = _on_line(junction_map, end, u)
        weight = probability * probability
        total_weight += weight
        moment += weight * (f32(u) - end.u)
    return _at_centroid(end, moment, total_weight)


@scalar
def _settled(junction_map: Array, heatmap: Array, end: End, reach: float, beyond: int) -> End:
    """The same, but near junctions count for more, and so do those where the ridge falls away in `beyond` steps."""
    total_weight, moment = f32(0), f32(0)
    start, stop = _steps_within(junction_map, end, reach)
    for step in lane_range(stop - start):
        u = start + step
        offset = f32(u) - end.u
        nearness = f32(1) - offset * offset / (reach * reach + INERTIA)
        probability = _on_line(junction_map, end, u) * nearness
        fall = _on_line(heatmap, end, u - beyond) - _on_line(heatmap, end, u + beyond)
        weight = probability * probability * (f32(1) + FALL_WEIGHT * max(fall, f32(0)))
        total_weight += weight
        moment += weight * offset
    return _at_centroid(end, moment, total_weight)


@scalar
def _steps_within(image: Array, end: End, reach: float) -> tuple[int, int]:
    length, _ = extent(image, end.steep)
    start = max(ceil(end.u - reach), 0)
    stop = min(floor(end.u + reach) + 1, length)
    return start, max(stop, start)


@scalar
def _on_line(image: Array, end: End, u: int) -> float:
    """The image where the end's line crosses a whole u. The border repeats beyond the image."""
    length, breadth = extent(image, end.steep)
    v = end.v + end.slope * (f32(u) - end.u)
    v = max(min(v, f32(breadth - 1)), f32(0))
    u = min(max(u, 0), length - 1)
    below = int(v)
    lower, upper = image[pixel(end.steep, u, below)], image[pixel(end.steep, u, min(below + 1, breadth - 1))]
    return lower + (upper - lower) * (v - f32(below))


@scalar
def _at_centroid(end: End, moment: float, total_weight: float) -> End:
    """The sums are each lane's own."""
    shift = warp_sum(moment) / (warp_sum(total_weight) + INERTIA)
    return End(end.steep, end.u + shift, end.v + end.slope * shift, end.slope)
