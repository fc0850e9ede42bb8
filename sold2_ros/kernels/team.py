"""The threads that help a launching thread with its kernels, and with the network's tiles.

A `ThreadPoolExecutor` would make a future for each launch, which costs a twentieth of a frame's time.
"""

import atexit
import threading
import time
import weakref
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
import torch

from sold2_ros.kernels.compiled import cpu_function
from sold2_ros.kernels.counters import CACHE_LINE, CALLER, FINISHED, report_and_wait
from sold2_ros.runtime.forks import cache_per_process

NAP_SECONDS = 50e-6

Item = TypeVar("Item")
Result = TypeVar("Result")
Job = Callable[[int], None]  # It is given the number of the thread that runs it.
Inbox = SimpleQueue[Job | None]  # None ends its helper.
_inbox_by_helper: weakref.WeakKeyDictionary[threading.Thread, Inbox] = weakref.WeakKeyDictionary()
_report_and_wait = cpu_function(report_and_wait)  # For calls from Python.


class Team:
    """The thread that makes it is number 0. Its helpers end when it is freed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._launches = np.zeros(CACHE_LINE, np.int64)
        self._inboxes = [Inbox() for _ in range(1, size)]
        for number, inbox in enumerate(self._inboxes, 1):
            helper = threading.Thread(target=_help, args=(number, inbox), name=f"kernel_{number}", daemon=True)
            helper.start()
            _inbox_by_helper[helper] = inbox
            weakref.finalize(self, inbox.put, None)

    def launch(self, loop: Callable[..., None], count: int, arguments: Sequence[Any]) -> None:
        """Runs `loop(thread, count, counters, launches, launch, *arguments)` on each thread, until `count` are done.

        The loop counts what it has done in `counters`. On the calling thread, it first adds 1 to `launches`.
        """
        counters = np.zeros((self.size + 1, CACHE_LINE), np.int64)
        shared = count, counters, self._launches, int(self._launches[0]) + 1, *arguments
        failures: list[Exception] = []

        def run_in_helper(thread: int) -> None:
            try:
                loop(thread, *shared)
            except Exception as error:  # Its part will never be finished, so the caller must hear of it.
                failures.append(error)

        self.hand_out(run_in_helper)
        loop(CALLER, *shared)
        while counters[FINISHED, 0] < count:  # A helper has a long part, or has lost its core.
            if failures:
                raise failures[0]
            time.sleep(NAP_SECONDS)

    def hand_out(self, job: Job) -> None:
        """To each helper. Nothing here waits for them."""
        for inbox in self._inboxes:
            inbox.put(job)


class _PerThread(threading.local):
    team: Team | None = None


_per_thread = cache_per_process(_PerThread)


def own_team() -> Team:
    """Each launching thread has its own, with as many threads as torch has on it."""
    size = torch.get_num_threads()
    own = _per_thread()
    if own.team is None or own.team.size != size:
        own.team = Team(size)
    return own.team


def share_out(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Each item's result. The caller and its helpers each take the next item until none is left.

    For work that launches no kernels, and spends its time in calls that release the GIL.
    """
    untaken = enumerate(items)
    results: dict[int, Result] = {}

    def take_items(thread: int, count: int, counters: Any, launches: Any, launch: int) -> None:
        if thread == CALLER:
            launches[0] += 1
        done = 0
        for number, item in untaken:
            results[number] = work(item)
            done += 1
        _report_and_wait(done, thread, count, counters, launches, launch)

    own_team().launch(take_items, len(items), ())
    return [results[number] for number in range(len(items))]


def _help(number: int, inbox: Inbox) -> None:
    while (job := inbox.get()) is not None:
        job(number)
        del job  # It holds the frame's arrays.


@atexit.register
def _end_helpers() -> None:
    """A helper that is still freeing a tensor when Python shuts down would abort the process."""
    for helper, inbox in list(_inbox_by_helper.items()):
        inbox.put(None)
        helper.join()
