"""The detector's result."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Segments:
    """Line segments, best first.

    `endpoints` is (N, 2, 2): two (x, y) points a segment, with pixel centres at integers.
    `scores` is (N,): the mean line probability along each.
    """

    endpoints: NDArray[np.float32]
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.scores)

    def table(self) -> NDArray[np.float32]:
        """A row per segment: x1, y1, x2, y2, score."""
        return np.column_stack([self.endpoints.reshape(-1, 4), self.scores])
