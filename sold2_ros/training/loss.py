"""The loss: match the labels, and give two views of one place the same maps."""

import torch
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.crops import Batch
from sold2_ros.training.twin_views import CROP

JUNCTION_SHARPENING, HEATMAP_SHARPENING = 1.2, 1.25
JUNCTION_PIVOT, HEATMAP_PIVOT = -1.5, -0.8  # The logits at which a junction and a line begin.
NOISE_BONUS = 0.8  # What the heatmap's logit gains in a noisy crop.
CLEAN_NOISE, FULL_NOISE = 3.0, 10.0  # Grey levels. The bonus grows from nothing to all of it between them.
BLANK_PENALTY = 0.5  # What it loses where there is nothing to find.
RIM = 4  # Pixels. A twin sees too little round its own rim to be a teacher there.


def map_loss(logits: Tensor, batch: Batch, consistency: Tensor | float) -> Tensor:
    """Cross-entropy against the labels and, for that share of it, against what the twin crop was given.

    Repeatable lines matter more than agreeing with a label that the network cannot predict.
    """
    logits = _without_bonus(logits, batch)
    twin_maps, is_seen_by_twin = _warped_from_twins(_sharpened_maps(logits.detach()), batch.to_twin)
    twin_share = consistency * is_seen_by_twin
    # Cross-entropy is linear in its target, so one call on a blend of the two targets gives both terms.
    blended_targets = torch.lerp(batch.targets, twin_maps, twin_share)
    # The labels weigh the same everywhere, and the twin adds to that where it sees the pixel.
    weights = (1 - consistency) / (1 - twin_share)
    return functional.binary_cross_entropy_with_logits(logits, blended_targets, weights)


def _without_bonus(logits: Tensor, batch: Batch) -> Tensor:
    """Takes a bonus off the heatmaps of noisy crops, so that the network learns to add it.

    Noise makes a network less sure of every line. With the same thresholds, it would drop many that it still sees.
    A blank crop has a penalty instead, so that the bonus makes no lines of noise alone.
    """
    share = ((batch.noise - CLEAN_NOISE) / (FULL_NOISE - CLEAN_NOISE)).clamp(0, 1)
    bonus = torch.where(batch.is_blank, -BLANK_PENALTY, NOISE_BONUS * share)
    junction_logits, heatmap_logits = logits.unbind(1)
    return torch.stack([junction_logits, heatmap_logits - bonus[:, None, None]], dim=1)


def _sharpened_maps(logits: Tensor) -> Tensor:
    """Probabilities, pushed a little away from the pivots, so that fewer lines and ends are borderline."""
    junction_logits = JUNCTION_PIVOT + JUNCTION_SHARPENING * (logits[:, 0] - JUNCTION_PIVOT)
    heatmap_logits = HEATMAP_PIVOT + HEATMAP_SHARPENING * (logits[:, 1] - HEATMAP_PIVOT)
    return torch.stack([junction_logits, heatmap_logits], dim=1).sigmoid_()


def _warped_from_twins(maps: Tensor, to_twin: Tensor) -> tuple[Tensor, Tensor]:
    """For each crop, its twin's maps in its own pixels, and the mask of the pixels that the twin sees."""
    # grid_sample's coordinates run from -1 to 1: grid = 2 (A (x, y) + t) / (CROP - 1) - 1.
    x = torch.arange(CROP, device=maps.device)[:, None]
    y = x[:, None]
    per_x, per_y, offset = (to_twin[:, None, None] * (2 / (CROP - 1))).unbind(-1)
    grid = (per_x * x + offset - 1) + per_y * y

    pairs = maps.unflatten(0, (-1, 2))
    twin_maps = pairs.flip(1).flatten(0, 1)
    warped = functional.grid_sample(twin_maps, grid, "bicubic", align_corners=True).clamp_(0, 1)

    from_centre_x, from_centre_y = grid.abs().unbind(-1)
    is_seen = torch.maximum(from_centre_x, from_centre_y) < 1 - 2 * RIM / CROP
    return warped, is_seen[:, None]
