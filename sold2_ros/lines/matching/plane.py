"""Points and segments of an image, for the matcher's CPU functions.

A point is the complex number x + iy. So multiplying by a unit number turns it, and multiplying by the conjugate of a
segment's direction gives how far it is ahead of that segment (the real part) and beside it (the imaginary part).
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import scalar

Points = NDArray[np.complex128]  # (N,)
Ends = NDArray[np.complex128]  # (N, 2)


def as_complex(endpoints: NDArray[Any]) -> Ends:
    return np.array(endpoints, np.float64, order="C").view(np.complex128)[..., 0]


def as_real(ends: Ends) -> NDArray[np.float32]:
    return ends[..., None].view(np.float64).astype(np.float32)


@scalar
def squared(point: complex) -> float:
    return point.real * point.real + point.imag * point.imag


@scalar
def norm(point: complex) -> float:
    """As `abs`, which guards against overflow and takes five times as long."""
    return math.sqrt(squared(point))


@scalar
def unit(point: complex) -> complex:
    """The direction of a vector. One of no length points along x."""
    length = norm(point)
    return point * (1 / length) if length > 0 else 1 + 0j


@scalar
def middles_of(ends: Ends) -> Points:
    return (ends[:, 0] + ends[:, 1]) * 0.5
