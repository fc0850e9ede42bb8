"""ROS's three distortion models, both ways.

A ray at the angle θ off the axis, in the unit direction u round it, appears at `radius(θ) u + tangential(θ, u)`.
With r = tan θ:

    equidistant          radius = θ (1 + k1 θ² + k2 θ⁴ + k3 θ⁶ + k4 θ⁸), and no tangential part
    rational_polynomial  radius = r (1 + k1 r² + k2 r⁴ + k3 r⁶) / (1 + k4 r² + k5 r⁴ + k6 r⁶)
                         tangential = r² (p + 2 (u · p) u), where p = (p2, p1)
    plumb_bob            the same, with k4 = k5 = k6 = 0

The radius is kept as a table. That reaches past 90 degrees, where OpenCV's functions stop, and it can be inverted
where their iteration diverges.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.polynomial import polyval
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import Vector
from sold2_ros.kernels import first_at_least, scalar

PLUMB_BOB = "plumb_bob"
RATIONAL = "rational_polynomial"
EQUIDISTANT = "equidistant"
COEFFICIENTS = {PLUMB_BOB: 5, RATIONAL: 8, EQUIDISTANT: 4}

TABLE_SIZE = 8192
ANGLE_STEP = math.pi / (TABLE_SIZE - 1)
MAX_TANGENT_ANGLE = np.radians(80)  # A polynomial in tan θ is not used further out.
MIN_SLOPE = 0.2  # Of the radius against the angle. A flatter polynomial is about to fold back.
TANGENTIAL_ITERATIONS = 5
SETTLED = 1e-8  # At a focal length of 1. An iteration that moves a point less is the last.
TINY = 1e-12  # Gives a point on the axis the direction (0, 0).


class Lens(NamedTuple):
    radii: NDArray[np.float64]  # At every ANGLE_STEP from 0 to π.
    p1: float
    p2: float
    trusted_angle: float  # Beyond it, the tangential part grows no more.


class Polar(NamedTuple):
    """A ray: θ, and the two parts of u."""

    angle: float
    ux: float
    uy: float


@lru_cache(maxsize=16)
def lens_of(model: str, coefficients: tuple[float, ...]) -> Lens:
    count = max(COEFFICIENTS.values())
    padded = (coefficients + (0.0,) * count)[:count]
    angles = np.arange(TABLE_SIZE) * ANGLE_STEP
    if model == EQUIDISTANT:
        k1, k2, k3, k4 = padded[:4]
        p1 = p2 = 0.0
        radii = angles * polyval(angles**2, [1, k1, k2, k3, k4])
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = padded
        tangents = np.tan(angles[angles < MAX_TANGENT_ANGLE])
        radii = tangents * polyval(tangents**2, [1, k1, k2, k3]) / polyval(tangents**2, [1, k4, k5, k6])

    # A fitted polynomial often folds back short of the image's corners. From there on the radius grows with a
    # slope of 1, so that every pixel has one ray.
    fold = _end_of_rise(radii)
    radii = np.concatenate([radii[:fold], radii[fold] + angles[fold:] - angles[fold]])
    return Lens(radii, p1, p2, float(min(angles[fold], MAX_TANGENT_ANGLE)))


def _end_of_rise(radii: NDArray[np.float64]) -> int:
    """The index up to which the radii rise with at least MIN_SLOPE."""
    is_rising = np.diff(radii) > MIN_SLOPE * ANGLE_STEP
    if is_rising.all():
        return len(radii) - 1
    return int(np.flatnonzero(~is_rising)[0])


@scalar
def point_of(lens: Lens, ray: Vector) -> tuple[float, float]:
    """Where a ray of any length appears, at a focal length of 1."""
    off_axis, ux, uy = _length_and_direction(ray[0], ray[1])
    angle = math.atan2(off_axis, ray[2])
    if math.isnan(angle):  # It has no place in the table.
        return math.nan, math.nan
    place = angle / ANGLE_STEP
    row = min(int(place), TABLE_SIZE - 2)
    radius = lens.radii[row] + (lens.radii[row + 1] - lens.radii[row]) * (place - row)
    shift_x, shift_y = _tangential(lens, Polar(angle, ux, uy))
    return radius * ux + shift_x, radius * uy + shift_y


@scalar
def ray_of(lens: Lens, x: float, y: float) -> Vector:
    """The unit ray that appears at a point."""
    ray = _without_radial(lens, x, y)
    # The tangential part depends on the ray, but it is small, so a fixed-point iteration finds both.
    last_x, last_y = 0.0, 0.0
    for _ in range(TANGENTIAL_ITERATIONS):
        shift_x, shift_y = _tangential(lens, ray)
        if abs(shift_x - last_x) + abs(shift_y - last_y) < SETTLED:
            break
        ray = _without_radial(lens, x - shift_x, y - shift_y)
        last_x, last_y = shift_x, shift_y
    off_axis = math.sin(ray.angle)
    return off_axis * ray.ux, off_axis * ray.uy, math.cos(ray.angle)


@scalar
def _without_radial(lens: Lens, x: float, y: float) -> Polar:
    """The ray that the radial part alone takes to a point."""
    radius, ux, uy = _length_and_direction(x, y)
    row = min(max(first_at_least(lens.radii, radius) - 1, 0), TABLE_SIZE - 2)
    share = (radius - lens.radii[row]) / (lens.radii[row + 1] - lens.radii[row])
    return Polar(min((row + share) * ANGLE_STEP, math.pi), ux, uy)


@scalar
def _tangential(lens: Lens, ray: Polar) -> tuple[float, float]:
    if lens.p1 == 0 and lens.p2 == 0:
        return 0.0, 0.0
    squared_tangent = math.tan(min(ray.angle, lens.trusted_angle)) ** 2
    along_p = ray.ux * lens.p2 + ray.uy * lens.p1
    return squared_tangent * (lens.p2 + 2 * along_p * ray.ux), squared_tangent * (lens.p1 + 2 * along_p * ray.uy)


@scalar
def _length_and_direction(x: float, y: float) -> tuple[float, float, float]:
    length = math.sqrt(x * x + y * y)
    scale = 1 / max(length, TINY)
    return length, x * scale, y * scale
