"""Launches a kernel body on Numba's CPU threads."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic

from sold2_ros.lines.backends.naming import cache_name

BITES = 16  # In which a thread takes its part of the indices.
COUNTER_STRIDE = 16  # Keeps the threads' counters in separate cache lines.

_this_thread = threading.local()
_starting = threading.Lock()


def launch(body: Callable[..., None], count: int, _in_teams: bool, arguments: Sequence[Any], _: torch.device) -> None:
    wanted = torch.get_num_threads()
    if getattr(_this_thread, "wanted", None) != wanted:
        with _starting:
            _this_thread.wanted, _this_thread.threads = wanted, min(wanted, _pool()[0])
        numba.set_num_threads(_this_thread.threads)
    arrays = [each.numpy() if isinstance(each, torch.Tensor) else each for each in arguments]
    with _pool()[1]:
        _compiled(body)(count, np.zeros((_this_thread.threads, COUNTER_STRIDE), np.int64), *arrays)


@cache
def _pool() -> tuple[int, AbstractContextManager[Any]]:
    """Starts Numba's threads from a spare one: they share OpenMP with torch, and the start overwrites its count."""
    with ThreadPoolExecutor(1) as spare:
        size = int(spare.submit(numba.get_num_threads).result())
    # Without OpenMP, Numba falls back on a pool that aborts the process if two threads enter it.
    return size, threading.Lock() if numba.threading_layer() == "workqueue" else nullcontext()


@cache
def _compiled(body: Callable[..., None]) -> Callable[..., None]:
    def loop(count: int, taken: Any, *arguments: Any) -> None:
        # A thread begins with its own run of indices, whose pixels are in its cache, and then helps the others.
        threads = len(taken)
        for thread in numba.prange(threads):
            bite = count // (BITES * threads) + 1
            for turn in range(threads):
                owner = (np.int64(thread) + turn) % threads
                start, stop = owner * count // threads, (owner + 1) * count // threads
                while True:
                    first = start + _fetch_and_add(taken[owner], bite)
                    if first >= stop:
                        break
                    for index in range(first, min(first + bite, stop)):
                        body(index, *arguments)

    loop.__qualname__ = cache_name(body)
    return numba.njit(parallel=True, cache=True, nogil=True, error_model="numpy", forceinline=True)(loop)


@intrinsic
def _fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Atomically, on an array's first element. Numba has atomics only for CUDA."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, values[1], "monotonic")

    return numba.int64(counter, numba.int64), emit
