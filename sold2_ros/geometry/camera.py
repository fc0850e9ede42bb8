"""A calibrated camera: from pixels to rays, and back."""

import math
from dataclasses import dataclass, replace
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sold2_ros.geometry.endpoints import HasEndpoints, as_endpoints
from sold2_ros.geometry.lens import COEFFICIENTS, EQUIDISTANT, PLUMB_BOB, lens_of
from sold2_ros.geometry.projection import Optics, bends_of, pieces_of, pixels_of, rays_of

CURVE_TOLERANCE = 0.4  # Pixels between a curve and the straight pieces that draw it.
MAX_PIECES = 32

SegmentsType = TypeVar("SegmentsType", bound=HasEndpoints)


@dataclass(frozen=True)
class Camera:
    """A camera's K and D, for the size of the images that it is used with. Without distortion it is a pinhole."""

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    model: str = PLUMB_BOB

    def __post_init__(self) -> None:
        # Any sequence is taken, but a tuple is kept, so that a camera can be a cache's key.
        object.__setattr__(self, "distortion", tuple(np.ravel(self.distortion).astype(float).tolist()))
        is_finite = np.isfinite([self.fx, self.fy, self.cx, self.cy, *self.distortion]).all()
        if not (is_finite and self.fx > 0 and self.fy > 0):
            raise ValueError("a camera needs focal lengths over 0, and no value that is NaN or infinite")
        if self.model not in COEFFICIENTS:
            raise ValueError(f"the distortion model {self.model!r} is not one of {', '.join(COEFFICIENTS)}")
        count = COEFFICIENTS[self.model]
        if any(self.distortion[count:]):
            raise ValueError(f"{self.model} has {count} coefficients, not {len(self.distortion)}")

    @classmethod
    def from_field_of_view(cls, degrees: float, width: int, height: int) -> "Camera":
        """A pinhole with that horizontal field of view."""
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def is_pinhole(self) -> bool:
        return self.model != EQUIDISTANT and not any(self.distortion)

    def cropped_and_resized(self, left: int, top: int, x_scale: float, y_scale: float) -> "Camera":
        """The same camera after its image is cropped at (left, top) and then resized."""
        cx = (self.cx - left + 0.5) * x_scale - 0.5
        cy = (self.cy - top + 0.5) * y_scale - 0.5
        return replace(self, fx=self.fx * x_scale, fy=self.fy * y_scale, cx=cx, cy=cy)

    def on_plane(self, pixels: NDArray[Any], depth: float) -> NDArray[np.float64]:
        """The (N, 3) points at z = `depth` that appear at the (N, 2) pixels."""
        rays = self.rays(pixels)
        return rays * (depth / rays[:, 2:])

    def rays(self, pixels: NDArray[Any]) -> NDArray[np.float64]:
        """The (..., 3) unit rays through (..., 2) pixels: x right, y down, z ahead."""
        if not self.is_pinhole:
            rays = rays_of(self._optics(), _rows(pixels, 2))
            return rays.reshape(*np.shape(pixels)[:-1], 3)
        points = (pixels - np.array([self.cx, self.cy])) / (self.fx, self.fy)
        at_unit_depth = np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)
        return at_unit_depth / np.linalg.norm(at_unit_depth, axis=-1, keepdims=True)

    def pixels(self, rays: NDArray[Any]) -> NDArray[np.float64]:
        """Where (..., 3) rays or points appear."""
        if not self.is_pinhole:
            pixels = pixels_of(self._optics(), _rows(rays, 3))
            return pixels.reshape(*np.shape(rays)[:-1], 2)
        return rays[..., :2] / rays[..., 2:] * (self.fx, self.fy) + (self.cx, self.cy)

    def bend(self, endpoints: NDArray[Any]) -> NDArray[np.float64]:
        """How many pixels the image of each straight edge strays from the chord between its (2, 2) ends."""
        return bends_of(self._optics(), _doubles(endpoints))

    @overload
    def curves(self, segments: SegmentsType) -> SegmentsType: ...
    @overload
    def curves(self, segments: ArrayLike) -> NDArray[Any]: ...
    def curves(self, segments: Any) -> Any:
        """Each segment as short pieces that follow its edge's curve in the raw image. They keep its other fields."""
        endpoints = as_endpoints(segments)
        if self.is_pinhole:
            return segments if isinstance(segments, HasEndpoints) else endpoints
        pieces, owners = self.pieces(endpoints)
        if isinstance(segments, HasEndpoints):
            return segments[owners].with_endpoints(pieces)
        return pieces

    def pieces(self, endpoints: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
        """The (M, 2, 2) pieces of the curves through a lens, and the number of each one's segment."""
        # Cutting a curve into n pieces divides its bend by n².
        counts = np.ceil(np.sqrt(self.bend(endpoints) / CURVE_TOLERANCE)).clip(1, MAX_PIECES).astype(np.int64)
        return pieces_of(self._optics(), _doubles(endpoints), counts), np.repeat(np.arange(len(counts)), counts)

    def _optics(self) -> Optics:
        intrinsics = map(float, (self.fx, self.fy, self.cx, self.cy))
        return Optics(lens_of(self.model, self.distortion), *intrinsics)


def warm_up_lenses() -> None:
    camera = Camera(1, 1, 0, 0, model=EQUIDISTANT)
    ends = np.zeros((1, 2, 2))
    camera.curves(camera.pixels(camera.rays(ends)))


def _rows(values: ArrayLike, width: int) -> NDArray[np.float64]:
    if np.shape(values)[-1:] != (width,):
        raise ValueError(f"expected an array of the shape (..., {width}), not {np.shape(values)}")
    return _doubles(values).reshape(-1, width)


def _doubles(values: ArrayLike) -> NDArray[np.float64]:
    """Any other type or layout would be compiled anew."""
    return np.require(values, np.float64, ["C", "W", "A"])
