"""Feature matrices, which have a row for each superpoint, and the distances between their rows."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor
from torch.nn import functional

MAX_DISTANCE = 2.0  # Between opposite unit vectors.
MIN_SQUARED_DISTANCE = 1e-12  # The square root's slope is infinite at 0.


def as_tensor(values: Tensor | ArrayLike) -> Tensor:
    """A tensor as it is. Anything else becomes floats, without a copy if torch can use its memory."""
    if isinstance(values, Tensor):
        return values
    array = np.asarray(values)
    float_type = np.promote_types(array.dtype, np.float32)
    return torch.from_numpy(np.require(array, float_type, ["C_CONTIGUOUS", "WRITEABLE"]))


def feature_tensors(ref_features: Tensor | ArrayLike, src_features: Tensor | ArrayLike) -> tuple[Tensor, Tensor]:
    """Both on one device, in float64 if either is and otherwise in float32."""
    ref = as_tensor(ref_features)
    src = as_tensor(src_features)
    if ref.ndim != 2 or src.ndim != 2:
        raise ValueError(f"features must have the shape (nodes, length), not {tuple(ref.shape)} and {tuple(src.shape)}")
    if ref.shape[1] != src.shape[1] or ref.shape[1] == 0:
        raise ValueError(f"the descriptor lengths are {ref.shape[1]} in the reference and {src.shape[1]} in the source")
    dtype = torch.float64 if torch.float64 in (ref.dtype, src.dtype) else torch.float32
    device = src.device if ref.is_cpu else ref.device
    return ref.to(device, dtype), src.to(device, dtype)


def usable_rows(features: Tensor) -> NDArray[np.bool_]:
    """A mask of the rows that are finite and not all zero."""
    largest = _largest_magnitudes(features)  # A row with a NaN gives NaN, which fails both comparisons.
    return ((largest > 0) & (largest < math.inf)).cpu().numpy()


def unit_rows(features: Tensor) -> Tensor:
    """Each row scaled to length 1. A zero row stays zero."""
    # Dividing by the largest value first keeps the squares from overflowing or underflowing.
    largest = _largest_magnitudes(features.detach())[:, None]
    scaled = features / torch.where(largest > 0, largest, 1)
    # Every other row is now at least 1 long, so the large eps affects only zero rows, and keeps their gradient small.
    return functional.normalize(scaled, dim=1, eps=0.5)


def squared_distances(ref: Tensor, src: Tensor) -> Tensor:
    """|a - b|² = 2 - 2 a·b, for every unit row a of `ref` and b of `src`."""
    with torch.autocast(ref.device.type, enabled=False):  # 16 bits cannot tell near features apart.
        return torch.addmm(ref.new_tensor(2), ref, src.T, alpha=-2).clamp_min_(MIN_SQUARED_DISTANCE)


def _largest_magnitudes(features: Tensor) -> Tensor:
    """Of each row. `abs` would copy the matrix."""
    return torch.maximum(features.amax(dim=1), -features.amin(dim=1))
