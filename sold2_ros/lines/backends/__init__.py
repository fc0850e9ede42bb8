"""Runs one scalar function over a range of indices, on CPU threads or on CUDA.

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
from torch import Tensor

from sold2_ros.errors import DeviceError
from sold2_ros.lines.backends import cpu
from sold2_ros.lines.backends.teams import meet, share, total

__all__ = ["Array", "f32", "kernel", "meet", "scalar", "share", "team_kernel", "total", "unsigned"]

Array = Any  # A tensor as a body sees it: a NumPy array or a CUDA device array.
f32: Callable[[float], float] = np.float32  # type: ignore[assignment]  # Numba widens a bare constant to float64.
# Numba tests each signed index for counting from the end, which also keeps a loop from being vectorised.
unsigned: Callable[[float], int] = np.uint64  # type: ignore[assignment]
Function = TypeVar("Function", bound=Callable[..., Any])


def scalar(function: Function) -> Function:
    """Make `function` callable from kernels on either device."""
    return register_jitable(function)


class kernel:  # noqa: N801 (a decorator)
    """`body(index, *arguments)`, launched as `body[count](*arguments)` on the device of the first argument.

    Floats arrive as float32, like the maps they are compared with.
    """

    in_teams = False

    def __init__(self, body: Callable[..., None]) -> None:
        self._body = scalar(body)

    def __getitem__(self, count: int) -> Callable[..., None]:
        def launch(first: Tensor, *arguments: Tensor | float) -> None:
            if count:
                narrowed = [f32(each) if isinstance(each, float) else each for each in arguments]
                _launcher(first.device)(self._body, count, self.in_teams, [first, *narrowed], first.device)

        return launch


class team_kernel(kernel):  # noqa: N801
    """A kernel whose every index is the work of a team: see `teams.py`."""

    in_teams = True


@cache
def _launcher(device: torch.device) -> Callable[..., None]:
    if device.type == "cpu":
        return cpu.launch
    if not find_spec("numba_cuda"):
        raise DeviceError("the GPU kernels need numba-cuda: pip install 'numba-cuda[cu13]', or [cu12] to match torch")
    from sold2_ros.lines.backends import cuda

    return cuda.launch
