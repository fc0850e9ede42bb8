"""Keeps the library working in a forked process, such as a worker of a `Pool` or a `DataLoader`.

A fork copies only the thread that calls it. A pool that was started before it waits for its threads for ever.
"""

import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_importing_process = os.getpid()


def cache_per_process(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """As `functools.cache`, for results that own threads. A forked process makes its own."""

    @cache
    def in_process(_process: int, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return function(*arguments, **keywords)

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        return in_process(os.getpid(), *arguments, **keywords)  # type: ignore[arg-type]

    return call


def fork_safe(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For functions that use torch. Each thread has its own OpenMP pool, so after a fork they run on a new thread."""

    @wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if _may_have_been_forked():
            return _new_thread().submit(function, *arguments, **keywords).result()
        return function(*arguments, **keywords)

    return call


def _may_have_been_forked() -> bool:
    """Python makes the thread that forked into the new process's main thread."""
    is_child = os.getpid() != _importing_process or multiprocessing.parent_process() is not None
    return is_child and threading.current_thread() is threading.main_thread()


@cache_per_process
def _new_thread() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, thread_name_prefix="fork_safe")
