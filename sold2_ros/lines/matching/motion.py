"""Predicts where segments go in the second image, from the matches near them.

Each cell of the first image gets an affine map of its own, so parallax and lenses need no model. The map is fitted to
the ends of the nearest matches. An end says exactly where its line is, but only roughly where along it.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import cpu_function, scalar
from sold2_ros.lines.matching.grid import cell_of, cells_over, grid_of, nearest
from sold2_ros.lines.matching.plane import Ends, middles_of, norm, squared, unit

NEIGHBOURS = 14
CELLS_PER_MATCH = 0.5
ROBUST_SCALES = (0.0, 3.0, 1.5)  # Pixels. In each round of the fit, a miss of this size halves an end's weight.
ALONG_WEIGHT = 0.15  # Of an end's place along its line, beside its place across it.
STIFFNESS = 20.0  # Holds a map's linear part to the whole image's turn and zoom, where the matches leave it free.
REACH = 30.0  # A segment's end follows the cell that is this many pixels in from it: a short one has one cell.
DOUBT_PER_PIXEL = 0.01  # Of the distance to the matches.


class Affine(NamedTuple):
    """Takes the point `centre` + (x, y) to `shift` + x `x_axis` + y `y_axis`."""

    centre: complex
    shift: complex
    x_axis: complex
    y_axis: complex


class Matched(NamedTuple):
    """What the fit needs to know of each match."""

    first: Ends
    second: Ends
    directions: NDArray[np.complex128]  # In the second image.
    along_weights: NDArray[np.float64]
    similarity: complex  # The turn and zoom of them all.


@cpu_function
def predict(segments: Ends, first: Ends, second: Ends) -> tuple[Ends, NDArray[np.float64]]:
    """Where the segments go if each row of `first` goes to that of `second`, and by how many pixels that may be off."""
    matched = _matched(first, second)
    middles = middles_of(first)
    grid = grid_of(middles, middles)
    cells = cells_over(segments.ravel(), CELLS_PER_MATCH * len(first) + 32)
    maps = np.empty((cells.rows, cells.columns, 4), np.complex128)
    cell_doubts = np.full((cells.rows, cells.columns), -1.0)  # A cell is fitted when a segment first needs it.
    neighbours, squares = np.empty(NEIGHBOURS, np.int64), np.empty(NEIGHBOURS)
    equations = np.empty((6, 7))

    predicted, doubts = np.empty_like(segments), np.zeros(len(segments))
    for index in range(len(segments)):
        for end in range(2):
            point = segments[index, end]
            inwards = segments[index, 1 - end] - point
            row, column = cell_of(cells, point + inwards * min(REACH / norm(inwards), 0.5))
            if cell_doubts[row, column] < 0:
                centre = cells.origin + complex(column + 0.5, row + 0.5) * cells.side
                count = nearest(grid, middles, centre, neighbours, squares)
                fitted, cell_doubts[row, column] = _fit(matched, centre, neighbours[:count], squares, equations)
                for part in range(4):
                    maps[row, column, part] = fitted[part]
            affine = Affine(maps[row, column, 0], maps[row, column, 1], maps[row, column, 2], maps[row, column, 3])
            predicted[index, end] = _applied(affine, point)
            doubts[index] += cell_doubts[row, column] / 2
    return predicted, doubts


@scalar
def _matched(first: Ends, second: Ends) -> Matched:
    zoom = _spread(second) / _spread(first)
    directions, along_weights = np.empty(len(first), np.complex128), np.empty(len(first))
    turns = 0j
    for match in range(len(first)):
        step, new_step = first[match, 1] - first[match, 0], second[match, 1] - second[match, 0]
        directions[match] = unit(new_step)
        turns += unit(new_step * step.conjugate())
        growth = norm(new_step) - zoom * norm(step)  # If it grew or shrank, its ends are other points of the line.
        along_weights[match] = ALONG_WEIGHT / (1 + (growth / 4) ** 2)
    return Matched(first, second, directions, along_weights, unit(turns) * zoom)


@scalar
def _spread(ends: Ends) -> float:
    """The mean distance of the ends from their centre. It is never 0."""
    centre = ends.mean()
    total = 1.0
    for end in ends.ravel():
        total += norm(end - centre)
    return total / ends.size


@scalar
def _applied(affine: Affine, point: complex) -> complex:
    offset = point - affine.centre
    return affine.shift + affine.x_axis * offset.real + affine.y_axis * offset.imag


@scalar
def _fit(
    matched: Matched,
    centre: complex,
    neighbours: NDArray[np.int64],
    squares: NDArray[np.float64],
    equations: NDArray[np.float64],
) -> tuple[Affine, float]:
    """The map round a centre, by reweighted least squares, and the size of its misses."""
    affine = Affine(centre, 0j, matched.similarity, matched.similarity * 1j)
    typical_square = squares[len(neighbours) // 2] + 100
    for scale in ROBUST_SCALES:
        softness = 1 / scale**2 if scale > 0 else 0.0
        _start_equations(equations, matched.similarity)
        for match in neighbours:
            direction = matched.directions[match]
            for end in range(2):
                point, target = matched.first[match, end], matched.second[match, end]
                miss = (_applied(affine, point) - target) * direction.conjugate()
                nearness = typical_square / (typical_square + squared(point - centre))
                across = nearness / (1 + softness * miss.imag**2)
                along = across * matched.along_weights[match] / (1 + softness * miss.real**2 / 4)
                _add_end(equations, point - centre, target, direction, along, across)
        affine = _solved(equations, centre)

    total, total_weight = 0.0, 0.0
    for match in neighbours:
        for end in range(2):
            point, target = matched.first[match, end], matched.second[match, end]
            miss = (_applied(affine, point) - target) * matched.directions[match].conjugate()
            nearness = typical_square / (typical_square + squared(point - centre))
            total += nearness * min(abs(miss.imag), 10.0)
            total_weight += nearness
    return affine, total / total_weight + DOUBT_PER_PIXEL * math.sqrt(typical_square)


@scalar
def _start_equations(equations: NDArray[np.float64], similarity: complex) -> None:
    """The normal equations, with their right side as a last column. The unknowns are x and y of each part of a map."""
    equations[:] = 0
    for unknown in range(2, 6):
        equations[unknown, unknown] = STIFFNESS
    equations[2, 6], equations[3, 6] = STIFFNESS * similarity.real, STIFFNESS * similarity.imag
    equations[4, 6], equations[5, 6] = -STIFFNESS * similarity.imag, STIFFNESS * similarity.real


@scalar
def _add_end(
    equations: NDArray[np.float64], offset: complex, target: complex, direction: complex, along: float, across: float
) -> None:
    """Asks that a point go to its target, with one weight along a direction and another across it."""
    xx = along * direction.real**2 + across * direction.imag**2
    yy = along * direction.imag**2 + across * direction.real**2
    xy = (along - across) * direction.real * direction.imag
    factors = (1.0, offset.real, offset.imag)
    for row in range(3):
        for column in range(row, 3):
            product = factors[row] * factors[column]
            equations[2 * row, 2 * column] += product * xx
            equations[2 * row, 2 * column + 1] += product * xy
            equations[2 * row + 1, 2 * column] += product * xy
            equations[2 * row + 1, 2 * column + 1] += product * yy
        equations[2 * row, 6] += factors[row] * (xx * target.real + xy * target.imag)
        equations[2 * row + 1, 6] += factors[row] * (xy * target.real + yy * target.imag)


@scalar
def _solved(equations: NDArray[np.float64], centre: complex) -> Affine:
    """Gaussian elimination on the upper triangle. A call to LAPACK would take longer than the whole fit."""
    for pivot in range(6):
        for row in range(pivot + 1, 6):
            factor = equations[pivot, row] / equations[pivot, pivot]
            for column in range(row, 7):
                equations[row, column] -= factor * equations[pivot, column]
    for row in range(5, -1, -1):
        for column in range(row + 1, 6):
            equations[row, 6] -= equations[row, column] * equations[column, 6]
        equations[row, 6] /= equations[row, row]
    shift = complex(equations[0, 6], equations[1, 6])
    return Affine(centre, shift, complex(equations[2, 6], equations[3, 6]), complex(equations[4, 6], equations[5, 6]))
