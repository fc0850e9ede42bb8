"""Lets several threads work on one index, such as a row of pixels or a long segment.

On CUDA a team is a warp, and `cuda.py` supplies these functions. On a CPU it is one thread, whose loops vectorise.
Either all members reach a `total` or a `meet`, or none does.
"""

from typing import TypeVar

import numpy as np
from numba.extending import overload

Number = TypeVar("Number", int, float)


def share(count: int) -> range:
    """This member's part of `range(count)`. Whatever the count, a number goes to the same member."""
    return range(np.uint64(max(count, 0)))  # Unsigned, or a loop's loads would become gathers.


def total(value: Number) -> Number:
    """The sum of `value` over the team, the same for every member."""
    return value


def meet() -> None:
    """Wait for the others, so that each may read what any has written."""


overload(share, target="cpu", strict=False)(lambda count: share)
overload(total, target="cpu", strict=False)(lambda value: total)
overload(meet, target="cpu", strict=False)(lambda: meet)
