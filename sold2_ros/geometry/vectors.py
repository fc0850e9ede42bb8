"""Three-vectors for compiled code. The results are tuples, because Numba would allocate each small array."""

import math
from typing import Any

from sold2_ros.kernels import scalar

Vector = Any  # Three numbers, as a tuple or an array.


@scalar
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@scalar
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@scalar
def plus(a: Vector, b: Vector) -> Vector:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@scalar
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@scalar
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@scalar
def unit(a: Vector) -> Vector:
    """NaN for a vector of no length."""
    return scaled(a, 1 / math.sqrt(dot(a, a)))
