"""The loss: match the labels, and give two views of one place the same maps."""

import torch
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.crops import CROP, Batch

SHARPENING, PIVOT = 1.15, -0.6  # A logit.
RIM = 4  # Pixels. A twin sees too little round its own rim to be a teacher there.


def map_loss(logits: Tensor, batch: Batch, consistency: float) -> Tensor:
    """Cross-entropy against the labels and, for that share of it, against what the twin crop was given.

    Repeatable lines matter more than agreeing with a label that the network cannot predict.
    """
    twins, is_shared = _seen_by_twins(_decided(logits.detach()), batch.to_twin)
    share = consistency * is_shared
    # The labels weigh the same everywhere, and the twin adds to that where it sees the pixel.
    weights = (1 - consistency) / (1 - share)
    return functional.binary_cross_entropy_with_logits(logits, torch.lerp(batch.targets, twins, share), weights)


def _decided(logits: Tensor) -> Tensor:
    """The maps, with the heatmap pushed a little away from where lines begin, so that fewer hang in the balance."""
    return torch.stack([logits[:, 0], PIVOT + SHARPENING * (logits[:, 1] - PIVOT)], dim=1).sigmoid_()


def _seen_by_twins(maps: Tensor, to_twin: Tensor) -> tuple[Tensor, Tensor]:
    """Each crop's twin's maps in its own pixels, and where the twin has any."""
    steps = torch.arange(CROP, device=maps.device)
    affine = to_twin[:, None, None] * (2 / (CROP - 1))
    grid = (affine[..., 0] * steps[:, None] + affine[..., 2] - 1) + affine[..., 1] * steps[:, None, None]
    twins = maps.unflatten(0, (-1, 2)).flip(1).flatten(0, 1)
    seen = functional.grid_sample(twins, grid, "bicubic", align_corners=True).clamp_(0, 1)
    return seen, (torch.maximum(*grid.abs().unbind(-1)) < 1 - 2 * RIM / CROP)[:, None]
