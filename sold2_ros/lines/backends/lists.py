"""Selecting and sorting between kernels. On a CPU, NumPy does both several times as fast as torch."""

import numpy as np
import torch
from torch import Tensor


def places(mask: Tensor, capacity: int = 0) -> Tensor:
    """The flat indices at which a boolean mask is true. A `capacity` cuts the list, or pads it with -1, to that."""
    if capacity:
        return torch.nonzero_static(mask.view(-1), size=capacity).view(-1)
    return torch.from_numpy(np.flatnonzero(mask.numpy())) if mask.is_cpu else mask.view(-1).nonzero().view(-1)


def ascending(values: Tensor) -> tuple[Tensor, Tensor]:
    """The sorted values and where each came from, with equal ones in any order."""
    order = torch.from_numpy(values.numpy().argsort()) if values.is_cpu else values.argsort()
    return values.take(order), order
