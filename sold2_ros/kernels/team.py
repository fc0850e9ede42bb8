"""The threads that help a launching thread to run its kernels.

A `ThreadPoolExecutor` would make a future for each launch, which costs a twentieth of a frame's time.
"""

import atexit
import threading
import weakref
from collections.abc import Callable
from queue import SimpleQueue

import numpy as np

from sold2_ros.runtime.forks import cache_per_process

CACHE_LINE = 16  # In counters. Two that are this far apart are never in the same line of the cache.

Job = Callable[[int], None]  # It is given the number of the thread that runs it.
_inbox_by_helper: "weakref.WeakKeyDictionary[threading.Thread, SimpleQueue[Job | None]]" = weakref.WeakKeyDictionary()


class Team:
    """The thread that makes it is number 0. Its helpers end when it is freed."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.launches = np.zeros(CACHE_LINE, np.int64)
        self._inboxes: list[SimpleQueue[Job | None]] = [SimpleQueue() for _ in range(1, size)]
        for number, inbox in enumerate(self._inboxes, 1):
            helper = threading.Thread(target=_help, args=(number, inbox), name=f"kernel_{number}", daemon=True)
            helper.start()
            _inbox_by_helper[helper] = inbox
            weakref.finalize(self, inbox.put, None)

    def hand_out(self, job: Job) -> None:
        """To each helper. Nothing here waits for them."""
        for inbox in self._inboxes:
            inbox.put(job)


class _PerThread(threading.local):
    team: Team | None = None


_per_thread = cache_per_process(_PerThread)


def own_team(size: int) -> Team:
    """Each launching thread has its own."""
    own = _per_thread()
    if own.team is None or own.team.size != size:
        own.team = Team(size)
    return own.team


def _help(number: int, inbox: "SimpleQueue[Job | None]") -> None:
    while (job := inbox.get()) is not None:
        job(number)
        del job  # It holds the frame's arrays.


@atexit.register
def _end_helpers() -> None:
    """A helper that is still freeing a tensor when Python shuts down would abort the process."""
    for helper, inbox in list(_inbox_by_helper.items()):
        inbox.put(None)
        helper.join()
