"""Endpoint refinement: move both ends onto the line that best fits the heatmap's crest between them."""

from sold2_ros.kernels import Array, Float1d, Float2d, ceil, f32, floor, lane_range, warp_kernel
from sold2_ros.lines.detection.crest import crest_near, load, store
from sold2_ros.lines.detection.line_fit import EMPTY_FIT, merged_over_warp, solved, with_point, with_slope
from sold2_ros.lines.detection.verification import REJECTED

END_MARGIN = f32(1.5)  # Other lines bend the crest at a junction.
STIFFNESS = f32(1)
INERTIA = f32(1e-3)
MAX_SHIFT = f32(1.5)


def refine_endpoints(segments: Array, scores: Array, heatmap: Array) -> None:
    _refit[len(segments)](segments, scores, heatmap)


@warp_kernel
def _refit(index: int, segments: Float2d, scores: Float1d, heatmap: Float2d) -> None:
    if not scores[index] > REJECTED:
        return
    steep, u1, v1, u2, v2 = load(segments, index)
    old_slope = (v2 - v1) / (u2 - u1)
    middle = f32(0.5) * (u1 + u2)
    start, stop = ceil(min(u1, u2) + END_MARGIN), floor(max(u1, u2) - END_MARGIN) + 1
    # The fit is of the crest's offset from the segment, so with no evidence the segment stays.
    fit = EMPTY_FIT
    for step in lane_range(stop - start):
        u = start + step
        expected = v1 + old_slope * (f32(u) - u1)
        v, height = crest_near(heatmap, steep, u, expected)
        fit = with_point(fit, f32(u) - middle, v - expected, height * height)
    fit = merged_over_warp(fit)
    fit = with_slope(fit, f32(0), STIFFNESS)
    fit = with_point(fit, f32(0), f32(0), INERTIA)
    intercept, slope = solved(fit)
    # An offset along v is partly along the line; keep only the part across it.
    across = f32(1) / (f32(1) + old_slope * old_slope)
    first = min(max(intercept + slope * (u1 - middle), -MAX_SHIFT), MAX_SHIFT) * across
    last = min(max(intercept + slope * (u2 - middle), -MAX_SHIFT), MAX_SHIFT) * across
    store(segments, index, steep, u1 - old_slope * first, v1 + first, u2 - old_slope * last, v2 + last)
