"""Times a call."""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cv2
import torch

from sold2_ros.runtime.threads import Threads

WARM_UP_CALLS = 2  # A GPU captures its graph on the second.
MIN_CALLS = 3
MIN_SECONDS = 1.0
MIN_INTERLEAVED_SECONDS = 3.0  # For each call. A shared host can slow one core for a second or more.
PAUSE_WEIGHT = 1 / 3  # Pauses count only in part towards MIN_SECONDS, so that enough calls are timed.


def milliseconds(call: Callable[[Any], object], inputs: Sequence[Any], pause: float = 0) -> float:
    """The median time of a call, over all the inputs.

    A `pause` before each call is like that between a camera's frames, when caches cool and threads fall asleep.
    """
    for _ in range(WARM_UP_CALLS):
        call(inputs[0])
    min_calls = max(len(inputs), MIN_CALLS)
    seconds: list[float] = []
    while len(seconds) < min_calls or sum(seconds) + PAUSE_WEIGHT * pause * len(seconds) < MIN_SECONDS:
        if pause:
            time.sleep(pause)
        start = time.perf_counter()
        call(inputs[len(seconds) % len(inputs)])
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds)


def interleaved_milliseconds(calls: Sequence[Callable[[Any], object]], inputs: Sequence[Any]) -> list[float]:
    """The median time of each call. They take turns, a lap of the inputs at a time, so that drift favours none."""
    for call in calls:
        for _ in range(WARM_UP_CALLS):
            call(inputs[0])
    seconds: list[list[float]] = [[] for _ in calls]
    while len(seconds[0]) < MIN_CALLS or sum(map(sum, seconds)) < MIN_INTERLEAVED_SECONDS * len(calls):
        for call, own_seconds in zip(calls, seconds, strict=True):
            for value in inputs:
                start = time.perf_counter()
                call(value)
                own_seconds.append(time.perf_counter() - start)
    return [1e3 * statistics.median(own_seconds) for own_seconds in seconds]


@contextmanager
def on_one_core() -> Iterator[None]:
    threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    Threads(1).apply()
    yield
    torch.set_num_threads(threads)
    cv2.setNumThreads(opencv_threads)


def mean_milliseconds(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """For comparing rates, where every input counts."""
    return milliseconds(lambda all_inputs: list(map(call, all_inputs)), [inputs]) / len(inputs)
