"""A scan as it was read from a message or a file."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.clouds.features import usable_rows
from sold2_ros.clouds.points import finite_rows
from sold2_ros.geometry.rigid import Points


class Scan(NamedTuple):
    """Descriptors at positions, and, if there is one, a denser cloud for the patches. A raw scan has no descriptors."""

    positions: Points
    features: NDArray[Any] | None = None
    points: Points | None = None
    descriptor_name: str = ""

    def has_usable_row(self) -> bool:
        is_usable = finite_rows(self.positions)
        if self.features is not None:
            is_usable &= usable_rows(torch.from_numpy(self.features))
        return bool(is_usable.any())

    def has_same_rows_as(self, other: "Scan") -> bool:
        if not np.array_equal(self.positions, other.positions, equal_nan=True):
            return False
        if self.features is None or other.features is None:
            return self.features is other.features
        return np.array_equal(self.features, other.features, equal_nan=True)
