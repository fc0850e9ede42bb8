"""Slides the ends of ridge candidates onto junctions, which mark them more steadily than a fading ridge does."""

import math
from typing import NamedTuple

from sold2_ros.kernels import Array, Bool1d, Float2d, ceil, f32, floor, lane_range, scalar, warp_kernel, warp_sum
from sold2_ros.lines.detection.crest import extent, load, pixel, store

INERTIA = f32(1e-6)  # The weight of staying put, which decides where the junction map is empty.
SETTLING_RADII = f32(1.5)  # How many anchor radii the second step reaches.
MAX_SETTLING_SHARE = f32(0.35)  # Of the line's length. With more, specks would be drawn out into lines.
FALL_DISTANCE = f32(5)  # Pixels. The ridge's fall at a place is measured from this far inside it to this far beyond.
FALL_WEIGHT = f32(10)


class End(NamedTuple):
    steep: bool
    u: float
    v: float
    slope: float  # Its line's dv/du.


class Window(NamedTuple):
    """How a step of mean shift weighs the places along a line."""

    reach: float  # Along u, on each side of the end.
    taper: float  # The share of its weight that a place at the window's rim loses.
    outwards: int  # The steps along u over which the ridge's fall is measured. With 0, the ridge is left out.


def anchor_on_junctions(candidates: Array, is_live: Array, junction_map: Array, heatmap: Array, radius: int) -> None:
    _anchor[len(candidates)](candidates, is_live, junction_map, heatmap, radius)


@warp_kernel
def _anchor(
    index: int, segments: Float2d, is_live: Bool1d, junction_map: Float2d, heatmap: Float2d, radius: float
) -> None:
    """Two steps of mean shift. The first may leave an end between two junctions, and the second chooses."""
    steep, u1, v1, u2, v2 = load(segments, index)
    if not is_live[index] or u1 == u2:
        return
    slope = (v2 - v1) / (u2 - u1)
    u_per_pixel = f32(1) / math.sqrt(f32(1) + slope * slope)

    reach = min(radius * u_per_pixel, abs(u2 - u1) * f32(0.5))
    flat = Window(reach, f32(0), 0)
    first = _mean_shifted(junction_map, heatmap, End(steep, u1, v1, slope), flat)
    last = _mean_shifted(junction_map, heatmap, End(steep, u2, v2, slope), flat)

    reach = min(SETTLING_RADII * radius * u_per_pixel, MAX_SETTLING_SHARE * abs(last.u - first.u))
    fall_steps = floor(FALL_DISTANCE * u_per_pixel + f32(0.5))
    beyond_last = fall_steps if u2 > u1 else -fall_steps
    first = _mean_shifted(junction_map, heatmap, first, Window(reach, f32(1), -beyond_last))
    last = _mean_shifted(junction_map, heatmap, last, Window(reach, f32(1), beyond_last))
    store(segments, index, steep, first.u, first.v, last.u, last.v)


@scalar
def _mean_shifted(junction_map: Array, heatmap: Array, end: End, window: Window) -> End:
    """To the centroid of the squared junction probability. A junction counts for more if the ridge falls away there."""
    total_weight, moment = f32(0), f32(0)
    start, stop = _steps_within(junction_map, end, window.reach)
    falloff = window.taper / (window.reach * window.reach + INERTIA)
    for step in lane_range(stop - start):
        u = start + step
        offset = f32(u) - end.u
        probability = _on_line(junction_map, end, u) * (f32(1) - falloff * offset * offset)
        weight = probability * probability
        if window.outwards != 0:
            fall = _on_line(heatmap, end, u - window.outwards) - _on_line(heatmap, end, u + window.outwards)
            weight *= f32(1) + FALL_WEIGHT * max(fall, f32(0))
        total_weight += weight
        moment += weight * offset
    shift = warp_sum(moment) / (warp_sum(total_weight) + INERTIA)
    return End(end.steep, end.u + shift, end.v + end.slope * shift, end.slope)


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
