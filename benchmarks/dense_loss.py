"""The circle loss written plainly from its formula, on whole matrices: the tests' oracle and the benchmark's peer."""

import torch
from torch import Tensor
from torch.nn import functional


def dense_circle_loss(
    ref: Tensor,
    src: Tensor,
    overlaps: Tensor,
    log_scale: float = 24,
    margins: tuple[float, float] = (0.1, 1.4),
    optima: tuple[float, float] = (0.1, 1.4),
    negative_scales: Tensor | None = None,
) -> Tensor:
    distances = (2 - 2 * functional.normalize(ref) @ functional.normalize(src).T).clamp_min(0).sqrt()
    positive, negative = overlaps > 0.1, overlaps == 0
    positive_weights = ((distances - optima[0]).clamp_min(0) * overlaps.sqrt() * positive).detach()
    negative_weights = ((optima[1] - distances).clamp_min(0) * negative).detach()
    if negative_scales is not None:
        negative_weights = negative_weights * negative_scales
    pull = log_scale * (distances - margins[0]) * positive_weights
    push = log_scale * (margins[1] - distances) * negative_weights
    halves = [
        functional.softplus(pull.logsumexp(dim) + push.logsumexp(dim))[positive.any(dim) & negative.any(dim)].mean()
        for dim in (1, 0)
    ]
    return torch.stack(halves).mean() / log_scale
