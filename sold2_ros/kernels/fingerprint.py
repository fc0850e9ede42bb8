"""Tells when compiled code is out of date."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from functools import cache
from types import CodeType, ModuleType
from typing import Any

import numpy as np

PACKAGE = __name__.partition(".")[0]


def fingerprint(function: Callable[..., Any]) -> str:
    """A digest that changes with the function's source, its helpers' source and the constants that they read."""
    return hashlib.sha256("\n".join(_ingredients(function, set())).encode()).hexdigest()[:16]


@cache
def source_of(function: Callable[..., Any]) -> str:
    """The decorators call this at import: later, the file may no longer be what was imported."""
    return inspect.getsource(function)


def _ingredients(function: Callable[..., Any], visited: set[Callable[..., Any]]) -> Iterator[str]:
    visited.add(function)
    yield source_of(function)
    for name in sorted(function.__globals__.keys() & _names_in(function.__code__)):
        value = inspect.unwrap(function.__globals__[name])  # An intrinsic wraps the function that defines it.
        if inspect.isfunction(value):
            if value not in visited:
                yield from _ingredients(value, visited)
        elif isinstance(value, ModuleType):
            if value.__name__.startswith(PACKAGE):
                raise TypeError(f"{function.__name__} must import what it needs from {value.__name__} by name")
        elif isinstance(value, type):
            yield f"{name} = {value.__name__}{getattr(value, '_fields', '')}"  # A named tuple's order matters.
        else:
            constant = np.asarray(value)  # Its list prints alike in every version of NumPy.
            yield f"{name} = {constant.dtype} {constant.tolist()}"


def _names_in(code: CodeType) -> set[str]:
    """Also those in its comprehensions and inner functions."""
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*map(_names_in, inner))
