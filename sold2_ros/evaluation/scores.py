"""Compares two sets of (N, 2, 2) segments."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

Lines = NDArray[Any]
Detect = Callable[[NDArray[Any]], Lines]  # A grey picture to its segments.

MIN_LENGTH = 15.0  # Pixels. Shorter segments are not counted, but may be partners.
MAX_GAP = 5.0  # Pixels, between two segments that are paired.
MAX_DISTANCE = 2.0  # Pixels, from a line to another that it runs along.
MIN_PARALLEL_COSINE = np.cos(np.radians(10))
MIN_OVERLAP = 0.5
LONG_EDGE = 150.0  # Pixels.
WHOLE_SHARE = 0.9
UNPAIRED = 1e3  # The gap of two segments that cannot be paired.


class Ratio(NamedTuple):
    """A score before its division, so that both terms can be summed over photos."""

    part: float
    whole: float


def lengths(lines: Lines) -> NDArray[np.float64]:
    spans = lines[:, 1] - lines[:, 0]
    return np.hypot(spans[:, 0], spans[:, 1])


def long_ones(lines: Lines) -> Lines:
    return lines[lengths(lines) >= MIN_LENGTH]


def length_along(lines: Lines, others: Lines) -> Ratio:
    """The pixels of `lines` that run near and parallel to any of `others`, out of all their pixels."""
    points, directions = _sample_each_pixel(lines)
    other_points, other_directions = _sample_each_pixel(others)
    neighbours = KDTree(points).sparse_distance_matrix(KDTree(other_points), MAX_DISTANCE, output_type="ndarray")
    cosines = np.einsum("nk,nk->n", directions[neighbours["i"]], other_directions[neighbours["j"]])
    is_parallel = np.abs(cosines) > MIN_PARALLEL_COSINE
    covered = np.unique(neighbours["i"][is_parallel])
    return Ratio(len(covered), len(points))


def found_whole(labels: Lines, lines: Lines) -> Ratio:
    """The long edges among the labels that one of `lines` runs along for nearly all of their length, out of all."""
    edges = labels[lengths(labels) > LONG_EDGE]
    ends = _as_complex(lines)
    starts, spans = ends[:, :1], ends[:, 1:] - ends[:, :1]
    whole = 0
    for edge in edges:
        points, _ = _sample_each_pixel(edge[None])
        on_line_axes = (_as_complex(points) - starts) / spans  # See _gaps_and_overlaps.
        distances = np.abs((on_line_axes - on_line_axes.real.clip(0, 1)) * spans)
        whole += bool(((distances <= MAX_DISTANCE).mean(axis=1) >= WHOLE_SHARE).any())
    return Ratio(whole, len(edges))


def end_gaps(lines: Lines, others: Lines) -> NDArray[np.float64]:
    """For each pair, the summed distance between their ends, whichever way round."""
    ends = _as_complex(lines)[:, None]
    other_ends = _as_complex(others)
    same_way = np.abs(ends - other_ends).sum(axis=2)
    opposite_way = np.abs(ends - other_ends[:, ::-1]).sum(axis=2)
    return np.minimum(same_way, opposite_way)


def side_gaps(lines: Lines, others: Lines) -> NDArray[np.float64]:
    """For each pair that overlaps by half, the summed distance of one's ends from the other's line.

    The gap and the overlap are both the mean of the two ways round.
    """
    gaps, overlaps = _gaps_and_overlaps(lines, others)
    other_gaps, other_overlaps = _gaps_and_overlaps(others, lines)
    do_overlap = overlaps + other_overlaps.T >= 2 * MIN_OVERLAP
    return np.where(do_overlap, (gaps + other_gaps.T) / 2, UNPAIRED)


def found_again(lines: Lines, others: Lines, gaps: NDArray[np.float64]) -> tuple[Ratio, Ratio]:
    """Pairs the segments one to one, and returns the repeatability and the localisation error.

    The first is the long segments that are paired, out of all long ones. The second is the summed gap over the pairs.
    """
    is_long = lengths(lines) >= MIN_LENGTH
    other_is_long = lengths(others) >= MIN_LENGTH
    may_pair = (gaps <= MAX_GAP) & (is_long[:, None] | other_is_long)
    rows, columns = linear_sum_assignment(np.where(may_pair, gaps, UNPAIRED))
    is_pair = may_pair[rows, columns]
    rows, columns = rows[is_pair], columns[is_pair]

    long_and_paired = is_long[rows].sum() + other_is_long[columns].sum()
    repeatability = Ratio(long_and_paired, int(is_long.sum() + other_is_long.sum()))
    localisation_error = Ratio(gaps[rows, columns].sum(), len(rows))
    return repeatability, localisation_error


def _sample_each_pixel(lines: Lines) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Points about a pixel apart along all the lines, and the unit direction at each."""
    counts = np.ceil(lengths(lines)).astype(int)
    starts = lines[:, 0].repeat(counts, axis=0)
    spans = (lines[:, 1] - lines[:, 0]).repeat(counts, axis=0)
    first_samples = counts.cumsum() - counts
    numbers_in_line = np.arange(counts.sum()) - first_samples.repeat(counts)
    fractions = (numbers_in_line + 0.5) / counts.repeat(counts)
    points = starts + fractions[:, None] * spans
    directions = spans / lengths(lines).repeat(counts)[:, None]
    return points, directions


def _gaps_and_overlaps(lines: Lines, others: Lines) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """For each line and each other: the summed distance of the other's ends from it, and the share of it covered."""
    ends = _as_complex(lines)
    start = ends[:, 0, None, None]
    end = ends[:, 1, None, None]
    # z = (point - start) / (end - start) puts the line on the real axis from 0 to 1.
    # The real part is then the position along the line, and the imaginary part the distance from it, in its lengths.
    other_ends = (_as_complex(others) - start) / (end - start)
    gaps = np.abs(other_ends.imag).sum(axis=2) * lengths(lines)[:, None]
    overlaps = np.ptp(other_ends.real.clip(0, 1), axis=2)
    return gaps, overlaps


def _as_complex(lines: Lines) -> NDArray[np.complex128]:
    """(N, 2) ends, each as x + iy."""
    return lines[..., 0] + 1j * lines[..., 1]
