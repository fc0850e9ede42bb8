"""From the network's two maps to segments."""

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sold2_ros.kernels import Array, cpu_function
from sold2_ros.kernels.arrays import for_kernels, joined, on_host, zeros
from sold2_ros.lines.detection.anchoring import anchor_on_junctions
from sold2_ros.lines.detection.endpoints import refine_endpoints
from sold2_ros.lines.detection.junctions import find_junctions
from sold2_ros.lines.detection.pairs import plausible_pairs
from sold2_ros.lines.detection.refinement import refine_heatmap
from sold2_ros.lines.detection.ridges import trace_ridges
from sold2_ros.lines.detection.suppression import not_covered, passes_no_junction
from sold2_ros.lines.detection.verification import REJECTED, verify
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.selection import best_supported
from sold2_ros.lines.settings import Settings
from sold2_ros.runtime.forks import fork_safe

MIN_RIDGE_PIXELS = 4  # A weaker candidate is a speck, and is not worth the later stages' time.
SCORE_COLUMN = 4  # Of a table of scored candidates, after x1, y1, x2 and y2.


@fork_safe
def segments_from_maps(
    junction_map: ArrayLike | Tensor, heatmap: ArrayLike | Tensor, settings: Settings | None = None
) -> Segments:
    """Segments, in the maps' pixels, from two (H, W) probability maps. CUDA tensors are processed on their GPU."""
    junction_map = _probabilities("junction_map", junction_map)
    heatmap = _probabilities("heatmap", heatmap)
    if junction_map.shape != heatmap.shape or junction_map.device != heatmap.device:
        raise ValueError(f"junction_map is {_described(junction_map)} but heatmap is {_described(heatmap)}")
    settings = Settings() if settings is None else settings
    return best_supported(run_stages(junction_map, heatmap, settings), settings.max_segments)


def run_stages(junction_map: Array, heatmap: Array, settings: Settings) -> Segments:
    table = scored_candidates(for_kernels(junction_map), for_kernels(heatmap), settings)
    return best_first(on_host(table), heatmap.shape)


def scored_candidates(junction_map: Array, heatmap: Array, settings: Settings, capacity: int | None = None) -> Array:
    """The method itself, on contiguous float32 maps: rows of x1, y1, x2, y2 and a score, which may be REJECTED.

    With tensors and a `capacity` for each pass of ridge seeds, every list has a fixed length and the host waits for
    nothing. If that is too few, the scores are NaN.
    """
    refined = refine_heatmap(heatmap, settings.max_gain) if settings.refine_heatmap else heatmap
    if settings.candidates == "ridge":
        candidates, scores = _lines_along_ridges(junction_map, heatmap, refined, settings, capacity)
    else:
        candidates, scores = _lines_between_junctions(junction_map, heatmap, refined, settings)
    if settings.refine_endpoints:
        refine_endpoints(candidates, scores, heatmap)
    return joined([candidates, scores[:, None]], axis=1)


def _lines_along_ridges(
    junction_map: Array, heatmap: Array, refined: Array, settings: Settings, capacity: int | None
) -> tuple[Array, Array]:
    candidates, strengths = trace_ridges(heatmap, settings, capacity)
    is_live = strengths > MIN_RIDGE_PIXELS * settings.ridge_threshold
    if settings.suppress_candidates:
        is_live = not_covered(candidates, strengths, is_live, settings.suppression_distance)
    anchor_on_junctions(candidates, is_live, junction_map, heatmap, settings.anchor_radius)
    scores = verify(candidates, is_live, heatmap, refined, settings)
    if capacity is not None:
        # A pass whose last slot is taken may have had more seeds.
        last_slots = strengths[capacity - 1 :: capacity]
        scores.masked_fill_(last_slots.any(), torch.nan)
    return candidates, scores


def _lines_between_junctions(
    junction_map: Array, heatmap: Array, refined: Array, settings: Settings
) -> tuple[Array, Array]:
    junctions = find_junctions(junction_map, settings)
    candidates = plausible_pairs(junctions, refined, settings)
    if settings.suppress_candidates:
        is_live = passes_no_junction(candidates, junctions, settings.suppression_distance)
    else:
        is_live = ~zeros(candidates, len(candidates), dtype="bool")
    return candidates, verify(candidates, is_live, heatmap, refined, settings)


def best_first(table: NDArray[np.float32], shape: tuple[int, ...]) -> Segments:
    """The candidates that were not rejected, by score, with their ends inside an image of this shape."""
    return Segments(*_best_first(table, *shape))


@cpu_function
def _best_first(table: NDArray[np.float32], height: int, width: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    kept = np.flatnonzero(table[:, SCORE_COLUMN] != REJECTED)
    order = kept[np.argsort(-table[kept, SCORE_COLUMN], kind="mergesort")]
    endpoints = np.empty((len(order), 2, 2), np.float32)
    scores = np.empty(len(order), np.float32)
    for rank, row in enumerate(order):
        scores[rank] = table[row, SCORE_COLUMN]
        for end in range(2):
            endpoints[rank, end, 0] = min(max(table[row, 2 * end], 0), width - 1)
            endpoints[rank, end, 1] = min(max(table[row, 2 * end + 1], 0), height - 1)
    return endpoints, scores


def _described(values: Tensor) -> str:
    return f"{tuple(values.shape)} on {values.device}"


def _probabilities(name: str, values: ArrayLike | Tensor) -> Tensor:
    if not isinstance(values, Tensor):
        values = torch.from_numpy(np.require(values, np.float32, ["C", "W"]))
    if values.ndim != 2 or values.numel() == 0:
        raise ValueError(f"{name} must have the shape (H, W), not {tuple(values.shape)}")
    values = values.detach().float().contiguous()
    lowest, highest = map(float, values.aminmax())
    if not (lowest >= 0 and highest <= 1):
        raise ValueError(f"{name} must hold probabilities from 0 to 1, not values from {lowest:g} to {highest:g}")
    return values
