"""Endpoint refinement: move both ends onto the line that best fits the heatmap's crest between them."""

from torch import Tensor

from sold2_ros.lines.backends import Array, kernel
from sold2_ros.lines.stages.crest import crest_near, fit_with_slope, load, solved, store, with_point
from sold2_ros.lines.stages.rounding import ceil, floor
from sold2_ros.lines.stages.verification import REJECTED

END_MARGIN = 1.5  # Other lines bend the crest at a junction.
STIFFNESS = 1.0
MAX_SHIFT = 1.5


def refine_endpoints(segments: Tensor, scores: Tensor, heatmap: Tensor) -> None:
    _refit[len(segments)](segments, scores, heatmap)


@kernel
def _refit(index: int, segments: Array, scores: Array, heatmap: Array) -> None:
    if not scores[index] > REJECTED:
        return
    steep, u1, v1, u2, v2 = load(segments, index)
    old_slope = (v2 - v1) / (u2 - u1)
    # The fit is of the crest's offset from the segment, so with no evidence the segment stays.
    fit = with_point(fit_with_slope(0.0, STIFFNESS), (u2 - u1) / 2, 0.0, 1e-3)
    for u in range(ceil(min(u1, u2) + END_MARGIN), floor(max(u1, u2) - END_MARGIN) + 1):
        expected = v1 + old_slope * (u - u1)
        v, height = crest_near(heatmap, steep, u, expected)
        fit = with_point(fit, u - u1, v - expected, height * height)
    intercept, slope = solved(fit)
    # An offset along v is partly along the line; keep only the part across it.
    across = 1 / (1 + old_slope * old_slope)
    first = min(max(intercept, -MAX_SHIFT), MAX_SHIFT) * across
    last = min(max(intercept + slope * (u2 - u1), -MAX_SHIFT), MAX_SHIFT) * across
    store(segments, index, steep, u1 - old_slope * first, v1 + first, u2 - old_slope * last, v2 + last)
