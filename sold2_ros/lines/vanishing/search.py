"""Finds the three orthogonal axes that the most length of line points to. Axes are the rows of a 3x3 array.

An arc's miss is the distance of its ends from the line through its middle and a vanishing point, in pixels.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import Vector, cross, dot, minus, scaled, unit
from sold2_ros.kernels import cpu_function, scalar
from sold2_ros.lines.vanishing.arcs import Arcs

Floats = NDArray[np.float64]

GUESSES = 600
GUESS_ARCS = 100  # Guesses are drawn from, and ranked by, this many of the longest arcs.
RANKED_GUESSES = 60
FINALISTS = 6
ALIKE_COSINE = math.cos(math.radians(5))
FINALIST_ARCS = 300
STEPS = 4  # Of Gauss-Newton, in each round.
# An arc fits while it misses by less than a distance plus a share of its half length. A guess is allowed more.
FIT_PIXELS = 0.7
FIT_SHARE = 0.015
GUESS_SLACK = 2.0
MAX_TRUSTED_HALF_LENGTH = 40  # Past this, the error is that of the building and the lens, and not of the ends.
DAMPING = 1e-6
DRAWS = np.random.default_rng(0).random((GUESSES, 3))  # The same for every call, and so is the answer.


class Candidates(NamedTuple):
    axes: Floats  # (K, 3, 3)
    scores: Floats

    def rival_score(self, axes: Floats) -> float:
        """The best score of a frame that is not this one."""
        return float(self.scores[~are_alike(self.axes, axes)].max(initial=0))


def search(arcs: Arcs) -> Candidates:
    """The best few guesses that differ, each refined."""
    cumulative_length = arcs.half_lengths[:GUESS_ARCS].cumsum()
    triples = np.searchsorted(cumulative_length, DRAWS * cumulative_length[-1])
    guesses, scores = _guesses(arcs, triples)
    ranked = guesses[np.argsort(-scores, kind="stable")[:RANKED_GUESSES]]
    finalists: list[Floats] = []
    while len(ranked) and len(finalists) < FINALISTS:
        finalists.append(ranked[0])
        ranked = ranked[1:][~are_alike(ranked[1:], ranked[0])]
    axes = np.array(finalists, order="C")
    _refine(arcs, FINALIST_ARCS, axes, GUESS_SLACK)
    return Candidates(axes, _refine(arcs, FINALIST_ARCS, axes, 1.0))


def polished(arcs: Arcs, axes: Floats) -> Floats:
    """The axes, fitted to all the arcs."""
    frames = np.array([axes], order="C")
    _refine(arcs, len(arcs.normals), frames, 1.0)
    return frames[0]


def are_alike(frames: Floats, axes: Floats) -> NDArray[np.bool_]:
    """For each of the (K, 3, 3) frames: whether it has these axes, by any names and signs."""
    cosines = np.abs(frames @ axes.T).max(axis=2)
    return cosines.min(axis=1) > ALIKE_COSINE


@cpu_function
def _guesses(arcs: Arcs, triples: NDArray[np.intp]) -> tuple[Floats, Floats]:
    """Two arcs meet at the first axis, and the second is at a right angle to it on the third arc's circle."""
    guesses = np.empty((len(triples), 3, 3))
    scores = np.zeros(len(triples))
    for number in range(len(triples)):
        first = unit(cross(arcs.normals[triples[number, 0]], arcs.normals[triples[number, 1]]))
        second = unit(cross(first, arcs.normals[triples[number, 2]]))
        _set_axes(guesses[number], first, second)
        if math.isfinite(second[0]):
            scores[number] = _score(arcs, GUESS_ARCS, guesses[number], GUESS_SLACK)
    return guesses, scores


@cpu_function
def _refine(arcs: Arcs, count: int, frames: Floats, slack: float) -> Floats:
    """Turns each frame in place to fit the longest `count` arcs, and returns their scores."""
    scores = np.zeros(len(frames))
    for number in range(len(frames)):
        for _ in range(STEPS):
            _gauss_newton_step(arcs, count, frames[number], slack)
        scores[number] = _score(arcs, count, frames[number], slack)
    return scores


@scalar
def _score(arcs: Arcs, count: int, axes: Floats, slack: float) -> float:
    score = 0.0
    for arc in range(min(count, len(arcs.normals))):
        _, fit = _nearest_axis(arcs, arc, axes, slack)
        score += arcs.half_lengths[arc] * fit
    return score


@scalar
def _nearest_axis(arcs: Arcs, arc: int, axes: Floats, slack: float) -> tuple[int, float]:
    """Its number, and how well the arc fits it: from 1 for no miss, down to 0 at the tolerance."""
    half_length = arcs.half_lengths[arc]
    tolerance = slack * (FIT_PIXELS + FIT_SHARE * half_length)
    nearest, best_fit = 0, 0.0
    for axis in range(3):
        off_plane = dot(arcs.normals[arc], axes[axis])
        squared_sine = off_plane**2 / (1 - dot(arcs.middles[arc], axes[axis]) ** 2)
        fit = 1 - squared_sine * (half_length / tolerance) ** 2
        if best_fit < fit <= 1:
            nearest, best_fit = axis, fit
    return nearest, best_fit


@scalar
def _gauss_newton_step(arcs: Arcs, count: int, axes: Floats, slack: float) -> None:
    """With Tukey's weights. A small turn t moves an axis d by t x d, which changes n · d by t · (d x n)."""
    hessian = np.zeros((3, 3))
    gradient = np.zeros(3)
    for arc in range(min(count, len(arcs.normals))):
        axis, fit = _nearest_axis(arcs, arc, axes, slack)
        if fit == 0:
            continue
        half_length = min(arcs.half_lengths[arc], MAX_TRUSTED_HALF_LENGTH)
        weight = (fit * half_length) ** 2 / (1 - dot(arcs.middles[arc], axes[axis]) ** 2)
        slope = cross(axes[axis], arcs.normals[arc])
        off_plane = dot(arcs.normals[arc], axes[axis])
        for row in range(3):
            gradient[row] += weight * slope[row] * off_plane
            for column in range(3):
                hessian[row, column] += weight * slope[row] * slope[column]
    for row in range(3):
        hessian[row, row] += DAMPING * (1 + hessian[0, 0] + hessian[1, 1] + hessian[2, 2])
    turn = _solved(hessian, gradient)
    first = unit(minus(axes[0], cross(turn, axes[0])))
    second = minus(axes[1], cross(turn, axes[1]))
    _set_axes(axes, first, unit(cross(cross(first, second), first)))


@scalar
def _solved(matrix: Floats, right_side: Floats) -> Vector:
    """Cramer's rule, for a symmetric 3x3 matrix."""
    cofactors = cross(matrix[1], matrix[2]), cross(matrix[2], matrix[0]), cross(matrix[0], matrix[1])
    numerators = dot(cofactors[0], right_side), dot(cofactors[1], right_side), dot(cofactors[2], right_side)
    return scaled(numerators, 1 / dot(matrix[0], cofactors[0]))


@scalar
def _set_axes(axes: Floats, first: Vector, second: Vector) -> None:
    third = cross(first, second)
    for column in range(3):
        axes[0, column] = first[column]
        axes[1, column] = second[column]
        axes[2, column] = third[column]
