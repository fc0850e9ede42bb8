"""Candidates that follow the heatmap's ridges.

Seeds are where ridges cross evenly spaced rows and columns. No seed depends on another of its pass, so they
all walk at once. A sparse pass finds the long lines; denser ones seed only what is left, which keeps the work
in proportion to the length of the lines and not to its square.
"""

import math

import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, scalar, share, team_kernel
from sold2_ros.lines.backends.lists import places
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.stages.crest import Fit, at, crest_near, extent, fit_with_slope, pixel, solved, store, with_point
from sold2_ros.lines.stages.rounding import ceil, floor

SCANLINE_SPACINGS = (101, 29, 8)  # With no common factor, so that no regular pattern hides from them all.
MAX_SEED_SLOPE = 1.2  # A little over 1, so that a diagonal is seeded from rows and columns rather than from neither.
SEED_STIFFNESS = 3.0
MAX_DRIFT = 1.0  # Pixels off the fitted line.
MIN_SHARE_OF_MEAN = 0.5
MAX_MISSES = 2
NOWHERE = -1000.0
REFIT_STEPS = 4  # Once the fit has settled. Between refits the processor can overlap the steps.


def trace_ridges(heatmap: Tensor, settings: Settings, capacity: int = 0) -> tuple[Tensor, Tensor]:
    """The candidates and their strengths: the heatmap summed along each.

    A `capacity` makes each pass that long, with empty places at strength 0.
    """
    walked = torch.zeros_like(heatmap, dtype=torch.uint8)
    (height, width), passes = heatmap.shape, []
    for spacing in SCANLINE_SPACINGS:
        is_seed = heatmap.new_empty(ceil(height / spacing) * spacing, 2, ceil(width / spacing), dtype=torch.bool)
        _find_seeds[len(is_seed)](heatmap, walked, spacing, settings.seed_threshold, is_seed)
        seeds = places(is_seed, capacity)
        candidates, strengths = heatmap.new_empty(len(seeds), 4), heatmap.new_empty(len(seeds))
        _walk[len(seeds)](seeds, spacing, heatmap, settings.ridge_threshold, walked, candidates, strengths)
        passes.append((candidates, strengths))
    return torch.cat([each[0] for each in passes]), torch.cat([each[1] for each in passes])


@scalar
def _site(row: int, steep: bool, slot: int, slots: int, spacing: int) -> tuple[int, int]:
    """The (u, v) of a place on a scanline. Sites run down the image, so that a thread keeps to one part of it.

    A row of pixels has a site on each scanned column, and as many for steep lines: its part of a scanned row.
    """
    if steep:
        return row - row % spacing + spacing // 2, row % spacing * slots + slot
    return slot * spacing + spacing // 2, row


@team_kernel
def _find_seeds(row: int, heatmap: Array, walked: Array, spacing: int, threshold: float, is_seed: Array) -> None:
    slots = is_seed.shape[2]
    for steep in range(2):
        length, breadth = extent(heatmap, steep == 1)
        for slot in share(slots):
            u, v = _site(row, steep == 1, slot, slots, spacing)
            is_seed[row, steep, slot] = (
                u < length and v < breadth and _is_seed(heatmap, walked, steep == 1, u, v, threshold)
            )


@scalar
def _is_seed(heatmap: Array, walked: Array, steep: bool, u: int, v: int, threshold: float) -> bool:
    peak = heatmap[pixel(steep, u, v)]
    return bool(
        peak > threshold
        and at(heatmap, steep, u, v - 1) < peak >= at(heatmap, steep, u, v + 1)
        and walked[pixel(steep, u, v)] == 0
        and abs(_ridge_slope(heatmap, steep, u, v)) <= MAX_SEED_SLOPE
    )


@scalar
def _ridge_slope(heatmap: Array, steep: bool, u: int, v: int) -> float:
    """dv/du along the direction in which the heatmap curves least, from its Hessian."""
    uu, vv, uv = 0.0, 0.0, 0.0
    for du in range(-1, 2):
        for dv in range(-1, 2):
            value = at(heatmap, steep, u + du, v + dv)
            uu += value * (3 * du * du - 2) * (2 - dv * dv)
            vv += value * (3 * dv * dv - 2) * (2 - du * du)
            uv += value * du * dv
    return 2 * uv / (uu - vv + math.sqrt((uu - vv) ** 2 + 4 * uv * uv) + 1e-9) if uu > vv or uv else math.inf


@kernel
def _walk(
    index: int,
    seeds: Array,
    spacing: int,
    heatmap: Array,
    threshold: float,
    walked: Array,
    candidates: Array,
    strengths: Array,
) -> None:
    site, slots = seeds[index], ceil(heatmap.shape[1] / spacing)
    if site < 0:
        store(candidates, index, False, NOWHERE, NOWHERE, NOWHERE, NOWHERE)
        strengths[index] = 0
        return
    steep = site // slots % 2 == 1
    u, seed_v = _site(site // (2 * slots), steep, site % slots, slots, spacing)
    v, height = crest_near(heatmap, steep, u, float(seed_v))
    fit = fit_with_slope(_ridge_slope(heatmap, steep, u, seed_v), SEED_STIFFNESS)
    fit = with_point(fit, 0.0, v, height)
    fit, ahead = _follow(heatmap, steep, u, 1, fit, 1, threshold, walked)
    fit, behind = _follow(heatmap, steep, u, -1, fit, 1 + ahead, threshold, walked)
    v, slope = solved(fit)
    store(candidates, index, steep, float(u - behind), v - slope * behind, float(u + ahead), v + slope * ahead)
    strengths[index] = fit[0] * math.sqrt(1 + slope * slope)


@scalar
def _follow(
    heatmap: Array, steep: bool, seed_u: int, way: int, fit: Fit, points: int, threshold: float, walked: Array
) -> tuple[Fit, int]:
    """Walk one way from the seed until the ridge fades or bends. Returns the grown fit and how far it reached."""
    length, breadth = extent(heatmap, steep)
    reached, step = 0, 1
    intercept, slope = solved(fit)
    while step - reached <= MAX_MISSES:
        u = seed_u + way * step
        if step % REFIT_STEPS == 0 or points + step < 2 * REFIT_STEPS:
            intercept, slope = solved(fit)
        expected = intercept + slope * way * step
        if not (0 <= u < length and 0 <= expected <= breadth - 1):
            break
        v, height = crest_near(heatmap, steep, u, expected)
        strong = height > threshold and height * (points + reached) > MIN_SHARE_OF_MEAN * fit[0]
        if strong and abs(v - expected) <= MAX_DRIFT:
            fit, reached = with_point(fit, float(way * step), v, height), step
            walked[pixel(steep, u, min(max(floor(v), 0), breadth - 1))] = 1
            walked[pixel(steep, u, min(floor(v) + 1, breadth - 1))] = 1
        step += 1
    return fit, reached
