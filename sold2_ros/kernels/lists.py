"""Clearing, selecting and sorting between kernels.

On a CPU, NumPy does these several times as fast as torch, and wakes none of torch's threads, which would then spin.
"""

import numpy as np
import torch
from torch import Tensor

EMPTY_SLOT = -1


def cleared(values: Tensor) -> Tensor:
    """The same tensor, filled with zeros."""
    if values.is_cpu:
        values.numpy().fill(0)
        return values
    return values.zero_()


def gathered(values: Tensor, indices: Tensor) -> Tensor:
    if values.is_cpu:
        return torch.from_numpy(values.numpy().take(indices.numpy()))
    return values.take(indices)


def true_indices(mask: Tensor, capacity: int | None = None) -> Tensor:
    """The flat indices at which a boolean mask is true. A `capacity` cuts the list to that length, or pads it."""
    if capacity is not None:
        return _first_true_indices(mask.view(-1), capacity)
    if mask.is_cpu:
        return torch.from_numpy(np.flatnonzero(mask.numpy()))
    return mask.view(-1).nonzero().view(-1)


def _first_true_indices(mask: Tensor, capacity: int) -> Tensor:
    """As `torch.nonzero_static`, which has no CUDA kernel in the torch 2.5 of JetPack 6."""
    ranks = torch.arange(1, capacity + 1, device=mask.device)
    indices = torch.searchsorted(mask.cumsum(0), ranks)
    return indices.masked_fill_(indices == len(mask), EMPTY_SLOT)


def ascending(values: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted values and where each came from, with equal ones in any order."""
    order = torch.from_numpy(values.numpy().argsort()) if values.is_cpu else values.argsort()
    return gathered(values, order), order
