"""Runs one scalar function over a grid of indices, on CPU threads or on CUDA.

A stage writes its body once, in the subset of Python that both of Numba's targets compile:
no allocation, no atomics, and no result that depends on the order in which indices run.
"""

from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
import torch
from numba.extending import register_jitable

from sold2_ros.errors import DeviceError
from sold2_ros.lines.backends import cpu

Array = Any  # A tensor as a body sees it: a NumPy array or a CUDA device array.
f32: Callable[[float], float] = np.float32  # type: ignore[assignment]  # Numba widens a bare constant to float64.
Function = TypeVar("Function", bound=Callable[..., Any])


def scalar(function: Function) -> Function:
    """Make `function` callable from kernels on either device."""
    return register_jitable(function)


class kernel:  # noqa: N801 (a decorator)
    """`body(*index, *arguments)`, launched as `body[grid](*arguments)` where its tensors are.

    The grid is a count or (rows, columns). Floats arrive as float32, like the maps they are compared with.
    """

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = scalar(body)

    def __getitem__(self, grid: int | tuple[int, ...]) -> Callable[..., None]:
        shape = (grid,) if isinstance(grid, int) else tuple(grid)

        def launch(*arguments: torch.Tensor | float) -> None:
            if 0 not in shape:
                device = next(each.device for each in arguments if isinstance(each, torch.Tensor))
                narrowed = [f32(each) if isinstance(each, float) else each for each in arguments]
                _launcher(device)(self._body, shape, narrowed, device)

        return launch


@cache
def _launcher(device: torch.device) -> Callable[..., None]:
    if device.type == "cpu":
        return cpu.launch
    if not find_spec("numba_cuda"):
        raise DeviceError("the GPU kernels need numba-cuda: pip install 'numba-cuda[cu13]', or [cu12] to match torch")
    from sold2_ros.lines.backends import cuda

    return cuda.launch
