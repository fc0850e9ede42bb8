"""Finds which line of the map is the same edge as another line."""

import math

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.vectors import Vector, dot, minus, scaled, unit
from sold2_ros.kernels import cpu_function, scalar
from sold2_ros.lines.mapping.fits import NO_TRACK, Floats, Integers

NO_PARTNER = -1
MIN_COSINE = math.cos(math.radians(35))
TRACK_LEEWAY = 3.0  # A line of the same track may be this many times as far off. Further, its id or depth is wrong.


@cpu_function
def partners(
    ends: Floats, tracks: Integers, queries: Integers, depth_slack: Floats, candidate_count: int, tolerance: float
) -> Integers:
    """For each row in `queries`, the row below `candidate_count` that fits it best, or NO_PARTNER.

    `depth_slack` has a vector for each query, along which it may be off by that much more than the `tolerance`.
    """
    boxes = np.empty((len(queries), 2, 3))
    for number in range(len(queries)):
        margin = TRACK_LEEWAY * math.sqrt(tolerance**2 + dot(depth_slack[number], depth_slack[number]))
        _set_box(boxes[number], ends[queries[number]], margin)
    nearby, lows, highs = _within_all(boxes, ends, candidate_count)

    found = np.full(len(queries), NO_PARTNER, np.int64)
    overlaps = np.empty(len(nearby), np.bool_)
    for number, query in enumerate(queries):
        _mark_overlaps(boxes[number], lows, highs, overlaps)
        least_miss = 1.0
        for place in range(len(nearby)):
            if not overlaps[place] or nearby[place] == query:
                continue
            row = nearby[place]
            miss = _miss(ends[query], ends[row], depth_slack[number], tolerance)
            if tracks[query] != NO_TRACK and tracks[query] == tracks[row]:
                miss /= TRACK_LEEWAY
            if miss < least_miss:
                found[number], least_miss = row, miss
    return found


@scalar
def _set_box(box: Floats, line: Floats, margin: float) -> None:
    for axis in range(3):
        box[0, axis] = min(line[0, axis], line[1, axis]) - margin
        box[1, axis] = max(line[0, axis], line[1, axis]) + margin


@scalar
def _within_all(boxes: Floats, ends: Floats, count: int) -> tuple[Integers, Floats, Floats]:
    """The rows that touch the box round all the `boxes`, and the (3, K) low and high corners of their own boxes."""
    hull = np.empty((2, 3))
    for axis in range(3):
        hull[0, axis], hull[1, axis] = math.inf, -math.inf
        for box in boxes:
            hull[0, axis] = min(hull[0, axis], box[0, axis])
            hull[1, axis] = max(hull[1, axis], box[1, axis])
    rows = np.empty(count, np.int64)
    lows, highs = np.empty((3, count)), np.empty((3, count))
    kept = 0
    for row in range(count):
        touches = True
        for axis in range(3):
            lows[axis, kept] = min(ends[row, 0, axis], ends[row, 1, axis])
            highs[axis, kept] = max(ends[row, 0, axis], ends[row, 1, axis])
            touches &= (lows[axis, kept] <= hull[1, axis]) & (highs[axis, kept] >= hull[0, axis])
        rows[kept] = row
        kept += touches
    return rows[:kept], lows, highs


@scalar
def _mark_overlaps(box: Floats, lows: Floats, highs: Floats, overlaps: NDArray[np.bool_]) -> None:
    """It has no branches, so that it vectorises."""
    overlaps[:] = True
    for axis in range(3):
        low, high = box[0, axis], box[1, axis]
        for place in range(len(overlaps)):
            overlaps[place] &= (lows[axis, place] <= high) & (highs[axis, place] >= low)


@scalar
def _miss(first: Floats, second: Floats, slack: Vector, tolerance: float) -> float:
    """How far the shorter line's ends are from the longer line, where 1 is the limit."""
    first_span, second_span = minus(first[1], first[0]), minus(second[1], second[0])
    if abs(dot(unit(first_span), unit(second_span))) < MIN_COSINE:
        return math.inf
    if dot(first_span, first_span) > dot(second_span, second_span):
        longer, shorter, span = first, second, first_span
    else:
        longer, shorter, span = second, first, second_span
    direction = unit(span)
    to_start, to_end = minus(shorter[0], longer[0]), minus(shorter[1], longer[0])
    start_along, end_along = dot(to_start, direction), dot(to_end, direction)
    gap = max(min(start_along, end_along) - dot(span, direction), -max(start_along, end_along))
    if gap > tolerance:
        return math.inf
    slack_across = _across(slack, direction)
    start_miss = _distance(_across(to_start, direction), slack_across, tolerance)
    end_miss = _distance(_across(to_end, direction), slack_across, tolerance)
    return math.sqrt((start_miss**2 + end_miss**2) / 2)


@scalar
def _across(vector: Vector, direction: Vector) -> Vector:
    return minus(vector, scaled(direction, dot(vector, direction)))


@scalar
def _distance(offset: Vector, slack: Vector, tolerance: float) -> float:
    """Mahalanobis distance, for the covariance tolerance² I + slack slackᵀ."""
    excused = dot(offset, slack) ** 2 / (tolerance**2 + dot(slack, slack))
    return math.sqrt(max(dot(offset, offset) - excused, 0.0)) / tolerance
