"""Launches a kernel body on Numba's CPU threads."""

import hashlib
import threading
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch

# Work is dealt out like cards, a few indices at a time, so that a busy part of the image is shared.
_DEAL = 8
_one_at_a_time = threading.Lock()  # Numba's own thread pool aborts the process if two threads enter it.


def launch(body: Callable[..., None], grid: tuple[int, ...], arguments: Sequence[Any], _: torch.device) -> None:
    arrays = [each.numpy() if isinstance(each, torch.Tensor) else each for each in arguments]
    with _one_at_a_time:
        threads = min(torch.get_num_threads(), _pool_size())
        numba.set_num_threads(threads)
        _compiled(body, len(grid))(threads, *grid, *arrays)


@cache
def _pool_size() -> int:
    """Starts Numba's threads. It shares OpenMP with torch, whose thread count that start would overwrite."""
    torch_threads = torch.get_num_threads()
    size = int(numba.get_num_threads())
    torch.set_num_threads(torch_threads)
    return size


@cache
def _compiled(body: Callable[..., None], dimensions: int) -> Callable[..., None]:
    def over_items(threads: int, count: int, *arguments: Any) -> None:
        for thread in numba.prange(threads):
            for first in range(np.int64(thread) * _DEAL, count, threads * _DEAL):
                for index in range(first, min(first + _DEAL, count)):
                    body(index, *arguments)

    def over_grid(threads: int, rows: int, columns: int, *arguments: Any) -> None:
        for thread in numba.prange(threads):
            for first in range(np.int64(thread) * _DEAL, rows, threads * _DEAL):
                for row in range(first, min(first + _DEAL, rows)):
                    for column in range(columns):
                        body(row, column, *arguments)

    loop = over_items if dimensions == 1 else over_grid
    # Numba files its cache under this name and watches only this file, so the name must change with the kernels.
    loop.__qualname__ = f"{body.__name__}_{_digest(Path(body.__code__.co_filename).parent)}"
    return numba.njit(parallel=True, cache=True, nogil=True, error_model="numpy", forceinline=True)(loop)


@cache
def _digest(folder: Path) -> str:
    sources = sorted({*folder.glob("*.py"), *Path(__file__).parents[1].glob("stages/*.py")})
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).hexdigest()[:12]
