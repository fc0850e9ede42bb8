"""From two sets of described segments to their matches."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.description.describer import DescribedSegments
from sold2_ros.lines.description.network import DESCRIPTOR_SIZE
from sold2_ros.lines.matching.flat_scenes import moved_by_homography
from sold2_ros.lines.matching.guided import Features, Limits, guided_matches
from sold2_ros.lines.matching.motion import predict
from sold2_ros.lines.matching.plane import Ends, as_complex, as_real
from sold2_ros.lines.matching.seeds import MIN_AGREEING, is_borne_out, mutual_best
from sold2_ros.lines.matching.similarity import all_similarities

SURE_SCORE = 0.5  # Matches with this score guide the next pass.
MIN_SURE = 10  # With fewer, the images share nothing.
HOMOGRAPHY_DOUBT = 0.7  # Pixels.


class Effort(NamedTuple):
    """How widely to search."""

    max_seeds: int  # The longest segments of each image. Only those are compared all with all.
    passes: int
    cost_per_pixel: float  # What moving takes off a seed's similarity.
    limits: Limits
    tries_homography: bool


class Outcome(NamedTuple):
    pairs: NDArray[np.int64]  # (K, 2), one to one.
    scores: NDArray[np.float64]
    predicted: NDArray[np.float32]  # Where each span of the first image goes.


def match_segments(
    first: DescribedSegments,
    second: DescribedSegments,
    effort: Effort,
    priorities: NDArray[np.float64] | None = None,
    may_seed: NDArray[np.bool_] | bool = True,
) -> Outcome | None:
    """None if the images share nothing.

    Each of the `first` segments may have a priority, which adds to its score when it competes for a partner.
    """
    fewest = min(len(first), len(second))
    if fewest == 0:
        return None
    own, others = _features(first), _features(second)
    # A bare scene cannot give as much evidence, and one or two segments can give none.
    min_agreeing = min(MIN_AGREEING, fewest // 6 + 1) if fewest > 2 else 0
    min_sure = min(MIN_SURE, fewest // 4 + 1)
    guides = _seeds(own, others, may_seed, effort, min_agreeing)
    if len(guides) == 0:
        return None

    if effort.tries_homography:
        guides = _overruled_by_homography(guides, own, others, effort.limits)

    for _ in range(effort.passes):
        predicted, doubts = predict(own.ends, own.ends[guides[:, 0]], others.ends[guides[:, 1]])
        pairs, scores = guided_matches(own._replace(ends=predicted), doubts, others, effort.limits, priorities)
        guides = pairs[scores > SURE_SCORE]
        if len(guides) < min_sure:
            return None
    return Outcome(pairs, scores, as_real(predicted))


def _overruled_by_homography(
    seeds: NDArray[np.int64], own: Features, others: Features, limits: Limits
) -> NDArray[np.int64]:
    """The sure matches under the seeds' homography, if they have one, and those seeds that do not contradict them."""
    predicted = moved_by_homography(own.ends, own.ends[seeds[:, 0]], others.ends[seeds[:, 1]])
    if predicted is None:
        return seeds
    doubts = np.full(len(predicted), HOMOGRAPHY_DOUBT)
    pairs, scores = guided_matches(own._replace(ends=predicted), doubts, others, limits)
    sure = pairs[scores > SURE_SCORE]
    is_overruled = np.isin(seeds[:, 0], sure[:, 0]) | np.isin(seeds[:, 1], sure[:, 1])
    return np.concatenate([sure, seeds[~is_overruled]])


def _features(segments: DescribedSegments) -> Features:
    if segments.descriptors.shape != (len(segments), DESCRIPTOR_SIZE):
        raise ValueError(
            f"each segment needs {DESCRIPTOR_SIZE} values, but the descriptors are {segments.descriptors.shape}"
        )
    bends = np.require(segments.bends, np.float32, ["C", "W"])
    descriptors = np.require(segments.descriptors, np.float32, ["C", "W"])
    return Features(as_complex(segments.spans), bends, descriptors)


def _seeds(
    own: Features, others: Features, may_seed: NDArray[np.bool_] | bool, effort: Effort, min_agreeing: int
) -> NDArray[np.int64]:
    own_rows = np.flatnonzero(np.broadcast_to(may_seed, len(own.ends)))
    # Where one side has few segments, the other can afford more.
    comparisons = effort.max_seeds**2
    own_count = max(effort.max_seeds, comparisons // len(others.ends))
    other_count = max(effort.max_seeds, comparisons // len(own_rows))
    own_rows = _longest(own.ends, own_rows, own_count)
    other_rows = _longest(others.ends, np.arange(len(others.ends)), other_count)

    similarities = all_similarities(own.descriptors[own_rows], others.descriptors[other_rows])
    found = mutual_best(similarities, own.ends[own_rows], others.ends[other_rows], effort.cost_per_pixel)
    pairs = np.column_stack([own_rows[found[:, 0]], other_rows[found[:, 1]]])
    if len(pairs) == 0:
        return pairs
    return pairs[is_borne_out(own.ends[pairs[:, 0]], others.ends[pairs[:, 1]], min_agreeing)]


def _longest(ends: Ends, rows: NDArray[np.int64], count: int) -> NDArray[np.int64]:
    lengths = np.abs(ends[:, 1] - ends[:, 0])[rows]
    return rows[np.argsort(-lengths)[:count]]
