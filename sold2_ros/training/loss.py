"""The loss: match the labels, and give two views of one place the same maps."""

import torch
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.crops import Batch
from sold2_ros.training.twin_views import CROP

SHARPENING = 1.25
PIVOT = -0.8  # The heatmap's logit where a line begins.
RIM = 4  # Pixels. A twin sees too little round its own rim to be a teacher there.


def map_loss(logits: Tensor, batch: Batch, consistency: float) -> Tensor:
    """Cross-entropy against the labels and, for that share of it, against what the twin crop was given.

    Repeatable lines matter more than agreeing with a label that the network cannot predict.
    """
    twin_maps, is_seen_by_twin = _warped_from_twins(_sharpened_maps(logits.detach()), batch.to_twin)
    twin_share = consistency * is_seen_by_twin
    # Cross-entropy is linear in its target, so one call on a blend of the two targets gives both terms.
    blended_targets = torch.lerp(batch.targets, twin_maps, twin_share)
    # The labels weigh the same everywhere, and the twin adds to that where it sees the pixel.
    weights = (1 - consistency) / (1 - twin_share)
    return functional.binary_cross_entropy_with_logits(logits, blended_targets, weights)


def _sharpened_maps(logits: Tensor) -> Tensor:
    """Probabilities, with the heatmap pushed a little away from PIVOT, so that fewer lines are borderline."""
    junction_logits = logits[:, 0]
    heatmap_logits = PIVOT + SHARPENING * (logits[:, 1] - PIVOT)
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
