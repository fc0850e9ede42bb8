"""Launches a kernel body on torch's current CUDA stream. The only module that imports numba.cuda."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from numba import cuda

_BLOCK = 64  # Small blocks spread the short lists of segments over more multiprocessors.

# Those short lists are expected; Numba would warn about each of them.
warnings.filterwarnings("ignore", message=r".*Grid size \d+ will likely result in GPU under-utilization")


def launch(body: Callable[..., None], grid: tuple[int, ...], arguments: Sequence[Any], device: torch.device) -> None:
    with torch.cuda.device(device):  # Numba takes up whichever context is current.
        handle = torch.cuda.current_stream().cuda_stream
        stream = cuda.external_stream(handle) if handle else cuda.default_stream()
        # One stream orders torch's work and ours, so the arrays need no synchronising.
        arrays = [cuda.as_cuda_array(each, sync=False) if torch.is_tensor(each) else each for each in arguments]
        enqueue(body, grid, arrays, stream)


def enqueue(body: Callable[..., None], grid: tuple[int, ...], arrays: Sequence[Any], stream: Any) -> None:
    blocks = math.ceil(math.prod(grid) / _BLOCK)
    _compiled(body, len(grid))[blocks, _BLOCK, stream](*grid, tuple(arrays))


def entry_point(body: Callable[..., None], dimensions: int) -> Callable[..., None]:
    """The function that each CUDA thread runs. The arguments come as one tuple: a kernel cannot take *args."""

    def over_items(count: int, arguments: tuple[Any, ...]) -> None:
        index = cuda.grid(1)
        if index < count:
            body(index, *arguments)

    def over_grid(rows: int, columns: int, arguments: tuple[Any, ...]) -> None:
        index = cuda.grid(1)
        if index < rows * columns:
            body(index // columns, index % columns, *arguments)

    return over_items if dimensions == 1 else over_grid


@cache
def _compiled(body: Callable[..., None], dimensions: int) -> Any:
    return cuda.jit(entry_point(body, dimensions))
