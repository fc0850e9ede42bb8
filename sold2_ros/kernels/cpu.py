"""Launches a kernel's body on CPU threads.

They are plain threads, and not Numba's: its OpenMP pool spins beside other programs, and aborts after a fork.
"""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from sold2_ros.kernels.arrays import for_kernels
from sold2_ros.kernels.compiled import cached_on_disk
from sold2_ros.kernels.counters import CALLER, fetch_and_add, report_and_wait
from sold2_ros.kernels.fingerprint import fingerprint
from sold2_ros.kernels.parameters import ArrayType, ParameterType
from sold2_ros.kernels.team import own_team

CHUNKS = 16  # A thread takes its part of the indices in this many pieces.


class CpuKernel:
    def __init__(self, name: str, body: Callable[..., None], parameters: dict[str, ParameterType]) -> None:
        self._name = name
        self._body = body
        self._converters = [_converter(parameter) for parameter in parameters.values()]

    def launch(self, count: int, arguments: Sequence[Any]) -> None:
        values = [convert(argument) for convert, argument in zip(self._converters, arguments, strict=True)]
        own_team().launch(_compiled(self._name, self._body), count, values)


def _converter(parameter: ParameterType) -> Callable[[Any], Any]:
    if isinstance(parameter, ArrayType):
        return for_kernels
    return np.float32 if parameter is float else int


@cache
def _compiled(name: str, body: Callable[..., None]) -> Callable[..., None]:
    def loop(thread: int, count: int, counters: Any, launches: Any, launch: int, *arguments: Any) -> None:
        if thread == CALLER:
            fetch_and_add(launches, 1)  # Only now is the GIL free for the helpers, who are waiting for this.
        # A thread begins with its own run of indices, whose pixels are in its cache, and then helps the others.
        # Each run has a counter of the indices taken from it.
        threads = len(counters) - 1
        borrowed = _uncounted(arguments)
        chunk = count // (CHUNKS * threads) + 1
        done = 0
        for turn in range(threads):
            owner = (thread + turn) % threads
            start, stop = owner * count // threads, (owner + 1) * count // threads
            while True:
                first = start + fetch_and_add(counters[owner], chunk)
                if first >= stop:
                    break
                last = min(first + chunk, stop)
                for index in range(first, last):
                    body(index, *borrowed)
                done += last - first
        report_and_wait(done, thread, count, counters, launches, launch)

    return cached_on_disk(loop, name, fingerprint(body) + fingerprint(report_and_wait), forceinline=True)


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
