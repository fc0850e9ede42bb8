"""Endpoint refinement: move both ends onto the line that best fits the heatmap's crest between them."""

from torch import Tensor

from sold2_ros.lines.backends import Array, share, team_kernel, total
from sold2_ros.lines.stages.crest import crest_near, fit_with_slope, load, solved, store, with_point
from sold2_ros.lines.stages.rounding import ceil, floor
from sold2_ros.lines.stages.verification import REJECTED

END_MARGIN = 1.5  # Other lines bend the crest at a junction.
STIFFNESS = 1.0
MAX_SHIFT = 1.5


def refine_endpoints(segments: Tensor, scores: Tensor, heatmap: Tensor) -> None:
    _refit[len(segments)](segments, scores, heatmap)


@team_kernel
def _refit(index: int, segments: Array, scores: Array, heatmap: Array) -> None:
    if not scores[index] > REJECTED:
        return
    steep, u1, v1, u2, v2 = load(segments, index)
    old_slope = (v2 - v1) / (u2 - u1)
    # The fit is of the crest's offset from the segment, so with no evidence the segment stays.
    start, fit = ceil(min(u1, u2) + END_MARGIN), fit_with_slope(0.0, 0.0)
    for step in share(floor(max(u1, u2) - END_MARGIN) + 1 - start):
        expected = v1 + old_slope * (start + step - u1)
        v, height = crest_near(heatmap, steep, start + step, expected)
        fit = with_point(fit, start + step - u1, v - expected, height * height)
    fit = total(fit[0]), total(fit[1]), total(fit[2]), total(fit[3]) + STIFFNESS, total(fit[4])
    fit = with_point(fit, (u2 - u1) / 2, 0.0, 1e-3)
    intercept, slope = solved(fit)
    # An offset along v is partly along the line; keep only the part across it.
    across = 1 / (1 + old_slope * old_slope)
    first = min(max(intercept, -MAX_SHIFT), MAX_SHIFT) * across
    last = min(max(intercept + slope * (u2 - u1), -MAX_SHIFT), MAX_SHIFT) * across
    store(segments, index, steep, u1 - old_slope * first, v1 + first, u2 - old_slope * last, v2 + last)
