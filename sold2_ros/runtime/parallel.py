"""Works on several frames at once. A core to each frame gets through more of them than all cores on one."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from itertools import chain, islice
from typing import Generic, TypeVar

import torch

from sold2_ros.runtime.forks import cache_per_process

MAX_WORKERS = 8  # Each holds a frame's memory. Any further cores are shared among them.
ITEMS_AHEAD_PER_WORKER = 3  # Some items need no work, and a worker should not go idle on them.

Item = TypeVar("Item")
Result = TypeVar("Result")
_pool_creation = threading.Lock()
_is_worker = ContextVar("is_worker", default=False)  # Each thread has its own value.


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, reading a few items ahead. If reading fails, the results for the earlier items still come first."""
    threads = torch.get_num_threads()
    workers = 1 if _is_worker.get() else min(threads, MAX_WORKERS)  # A worker's cores are shared out already.
    reader = _Reader(items)
    later_items = iter(reader)
    first_items = list(islice(later_items, workers))
    all_items = chain(first_items, later_items)

    if workers == 1 or len(first_items) < workers:  # Too few items to fill the workers: each gets every core in turn.
        yield from map(work, all_items)
    else:
        with _pool_creation:
            pool = _pool(workers, threads)
        futures = (pool.submit(work, item) for item in all_items)
        yield from _results_in_order(futures, ahead=ITEMS_AHEAD_PER_WORKER * workers)
    if reader.failure is not None:
        raise reader.failure


class _Reader(Generic[Item]):
    """Yields the items until reading one fails, and keeps that failure for later."""

    def __init__(self, items: Iterable[Item]) -> None:
        self._items = items
        self.failure: Exception | None = None

    def __iter__(self) -> Iterator[Item]:
        try:
            yield from self._items
        except Exception as error:
            self.failure = error


def _results_in_order(futures: Iterator["Future[Result]"], ahead: int) -> Iterator[Result]:
    """Taking a future from the iterator is what submits it, so no more than `ahead` are ever pending."""
    pending = deque(islice(futures, ahead))
    try:
        while pending:
            result = pending.popleft().result()
            next_future = next(futures, None)
            if next_future is not None:
                pending.append(next_future)
            yield result
    finally:
        for future in pending:
            future.cancel()


@cache_per_process
def _pool(workers: int, threads: int) -> ThreadPoolExecutor:
    """Workers that divide torch's `threads` among them."""
    pool = ThreadPoolExecutor(workers, thread_name_prefix="parallel_map", initializer=_is_worker.set, initargs=(True,))
    all_have_started = threading.Barrier(workers)

    def limit_own_threads() -> None:
        torch.get_num_threads()  # A thread's first call into torch would undo the next line.
        torch.set_num_threads(threads // workers)
        all_have_started.wait()  # So that each call runs on a worker of its own.

    starts = [pool.submit(limit_own_threads) for _ in range(workers)]
    for start in starts:
        start.result()
    torch.set_num_threads(threads)  # Threads that start later take the last count that was set.
    return pool
