"""The arrays that kernels work on: NumPy's on a CPU, and torch's on a GPU. Code between kernels takes either kind.

Each call into torch would cost a CPU twice as much as NumPy's, and a large one would wake threads that then spin.
Operators, slices, `argsort` and `take` mean the same in both libraries. The functions here cover the rest.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels.parameters import Array

EMPTY_SLOT = -1


def for_kernels(values: Array) -> Array:
    """The same memory, as the kind of array that suits its device."""
    if isinstance(values, np.ndarray) or not values.is_cpu:
        return values
    return values.numpy()


def is_on_cpu(values: Array) -> bool:
    return isinstance(values, np.ndarray) or values.is_cpu


def on_host(values: Array) -> NDArray[Any]:
    return values if isinstance(values, np.ndarray) else values.cpu().numpy()


def beside(like: Array, values: NDArray[Any]) -> Array:
    """The values, as the same kind of array and on the same device as `like`."""
    return values if isinstance(like, np.ndarray) else torch.from_numpy(values).to(like.device)


def empty(like: Array, *shape: int, dtype: str = "float32") -> Array:
    if isinstance(like, np.ndarray):
        return np.empty(shape, dtype)
    return like.new_empty(shape, dtype=getattr(torch, dtype))


def zeros(like: Array, *shape: int, dtype: str = "float32") -> Array:
    if isinstance(like, np.ndarray):
        return np.zeros(shape, dtype)
    return like.new_zeros(shape, dtype=getattr(torch, dtype))


def copied(values: Array) -> Array:
    """A contiguous copy."""
    if isinstance(values, np.ndarray):
        return values.copy()
    return values.clone(memory_format=torch.contiguous_format)


def joined(parts: Sequence[Array], axis: int = 0) -> Array:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts, axis)
    return torch.cat(list(parts), axis)


def true_indices(mask: Array, capacity: int | None = None) -> Array:
    """The flat indices at which a boolean mask is true. With a tensor, a `capacity` fixes their number."""
    if capacity is not None:
        return _first_true_indices(mask.view(-1), capacity)
    if isinstance(mask, np.ndarray):
        return mask.ravel().nonzero()[0]
    return mask.view(-1).nonzero().view(-1)


def _first_true_indices(mask: Tensor, capacity: int) -> Tensor:
    """As `torch.nonzero_static`, which has no CUDA kernel in the torch 2.5 of JetPack 6."""
    ranks = torch.arange(1, capacity + 1, device=mask.device)
    indices = torch.searchsorted(mask.cumsum(0), ranks)
    return indices.masked_fill_(indices == len(mask), EMPTY_SLOT)
