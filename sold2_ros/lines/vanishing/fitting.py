"""How well arcs fit three orthogonal axes, and the turn that makes them fit better. Axes are the rows of a 3x3 array.

An arc's miss is the distance of its ends from the line through its middle and a vanishing point, in pixels.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import Vector, cross, dot, minus, scaled, unit
from sold2_ros.kernels import f32, scalar, summing
from sold2_ros.lines.vanishing.arcs import Arcs

Floats = NDArray[np.float64]

# An arc fits while it misses by less than a distance plus a share of its half length.
FIT_PIXELS = 0.7
FIT_SHARE = 0.015
MAX_TRUSTED_HALF_LENGTH = 40  # Past this, the error is that of the building and the lens, and not of the ends.
MAX_VOTE = 90  # Of half length, so that a few very long lines do not decide alone.
TINY = 1e-6  # Keeps an arc that lies on a vanishing point from dividing by 0.
DAMPING = 1e-6


class Voters(NamedTuple):
    """The longest arcs, in single precision and by coordinate, so that scoring them vectorises."""

    normals: NDArray[np.float32]  # (3, N)
    middles: NDArray[np.float32]  # (3, N)
    sharpness: NDArray[np.float32]  # 1 / sin² of the angle at which an arc stops fitting.
    half_lengths: NDArray[np.float32]  # Up to MAX_VOTE.


@scalar
def voters_of(arcs: Arcs, count: int, slack: float) -> Voters:
    count = min(count, len(arcs.normals))
    normals, middles = np.empty((3, count), np.float32), np.empty((3, count), np.float32)
    sharpness, half_lengths = np.empty(count, np.float32), np.empty(count, np.float32)
    for arc in range(count):
        for axis in range(3):
            normals[axis, arc] = arcs.normals[arc, axis]
            middles[axis, arc] = arcs.middles[arc, axis]
        half_length = arcs.half_lengths[arc]
        sharpness[arc] = (half_length / (slack * (FIT_PIXELS + FIT_SHARE * half_length))) ** 2
        half_lengths[arc] = min(half_length, MAX_VOTE)
    return Voters(normals, middles, sharpness, half_lengths)


@summing
def score_of(voters: Voters, axes: Floats) -> float:
    first, second, third = _single(axes[0]), _single(axes[1]), _single(axes[2])
    score = f32(0)
    for arc in range(len(voters.half_lengths)):
        normal = voters.normals[0, arc], voters.normals[1, arc], voters.normals[2, arc]
        middle = voters.middles[0, arc], voters.middles[1, arc], voters.middles[2, arc]
        first_fit = _fit(normal, middle, voters.sharpness[arc], first)
        second_fit = _fit(normal, middle, voters.sharpness[arc], second)
        third_fit = _fit(normal, middle, voters.sharpness[arc], third)
        score += voters.half_lengths[arc] * max(first_fit, second_fit, third_fit, f32(0))
    return score


@scalar
def _single(vector: Vector) -> Vector:
    return f32(vector[0]), f32(vector[1]), f32(vector[2])


@scalar
def _fit(normal: Vector, middle: Vector, sharpness: float, axis: Vector) -> float:
    """1 for an arc that does not miss the axis, and 0 for one that misses by the tolerance."""
    off_plane, toward = dot(normal, axis), dot(middle, axis)
    return f32(1) - sharpness * off_plane * off_plane / max(f32(1) - toward * toward, f32(TINY))


@scalar
def _nearest_axis(normal: Vector, middle: Vector, sharpness: float, axes: Any) -> tuple[int, float]:
    nearest, best_fit = 0, f32(0)
    for axis in range(3):
        fit = _fit(normal, middle, sharpness, axes[axis])
        if fit > best_fit:
            nearest, best_fit = axis, fit
    return nearest, best_fit


@scalar
def gauss_newton_step(voters: Voters, axes: Floats) -> None:
    """With Tukey's weights. A small turn t moves an axis d by t x d, which changes n · d by t · (d x n)."""
    hessian = np.zeros((3, 3))
    gradient = np.zeros(3)
    rows = _single(axes[0]), _single(axes[1]), _single(axes[2])
    for arc in range(len(voters.half_lengths)):
        normal = voters.normals[0, arc], voters.normals[1, arc], voters.normals[2, arc]
        middle = voters.middles[0, arc], voters.middles[1, arc], voters.middles[2, arc]
        axis, fit = _nearest_axis(normal, middle, voters.sharpness[arc], rows)
        if fit <= 0:
            continue
        half_length = min(voters.half_lengths[arc], MAX_TRUSTED_HALF_LENGTH)
        weight = (fit * half_length) ** 2 / max(1 - dot(middle, rows[axis]) ** 2, TINY)
        slope = cross(rows[axis], normal)
        off_plane = dot(normal, rows[axis])
        for row in range(3):
            gradient[row] += weight * slope[row] * off_plane
            for column in range(3):
                hessian[row, column] += weight * slope[row] * slope[column]
    for row in range(3):
        hessian[row, row] += DAMPING * (1 + hessian[0, 0] + hessian[1, 1] + hessian[2, 2])
    turn = _solved(hessian, gradient)
    first = unit(minus(axes[0], cross(turn, axes[0])))
    second = minus(axes[1], cross(turn, axes[1]))
    set_axes(axes, first, unit(cross(cross(first, second), first)))


@scalar
def _solved(matrix: Floats, right_side: Floats) -> Vector:
    """Cramer's rule, for a symmetric 3x3 matrix."""
    cofactors = cross(matrix[1], matrix[2]), cross(matrix[2], matrix[0]), cross(matrix[0], matrix[1])
    numerators = dot(cofactors[0], right_side), dot(cofactors[1], right_side), dot(cofactors[2], right_side)
    return scaled(numerators, 1 / dot(matrix[0], cofactors[0]))


@scalar
def set_axes(axes: Floats, first: Vector, second: Vector) -> None:
    third = cross(first, second)
    for column in range(3):
        axes[0, column] = first[column]
        axes[1, column] = second[column]
        axes[2, column] = third[column]
