"""The counters by which a team's threads keep in step without the GIL. A counter is an array's first element."""

from typing import Any

import numba
from numba.extending import intrinsic

from sold2_ros.kernels.scalars import scalar

CALLER = 0  # The number of the thread that launches.
CACHE_LINE = 16  # In counters. Two that are this far apart are never in the same line of the cache.
FINISHED = -1  # A launch has a counter for each thread, and then this one, of the indices that are done.
MAX_SPINS = 50_000  # 0.1 to 0.4 milliseconds.


@scalar
def report_and_wait(done: int, thread: int, count: int, counters: Any, launches: Any, launch: int) -> None:
    """Counts what a thread has `done`. Then the caller waits for the others, and a helper for the next launch.

    Both give up soon. Waking a thread takes as long as a small kernel, and what they wait for is usually that near.
    """
    fetch_and_add(counters[FINISHED], done)
    counter, value = (counters[FINISHED], count) if thread == CALLER else (launches, launch + 1)
    for _ in range(MAX_SPINS):
        if fetch_and_add(counter, 0) >= value:
            return


@intrinsic
def fetch_and_add(_: Any, counter: Any, amount: Any) -> Any:
    """Atomically. Numba has atomics only for CUDA."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", address, values[1], "acq_rel")

    return numba.int64(counter, numba.int64), emit
