"""Camera geometry."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Projection:
    """The pinhole camera of CameraInfo's P: u = (fx X + tx) / Z + cx, and likewise v."""

    fx: float
    fy: float
    cx: float
    cy: float
    tx: float = 0.0
    ty: float = 0.0

    @classmethod
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Projection":
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    def of_window(self, left: int, top: int, x_scale: float, y_scale: float) -> "Projection":
        """The same camera after its image is cropped at (left, top) and then resized."""
        cx, cy = (self.cx - left + 0.5) * x_scale - 0.5, (self.cy - top + 0.5) * y_scale - 0.5
        return Projection(self.fx * x_scale, self.fy * y_scale, cx, cy, self.tx * x_scale, self.ty * y_scale)

    def on_plane(self, pixels: NDArray[np.float32], depth: float) -> NDArray[np.float64]:
        """The (N, 3) points at `depth` that project to the (N, 2) pixels."""
        across = ((pixels - np.array([self.cx, self.cy])) * depth - (self.tx, self.ty)) / (self.fx, self.fy)
        return np.column_stack([across, np.full(len(pixels), depth)])
