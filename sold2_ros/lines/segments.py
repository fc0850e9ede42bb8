"""The detector's result."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from sold2_ros.geometry.endpoints import as_endpoints

Self = TypeVar("Self", bound="Segments")


@dataclass(frozen=True, eq=False)
class Segments:
    """Line segments, best first. Every field is an array with a row for each segment, and a subclass may add more.

    `endpoints` is (N, 2, 2): two (x, y) points a segment, with pixel centres at integers. From a detector's first
    point to its second, on the image as it is shown, the brighter side is on the left.
    `scores` is (N,): the mean line probability along each.
    """

    endpoints: NDArray[np.float32]
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self: Self, index: Any) -> Self:
        """The segments that a NumPy index selects. An integer gives Segments of one."""
        rows = np.ravel(np.arange(len(self))[index])
        return replace(self, **{name: values.take(rows, axis=0) for name, values in self._arrays().items()})

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        """NumPy sees the endpoints."""
        return np.array(self.endpoints, dtype) if copy else np.asarray(self.endpoints, dtype)

    def with_endpoints(self: Self, endpoints: ArrayLike) -> Self:
        """The same segments with their ends moved."""
        moved = as_endpoints(endpoints).astype(np.float32, copy=False)
        if len(moved) != len(self):
            raise ValueError(f"there are {len(self)} segments, but endpoints for {len(moved)}")
        return replace(self, endpoints=moved)

    def table(self) -> NDArray[np.float32]:
        """A row per segment: x1, y1, x2, y2, score."""
        return np.column_stack([self.endpoints.reshape(-1, 4), self.scores])

    def _arrays(self) -> dict[str, NDArray[Any]]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def concatenated(parts: Sequence[Self]) -> Self:
    """The segments of one or more parts, in their order."""
    names = parts[0]._arrays().keys()
    return replace(parts[0], **{name: np.concatenate([getattr(part, name) for part in parts]) for name in names})
