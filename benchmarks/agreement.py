"""Compares two sets of (N, 2, 2) segments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def end_gaps(first: NDArray[Any], second: NDArray[Any]) -> NDArray[Any]:
    """For each pair of segments, the larger of the two distances between their ends, whichever way round."""
    straight, flipped = (np.linalg.norm(first[:, None] - each, axis=-1).max(-1) for each in (second, second[:, ::-1]))
    return np.minimum(straight, flipped)


def share_differing(first: NDArray[Any], second: NDArray[Any], tolerance: float = 0.01) -> float:
    """The segments of either set that the other lacks, as a share of the larger set."""
    same = end_gaps(first, second) < tolerance
    return float((~same.any(axis=0)).sum() + (~same.any(axis=1)).sum()) / max(len(first), len(second), 1)
