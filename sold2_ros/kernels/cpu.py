"""Launches a kernel's body on CPU threads.

They are plain threads, and not Numba's: its OpenMP pool spins beside other programs, and aborts after a fork.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.extending import intrinsic

from sold2_ros.kernels.compiled import cached_on_disk
from sold2_ros.kernels.fingerprint import fingerprint
from sold2_ros.kernels.parameters import ArrayType, ParameterType
from sold2_ros.runtime.forks import cache_per_process

CHUNKS = 16  # A thread takes its part of the indices in this many pieces.
COUNTER_STRIDE = 16  # Keeps the threads' counters in separate cache lines.


class CpuKernel:
    def __init__(self, name: str, body: Callable[..., None], parameters: dict[str, ParameterType]) -> None:
        self._name = name
        self._body = body
        self._converters = [_converter(parameter) for parameter in parameters.values()]

    def launch(self, count: int, arguments: Sequence[Any]) -> None:
        values = [convert(argument) for convert, argument in zip(self._converters, arguments, strict=True)]
        threads = min(torch.get_num_threads(), count)
        taken = np.zeros((threads, COUNTER_STRIDE), np.int64)
        loop = _compiled(self._name, self._body)
        helpers = [_helpers().submit(loop, thread, count, taken, *values) for thread in range(1, threads)]
        loop(0, count, taken, *values)
        for helper in helpers:
            if not helper.cancel():  # One that is still waiting for a core has nothing left to do.
                helper.result()


def _converter(parameter: ParameterType) -> Callable[[Any], Any]:
    if isinstance(parameter, ArrayType):
        return torch.Tensor.numpy
    return np.float32 if parameter is float else int


@cache_per_process
def _helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="kernel")


@cache
def _compiled(name: str, body: Callable[..., None]) -> Callable[..., None]:
    def loop(thread: int, count: int, taken: Any, *arguments: Any) -> None:
        # A thread begins with its own run of indices, whose pixels are in its cache, and then helps the others.
        threads = len(taken)
        chunk = count // (CHUNKS * threads) + 1
        for turn in range(threads):
            owner = (thread + turn) % threads
            start, stop = owner * count // threads, (owner + 1) * count // threads
            while True:
                first = start + _fetch_and_add(taken[owner], chunk)
                if first >= stop:
                    break
                for index in range(first, min(first + chunk, stop)):
                    body(index, *arguments)

    return cached_on_disk(loop, name, fingerprint(body), forceinline=True)


@intrinsic
def _fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Atomically, on an array's first element. Numba has atomics only for CUDA."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, values[1], "monotonic")

    return numba.int64(counter, numba.int64), emit
