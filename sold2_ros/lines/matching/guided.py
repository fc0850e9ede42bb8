"""Matches each segment among those that lie where it is predicted to go."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import cpu_function, scalar
from sold2_ros.lines.matching.grid import block_round, grid_of, slots_in_row
from sold2_ros.lines.matching.plane import Ends, norm, unit
from sold2_ros.lines.matching.similarity import similarity_of

MIN_TOLERANCE = 0.6  # Pixels by which a segment may lie beside its prediction at little cost.
TOLERANCE_PER_DOUBT = 1.4
MIN_COSINE = math.cos(math.radians(30))
MIN_OVERLAP = 0.35  # Of the shorter segment. What falls short of this is the gap.

# A score is the descriptors' similarity, less these costs.
MISS_COST = 0.11
GAP_COST = 5.0
TWIST_COST = 0.05

# When pairs compete for a segment, those that cover each other and those of two long segments are preferred.
COVER_PREFERENCE = 0.15
LENGTH_PREFERENCE = 0.4
SURE_LENGTH = 20.0  # Pixels.


class Features(NamedTuple):
    """Described segments, as a CPU function takes them."""

    ends: Ends
    bends: NDArray[np.float32]
    descriptors: NDArray[np.float32]


class Limits(NamedTuple):
    """What a pair must meet."""

    max_miss: float  # In tolerances.
    min_score: float


def guided_matches(
    first: Features,
    doubts: NDArray[np.float64],
    second: Features,
    limits: Limits,
    priorities: NDArray[np.float64] | None = None,
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """(K, 2) pairs, one to one, and their scores. The ends of `first` are the predicted ones, with their `doubts`."""
    pairs, scores, ranks = _candidates(first, doubts, second, limits)
    if priorities is not None:
        ranks += priorities[pairs[:, 0]]
    kept = _one_to_one(pairs, np.argsort(-ranks), max(len(first.ends), len(second.ends)))
    return pairs[kept], scores[kept]


@cpu_function
def _candidates(
    first: Features, doubts: NDArray[np.float64], second: Features, limits: Limits
) -> tuple[NDArray[np.int64], NDArray[np.float64], NDArray[np.float64]]:
    """The (K, 2) pairs that may match, their scores, and what they compete by."""
    grid = grid_of(second.ends[:, 0], second.ends[:, 1])
    last_seen_by = np.full(len(second.ends), -1)  # A segment is listed in several cells.
    owns, others = [], []
    scores, ranks = [], []
    for own in range(len(first.ends)):
        start, end = first.ends[own, 0], first.ends[own, 1]
        tolerance = MIN_TOLERANCE + TOLERANCE_PER_DOUBT * doubts[own]
        block = block_round(grid.cells, start, end, limits.max_miss * tolerance + first.bends[own])
        for row in range(block.top, block.bottom + 1):
            first_slot, stop = slots_in_row(grid, block, row)
            for slot in range(first_slot, stop):
                other = grid.members[slot]
                if last_seen_by[other] == own:
                    continue
                last_seen_by[other] = own
                similarity = similarity_of(first.descriptors, own, second.descriptors, other)
                if similarity < limits.min_score:
                    continue
                slack = abs(first.bends[own] - second.bends[other])  # A part of a curve lies off its whole's chord.
                fit, preference = _fit(
                    start, end, second.ends[other, 0], second.ends[other, 1], tolerance, slack, limits
                )
                score = similarity + fit
                if score >= limits.min_score:
                    owns.append(own)
                    others.append(other)
                    scores.append(score)
                    ranks.append(score + preference)
    return np.column_stack((np.array(owns), np.array(others))), np.array(scores), np.array(ranks)


@cpu_function
def _one_to_one(pairs: NDArray[np.int64], best_first: NDArray[np.int64], segment_count: int) -> NDArray[np.int64]:
    """The rows of the pairs that are left if, in that order, each takes its two segments from all later pairs."""
    is_taken = np.zeros((2, segment_count), np.bool_)
    kept = []
    for row in best_first:
        own, other = pairs[row, 0], pairs[row, 1]
        if not is_taken[0, own] and not is_taken[1, other]:
            is_taken[0, own] = is_taken[1, other] = True
            kept.append(row)
    return np.array(kept)


@scalar
def _fit(
    start: complex,
    end: complex,
    other_start: complex,
    other_end: complex,
    tolerance: float,
    slack: float,
    limits: Limits,
) -> tuple[float, float]:
    """What a pair's places add to its score, which is 0 at best, and how much its overlap is preferred to others."""
    length, other_length = norm(end - start), norm(other_end - other_start)
    if length < other_length:  # The longer one's direction is the surer.
        start, end, other_start, other_end = other_start, other_end, start, end
        length, other_length = other_length, length
    to_own_frame = unit(end - start).conjugate()
    near, far = (other_start - start) * to_own_frame, (other_end - start) * to_own_frame
    if near.real > far.real:
        near, far = far, near
    if far.real - near.real < MIN_COSINE * other_length - 1:
        return -np.inf, 0.0

    miss = max((abs(near.imag) + abs(far.imag)) / 2 - slack, 0.0)
    overlap = min(far.real, length) - max(near.real, 0.0)
    gap = max(MIN_OVERLAP * other_length - overlap, 0.0) / (other_length + tolerance)
    if miss > limits.max_miss * tolerance or GAP_COST * gap > 1:
        return -np.inf, 0.0
    twist = max(abs(far.imag - near.imag) - slack, 0.0) / (2 + 0.1 * other_length)  # An angle, less sure if short.
    cost = MISS_COST * math.log(1 + (miss / tolerance) ** 2) + GAP_COST * gap + TWIST_COST * twist
    cover = max(overlap, 0.0) / (length + 1)
    return -cost, COVER_PREFERENCE * cover + LENGTH_PREFERENCE * math.log(min(other_length + 1, SURE_LENGTH))
