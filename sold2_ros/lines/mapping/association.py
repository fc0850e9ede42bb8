"""Finds which line of the map is the same edge as another line."""

import math

import numpy as np

from sold2_ros.geometry.vectors import Vector, dot, minus, scaled, unit
from sold2_ros.kernels import cpu_function, scalar, unsigned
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
    for number, query in enumerate(queries):
        leeway = 1.0 if tracks[query] == NO_TRACK else TRACK_LEEWAY
        margin = leeway * math.sqrt(2 * tolerance**2 + dot(depth_slack[number], depth_slack[number]))
        _set_box(boxes[number], ends[query], margin)

    # The queries are halved again and again by place, and each half keeps only the rows that touch it.
    found = np.full(len(queries), NO_PARTNER, np.int64)
    pending: list[tuple[Integers, Integers]] = [(np.arange(len(queries)), np.arange(candidate_count))]
    while pending:
        numbers, rows = pending.pop()
        hull = _hull(boxes, numbers)
        rows = _touching(hull, ends, rows)
        if len(numbers) == 1:
            number = numbers[0]
            found[number] = _best_row(ends, tracks, queries[number], rows, depth_slack[number], tolerance)
        elif len(rows) > 0:
            split = _partition(boxes, numbers, _longest_axis(hull))
            pending.append((numbers[:split], rows))
            pending.append((numbers[split:], rows))
    return found


@scalar
def _set_box(box: Floats, line: Floats, margin: float) -> None:
    for axis in range(3):
        box[0, axis] = min(line[0, axis], line[1, axis]) - margin
        box[1, axis] = max(line[0, axis], line[1, axis]) + margin


@scalar
def _hull(boxes: Floats, numbers: Integers) -> Floats:
    hull = boxes[numbers[0]].copy()
    for number in numbers:
        for axis in range(3):
            hull[0, axis] = min(hull[0, axis], boxes[number, 0, axis])
            hull[1, axis] = max(hull[1, axis], boxes[number, 1, axis])
    return hull


@scalar
def _touching(box: Floats, ends: Floats, rows: Integers) -> Integers:
    """The rows whose own boxes touch this one. It has no branch to mispredict."""
    kept = np.empty(len(rows), np.int64)
    count = 0
    for row in rows:
        touches = True
        for axis in range(3):
            start, end = ends[unsigned(row), 0, axis], ends[unsigned(row), 1, axis]
            touches &= (min(start, end) <= box[1, axis]) & (max(start, end) >= box[0, axis])
        kept[unsigned(count)] = row
        count += touches
    return kept[:count]


@scalar
def _longest_axis(box: Floats) -> int:
    x_side, y_side, z_side = minus(box[1], box[0])
    if x_side >= max(y_side, z_side):
        return 0
    return 1 if y_side >= z_side else 2


@scalar
def _partition(boxes: Floats, numbers: Integers, axis: int) -> int:
    """Moves the boxes that start below the mean to the front of `numbers`, and says where to cut it in two."""
    mean = 0.0
    for number in numbers:
        mean += boxes[number, 0, axis] / len(numbers)
    split = 0
    for place in range(len(numbers)):
        if boxes[numbers[place], 0, axis] < mean:
            numbers[split], numbers[place] = numbers[place], numbers[split]
            split += 1
    return split if 0 < split < len(numbers) else len(numbers) // 2


@scalar
def _best_row(ends: Floats, tracks: Integers, query: int, rows: Integers, slack: Vector, tolerance: float) -> int:
    best, least_miss = NO_PARTNER, 1.0
    for row in rows:
        if row == query:
            continue
        miss = _miss(ends[query], ends[row], slack, tolerance)
        if tracks[query] != NO_TRACK and tracks[query] == tracks[row]:
            miss /= TRACK_LEEWAY
        if miss < least_miss:
            best, least_miss = row, miss
    return best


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
