"""Numbers and helper functions as a kernel's body uses them."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numba.extending import register_jitable

from sold2_ros.kernels.fingerprint import source_of

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba makes float64 of a bare constant, and of any sum or product of an integer and a float.
# Jetson and GeForce cards run float64 at a thirty-second of their float32 rate, or less.
f32: Callable[[float], float] = np.float32  # type: ignore[assignment]
i32: Callable[[float], int] = np.int32  # type: ignore[assignment]
# Numba tests each signed index for counting from the end, which also keeps a loop from being vectorised.
unsigned: Callable[[float], int] = np.uint64  # type: ignore[assignment]


def scalar(function: Function) -> Function:
    """Make `function` callable from kernels on either device, and from CPU functions. Dividing by 0 raises nothing."""
    source_of(function)
    return register_jitable(error_model="numpy")(function)


def summing(function: Function) -> Function:
    """A `scalar` function for the CPU, whose floats may be added in any order, so that its sums vectorise."""
    source_of(function)
    return register_jitable(error_model="numpy", fastmath={"reassoc"})(function)


@scalar
def floor(value: float) -> int:
    """On a CPU, Numba's `math.floor` is a call into the C library. On CUDA, it gives a float."""
    truncated = int(value)
    return truncated - 1 if f32(truncated) > value else truncated


@scalar
def ceil(value: float) -> int:
    truncated = int(value)
    return truncated + 1 if f32(truncated) < value else truncated


@scalar
def first_at_least(values: Any, value: float) -> int:
    """A binary search of ascending values."""
    first = 0
    count = len(values)
    while count > 1:
        half = count >> 1
        first += half if values[unsigned(first + half - 1)] < value else 0
        count -= half
    return first + 1 if values[first] < value else first
