"""Launches a kernel's body on CPU threads.

They are plain threads, and not Numba's: its OpenMP pool spins beside other programs, and aborts after a fork.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
import torch
from numba.core import cgutils
from numba.extending import intrinsic

from sold2_ros.kernels.compiled import cached_on_disk
from sold2_ros.kernels.fingerprint import fingerprint
from sold2_ros.kernels.parameters import ArrayType, ParameterType
from sold2_ros.kernels.scalars import scalar
from sold2_ros.kernels.team import CACHE_LINE, own_team

CHUNKS = 16  # A thread takes its part of the indices in this many pieces.
CALLER = 0  # The number of the thread that launches.
FINISHED = -1  # The last counter is of the indices that are done. The others are of those taken from each thread's run.
MAX_SPINS = 50_000  # About 100 microseconds.
NAP_SECONDS = 50e-6


class CpuKernel:
    def __init__(self, name: str, body: Callable[..., None], parameters: dict[str, ParameterType]) -> None:
        self._name = name
        self._body = body
        self._converters = [_converter(parameter) for parameter in parameters.values()]

    def launch(self, count: int, arguments: Sequence[Any]) -> None:
        values = [convert(argument) for convert, argument in zip(self._converters, arguments, strict=True)]
        loop = _compiled(self._name, self._body)
        team = own_team(torch.get_num_threads())
        counters = np.zeros((team.size + 1, CACHE_LINE), np.int64)
        shared = count, counters, team.launches, int(team.launches[0]) + 1, *values
        failures: list[Exception] = []

        def run_in_helper(thread: int) -> None:
            try:
                loop(thread, *shared)
            except Exception as error:  # Its chunk will never be finished, so the caller must hear of it.
                failures.append(error)

        team.hand_out(run_in_helper)
        loop(CALLER, *shared)
        while counters[FINISHED, 0] < count:  # A helper has lost its core in the middle of a chunk.
            if failures:
                raise failures[0]
            time.sleep(NAP_SECONDS)


def _converter(parameter: ParameterType) -> Callable[[Any], Any]:
    if isinstance(parameter, ArrayType):
        return torch.Tensor.numpy
    return np.float32 if parameter is float else int


@cache
def _compiled(name: str, body: Callable[..., None]) -> Callable[..., None]:
    def loop(thread: int, count: int, counters: Any, launches: Any, launch: int, *arguments: Any) -> None:
        if thread == CALLER:
            _fetch_and_add(launches, 1)  # Only now is the GIL free for the helpers, who are waiting for this.
        # A thread begins with its own run of indices, whose pixels are in its cache, and then helps the others.
        threads = len(counters) - 1
        borrowed = _uncounted(arguments)
        chunk = count // (CHUNKS * threads) + 1
        for turn in range(threads):
            owner = (thread + turn) % threads
            start, stop = owner * count // threads, (owner + 1) * count // threads
            while True:
                first = start + _fetch_and_add(counters[owner], chunk)
                if first >= stop:
                    break
                last = min(first + chunk, stop)
                for index in range(first, last):
                    body(index, *borrowed)
                _fetch_and_add(counters[FINISHED], last - first)
        if thread == CALLER:
            _spin_until(counters[FINISHED], count)
        else:
            _spin_until(launches, launch + 1)

    return cached_on_disk(loop, name, fingerprint(body), forceinline=True)


@scalar
def _spin_until(counter: Any, value: int) -> None:
    """Gives up soon. Waking a thread takes as long as a small kernel, and the next launch is usually that near."""
    for _ in range(MAX_SPINS):
        if _fetch_and_add(counter, 0) >= value:
            return


@intrinsic
def _uncounted(_: Any, arguments: Any) -> Any:
    """The same arguments, but their arrays count no references. Each call of a helper would count, atomically."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        members = []
        for kind, member in zip(arguments, cgutils.unpack_tuple(builder, values[0]), strict=True):
            if isinstance(kind, numba.types.Array):
                array = context.make_array(kind)(context, builder, member)
                array.meminfo = cgutils.get_null_value(array.meminfo.type)
                member = array._getvalue()
            members.append(member)
        return context.make_tuple(builder, arguments, members)

    return arguments(arguments), emit


@intrinsic
def _fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Atomically, on an array's first element. Numba has atomics only for CUDA."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, values[1], "acq_rel")

    return numba.int64(counter, numba.int64), emit
