"""Launches a kernel body on torch's current CUDA stream. The only module that imports numba.cuda."""

import math
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from numba import cuda

from sold2_ros.lines.backends import teams
from sold2_ros.lines.backends.naming import cache_name

WARP = 32
_WHOLE_WARP = 0xFFFFFFFF
_BLOCK = 2 * WARP  # Small blocks spread the short lists of segments over more multiprocessors.

# Those short lists are expected; Numba would warn about each of them.
warnings.filterwarnings("ignore", message=r".*Grid size \d+ will likely result in GPU under-utilization")


def launch(
    body: Callable[..., None], count: int, in_teams: bool, arguments: Sequence[Any], device: torch.device
) -> None:
    _make_warps_teams()
    with torch.cuda.device(device):  # Numba takes up whichever context is current.
        handle = torch.cuda.current_stream().cuda_stream
        stream = cuda.external_stream(handle) if handle else cuda.default_stream()
        # One stream orders torch's work and ours, so the arrays need no synchronising.
        arrays = [cuda.as_cuda_array(each, sync=False) if torch.is_tensor(each) else each for each in arguments]
        enqueue(body, count, WARP if in_teams else 1, arrays, stream)


def enqueue(body: Callable[..., None], count: int, members: int, arrays: Sequence[Any], stream: Any) -> None:
    _compiled(body, members)[math.ceil(count * members / _BLOCK), _BLOCK, stream](count, tuple(arrays))


def entry_point(body: Callable[..., None], members: int) -> Callable[..., None]:
    """The function that each CUDA thread runs. The arguments come as one tuple: a kernel cannot take *args."""

    def run(count: int, arguments: tuple[Any, ...]) -> None:
        index = cuda.grid(1) // members
        if index < count:
            body(index, *arguments)

    run.__qualname__ = cache_name(body)
    return run


@cache
def _compiled(body: Callable[..., None], members: int) -> Any:
    return cuda.jit(entry_point(body, members), cache=True)


def warp_share(count: int) -> range:
    return range(np.uint64(cuda.laneid), np.uint64(max(count, 0)), np.uint64(WARP))


def warp_total(value: float) -> float:
    for distance in (16, 8, 4, 2, 1):  # Each pair adds the same two numbers, so all end with the same bits.
        value += cuda.shfl_xor_sync(_WHOLE_WARP, value, distance)
    return value


def warp_meet() -> None:
    cuda.syncwarp(_WHOLE_WARP)


@cache
def _make_warps_teams() -> None:
    from numba.cuda.extending import overload  # The simulator has none. Its teams are of one.

    overload(teams.share, strict=False)(lambda count: warp_share)
    overload(teams.total, strict=False)(lambda value: warp_total)
    overload(teams.meet, strict=False)(lambda: warp_meet)
