"""Finds the first matches, by looks alone, and keeps those that their neighbours bear out."""

import math

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import cpu_function, scalar
from sold2_ros.lines.matching.grid import grid_of, nearest
from sold2_ros.lines.matching.plane import Ends, Points, middles_of, norm, unit

MIN_SIMILARITY = 0.55
MAX_COST_RATIO = 0.75  # Of the best to the next best. Without this, a row of windows can match one window along.
NEIGHBOURS = 12
MIN_AGREEING = 5
MIN_TURN_COSINE = math.cos(math.radians(20))  # Neighbours turn alike, within this angle.
MAX_STRETCH = 0.35  # The way from a match to its neighbour may change by this share of its length,
MAX_SLIDE = 10.0  # by up to this many pixels if their lengths change,
END_NOISE = 3.0  # and by this many in any case.
ZOOM_LINKS = 200  # Enough for a median.


@cpu_function
def mutual_best(
    similarities: NDArray[np.float32], first: Ends, second: Ends, cost_per_pixel: float
) -> NDArray[np.int64]:
    """The (K, 2) pairs in which each is clearly the other's best. Of segments that look alike, the nearer is better."""
    rows, columns = similarities.shape
    best_column, best_row = np.full(rows, -1), np.full(columns, -1)
    row_costs, column_costs = np.full((rows, 2), np.inf), np.full((columns, 2), np.inf)  # The lowest, and the next.
    for row in range(rows):
        for column in range(columns):
            if similarities[row, column] < MIN_SIMILARITY:
                continue
            distance = (norm(first[row, 0] - second[column, 0]) + norm(first[row, 1] - second[column, 1])) / 2
            cost = max(1 - similarities[row, column], 0) + cost_per_pixel * distance
            if _is_lowest_yet(row_costs, row, cost):
                best_column[row] = column
            if _is_lowest_yet(column_costs, column, cost):
                best_row[column] = row

    is_clear = np.zeros(rows, np.bool_)
    for row in range(rows):
        column = best_column[row]
        if column >= 0 and best_row[column] == row:
            runner_up = min(row_costs[row, 1], column_costs[column, 1])
            is_clear[row] = row_costs[row, 0] <= MAX_COST_RATIO * runner_up
    return np.column_stack((np.flatnonzero(is_clear), best_column[is_clear]))


@scalar
def _is_lowest_yet(costs: NDArray[np.float64], index: int, cost: float) -> bool:
    """Notes a cost in a row that holds the lowest so far and the next."""
    lowest = costs[index, 0]
    costs[index, 0], costs[index, 1] = min(lowest, cost), min(costs[index, 1], max(lowest, cost))
    return bool(cost < lowest)


@cpu_function
def is_borne_out(first: Ends, second: Ends, min_agreeing: int) -> NDArray[np.bool_]:
    """For matches from each row of `first` to that of `second`: whether enough of its neighbours move as it does."""
    middles, new_middles = middles_of(first), middles_of(second)
    steps, new_steps = first[:, 1] - first[:, 0], second[:, 1] - second[:, 0]
    turns = np.array([unit(new_steps[match] * steps[match].conjugate()) for match in range(len(first))])
    links = _neighbours_that_turn_alike(middles, turns)
    agreeing = np.zeros(len(first), np.int64)
    if len(links) == 0:
        return agreeing >= min_agreeing

    # The zoom comes from the distances between segments. Their lengths also change when they split.
    some_links = links[:: len(links) // ZOOM_LINKS + 1]
    ratios = [(norm(new_middles[b] - new_middles[a]) + 1) / (norm(middles[b] - middles[a]) + 1) for a, b in some_links]
    zoom = np.median(np.array(ratios))
    for match, other in links:
        expected = (middles[other] - middles[match]) * turns[match] * zoom
        miss = norm(new_middles[other] - new_middles[match] - expected)
        slide = 0.0  # How far the middle of a part can be from that of its whole.
        for segment in (match, other):
            slide += abs(norm(new_steps[segment]) - zoom * norm(steps[segment])) / 2
        if miss <= MAX_STRETCH * norm(expected) + min(slide, MAX_SLIDE) + END_NOISE:
            agreeing[match] += 1
    return agreeing >= min_agreeing


@scalar
def _neighbours_that_turn_alike(middles: Points, turns: Points) -> list[tuple[int, int]]:
    """Each match with each such neighbour."""
    grid = grid_of(middles, middles)
    neighbours, squares = np.empty(NEIGHBOURS + 1, np.int64), np.empty(NEIGHBOURS + 1)  # The nearest is itself.
    links = []
    for match in range(len(middles)):
        for rank in range(nearest(grid, middles, middles[match], neighbours, squares)):
            other = neighbours[rank]
            if other != match and (turns[other] * turns[match].conjugate()).real >= MIN_TURN_COSINE:
                links.append((match, other))
    return links
