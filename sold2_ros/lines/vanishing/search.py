"""Finds the three orthogonal axes that the most length of line points to. Axes are the rows of a 3x3 array."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import cross, unit
from sold2_ros.kernels import cpu_function
from sold2_ros.lines.vanishing.arcs import Arcs
from sold2_ros.lines.vanishing.fitting import Floats, gauss_newton_step, score_of, set_axes, voters_of

GUESSES = 1000
GUESS_ARCS = 128  # Guesses are drawn from, and ranked by, this many of the longest arcs.
RANKED_GUESSES = 100
FINALISTS = 6
ALIKE_COSINE = math.cos(math.radians(5))
FINALIST_ARCS = 300
STEPS = 4  # Of Gauss-Newton, in each round.
GUESS_SLACK = 2.0  # An arc may miss a guess by this many times the usual tolerance.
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
    voters = voters_of(arcs, GUESS_ARCS, GUESS_SLACK)
    for number in range(len(triples)):
        first = unit(cross(arcs.normals[triples[number, 0]], arcs.normals[triples[number, 1]]))
        second = unit(cross(first, arcs.normals[triples[number, 2]]))
        set_axes(guesses[number], first, second)
        if math.isfinite(second[0]):
            scores[number] = score_of(voters, guesses[number])
    return guesses, scores


@cpu_function
def _refine(arcs: Arcs, count: int, frames: Floats, slack: float) -> Floats:
    """Turns each frame in place to fit the longest `count` arcs, and returns their scores."""
    scores = np.zeros(len(frames))
    voters = voters_of(arcs, count, slack)
    for number in range(len(frames)):
        for _ in range(STEPS):
            gauss_newton_step(voters, frames[number])
        scores[number] = score_of(voters, frames[number])
    return scores
