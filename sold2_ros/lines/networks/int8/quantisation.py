"""Rounds weights and features to integers."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

LEVELS = 255
# AVX2 has no VNNI: it adds two products of a byte and a weight in 16 bits, which saturate with any larger weight.
# Every processor gets the same limit, so that all of them find the same lines.
MAX_WEIGHT = 63
TINY = 1e-12  # Keeps a filter of zeros, or features that are all 0, from a step of 0.


class Quantisation(NamedTuple):
    """A byte stands for the value step * (byte - zero)."""

    step: np.float32
    zero: np.uint8

    @classmethod
    def covering(cls, lowest: float, highest: float) -> "Quantisation":
        """The range is widened to hold 0, with which convolutions pad."""
        lowest, highest = min(lowest, 0), max(highest, TINY)
        step = (highest - lowest) / LEVELS
        return cls(np.float32(step), np.uint8(round(-lowest / step)))


def rounded_filters(filters: NDArray[np.float32]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """The (O, I, H, W) filters as integers, and the step of each.

    Each filter keeps its sum, so that one which ignores brightness still does.
    """
    rows = filters.reshape(len(filters), -1).astype(float)
    steps = np.abs(rows).max(axis=1) / MAX_WEIGHT + TINY
    exact = rows / steps[:, None]
    rounded_down = np.floor(exact)
    remainders = exact - rounded_down
    # The largest remainders are rounded up, as many as the sum needs.
    ranks = np.argsort(-remainders, axis=1).argsort(axis=1)
    is_rounded_up = ranks < np.rint(remainders.sum(axis=1, keepdims=True))
    integers = (rounded_down + is_rounded_up).astype(np.int8)
    return integers.reshape(filters.shape), steps.astype(np.float32)
