"""Runs one scalar function over a range of indices, on CPU threads or on CUDA.

A stage writes its body once, in the subset of Python that both of Numba's targets compile:
no allocation, no atomics, no float64, and no result that depends on the order in which indices run.
"""

from sold2_ros.kernels.compiled import cpu_function
from sold2_ros.kernels.launch import cpu_kernel, kernel, warp_kernel
from sold2_ros.kernels.parameters import (
    Array,
    Bool1d,
    Bool2d,
    Bool3d,
    Byte1d,
    Byte2d,
    Byte3d,
    Float1d,
    Float2d,
    Float3d,
    Float4d,
    Int1d,
    Int2d,
    Word1d,
    Word2d,
)
from sold2_ros.kernels.scalars import ceil, f32, first_at_least, floor, i32, scalar, summing, unsigned
from sold2_ros.kernels.warps import WARP_SIZE, ballot, barrier, lane_range, warp_max, warp_sum

__all__ = [
    "WARP_SIZE",
    "Array",
    "Bool1d",
    "Bool2d",
    "Bool3d",
    "Byte1d",
    "Byte2d",
    "Byte3d",
    "Float1d",
    "Float2d",
    "Float3d",
    "Float4d",
    "Int1d",
    "Int2d",
    "Word1d",
    "Word2d",
    "ballot",
    "barrier",
    "ceil",
    "cpu_function",
    "cpu_kernel",
    "f32",
    "first_at_least",
    "floor",
    "i32",
    "kernel",
    "lane_range",
    "scalar",
    "summing",
    "unsigned",
    "warp_kernel",
    "warp_max",
    "warp_sum",
]
