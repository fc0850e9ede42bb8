"""From the network's two maps to segments."""

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from sold2_ros.lines.segments import Segments
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.stages.anchoring import anchor_on_junctions
from sold2_ros.lines.stages.endpoints import refine_endpoints
from sold2_ros.lines.stages.junctions import find_junctions
from sold2_ros.lines.stages.pairs import pair_junctions
from sold2_ros.lines.stages.refinement import refine_heatmap
from sold2_ros.lines.stages.ridges import trace_ridges
from sold2_ros.lines.stages.suppression import not_covered, passes_no_junction
from sold2_ros.lines.stages.verification import plausible, verify


def segments_from_maps(
    junction_map: ArrayLike | Tensor, heatmap: ArrayLike | Tensor, settings: Settings | None = None
) -> Segments:
    """Segments, in the maps' pixels, from two (H, W) probability maps. CUDA tensors are processed on their GPU."""
    junction_map, heatmap = _probabilities("junction_map", junction_map), _probabilities("heatmap", heatmap)
    if junction_map.shape != heatmap.shape or junction_map.device != heatmap.device:
        first, second = (f"{tuple(each.shape)} on {each.device}" for each in (junction_map, heatmap))
        raise ValueError(f"junction_map is {first} but heatmap is {second}")
    return run_stages(junction_map, heatmap, settings or Settings())


@torch.inference_mode()
def run_stages(junction_map: Tensor, heatmap: Tensor, settings: Settings) -> Segments:
    """The method itself, on contiguous float32 maps."""
    refined = refine_heatmap(heatmap, settings.max_gain) if settings.refine_heatmap else heatmap
    find_lines = _lines_along_ridges if settings.candidates == "ridge" else _lines_between_junctions
    segments, scores = find_lines(junction_map, heatmap, refined, settings)
    if settings.refine_endpoints:
        segments = refine_endpoints(segments, heatmap)
    return _best_first(segments, scores, heatmap.shape)


def _lines_along_ridges(
    junction_map: Tensor, heatmap: Tensor, refined: Tensor, settings: Settings
) -> tuple[Tensor, Tensor]:
    candidates, strengths = trace_ridges(heatmap, settings)
    candidates = anchor_on_junctions(candidates, junction_map, settings.anchor_radius)
    if settings.suppress_candidates:
        candidates = candidates[not_covered(candidates, strengths, settings.suppression_distance)]
    return verify(candidates, heatmap, refined, settings)


def _lines_between_junctions(
    junction_map: Tensor, heatmap: Tensor, refined: Tensor, settings: Settings
) -> tuple[Tensor, Tensor]:
    junctions = find_junctions(junction_map, settings)
    # The paper suppresses first. The two steps commute, and verification leaves far fewer pairs to test.
    segments, scores = verify(plausible(pair_junctions(junctions), refined, settings), heatmap, refined, settings)
    if settings.suppress_candidates:
        clear = passes_no_junction(segments, junctions, settings.suppression_distance)
        segments, scores = segments[clear], scores[clear]
    return segments, scores


def _best_first(segments: Tensor, scores: Tensor, shape: torch.Size) -> Segments:
    scores, order = scores.sort(descending=True, stable=True)
    endpoints = segments[order].reshape(-1, 2, 2).cpu().numpy()
    return Segments(endpoints.clip(0, np.array([shape[1] - 1, shape[0] - 1], np.float32)), scores.cpu().numpy())


def _probabilities(name: str, values: ArrayLike | Tensor) -> Tensor:
    if not isinstance(values, Tensor):
        values = torch.from_numpy(np.require(values, np.float32, ["C", "W"]))
    if values.ndim != 2 or values.numel() == 0:
        raise ValueError(f"{name} must have the shape (H, W), not {tuple(values.shape)}")
    values = values.detach().float().contiguous()
    lowest, highest = (float(each) for each in values.aminmax())
    if not (lowest >= 0 and highest <= 1):
        raise ValueError(f"{name} must hold probabilities from 0 to 1, not values from {lowest:g} to {highest:g}")
    return values
