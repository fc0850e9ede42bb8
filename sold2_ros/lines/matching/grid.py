"""A grid of cells that lists the segments or points in each, so that finding neighbours does not take a full search."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import scalar
from sold2_ros.lines.matching.plane import Points

MEMBERS_PER_CELL = 2
MIN_CELL = 4.0  # Pixels.


class Cells(NamedTuple):
    """Squares that cover some points. What lies beyond them counts as in the nearest."""

    origin: complex
    side: float
    rows: int
    columns: int


class Block(NamedTuple):
    """The cells from one row and column to another, both included."""

    top: int
    bottom: int
    left: int
    right: int


class Grid(NamedTuple):
    cells: Cells
    starts: NDArray[np.int64]  # Cell c holds members[starts[c] : starts[c + 1]]. Cells are numbered row by row.
    members: NDArray[np.int64]


@scalar
def cells_over(points: Points, count: float) -> Cells:
    """About `count` cells."""
    left, top = points.real.min(), points.imag.min()
    width, height = points.real.max() - left, points.imag.max() - top
    count = max(count, 1.0)
    side = max(math.sqrt(width * height / count), max(width, height) / count, MIN_CELL)
    return Cells(complex(left, top), side, int(height / side) + 1, int(width / side) + 1)


@scalar
def cell_of(cells: Cells, point: complex) -> tuple[int, int]:
    """A point's row and column."""
    place = (point - cells.origin) * (1 / cells.side)
    return int(min(max(0.0, place.imag), cells.rows - 1)), int(min(max(0.0, place.real), cells.columns - 1))


@scalar
def block_round(cells: Cells, start: complex, end: complex, margin: float) -> Block:
    """The cells of a segment's bounding box, with a margin."""
    top, left = cell_of(cells, complex(min(start.real, end.real) - margin, min(start.imag, end.imag) - margin))
    bottom, right = cell_of(cells, complex(max(start.real, end.real) + margin, max(start.imag, end.imag) + margin))
    return Block(top, bottom, left, right)


@scalar
def grid_of(starts: Points, ends: Points) -> Grid:
    """Lists each segment in every cell of its bounding box. For a grid of points, pass them twice."""
    cells = cells_over(np.concatenate((starts, ends)), len(starts) / MEMBERS_PER_CELL)
    # A counting sort: each cell's list is filled from its end, which leaves `bounds` at its start.
    bounds = np.zeros(cells.rows * cells.columns + 1, np.int64)
    for index in range(len(starts)):
        block = block_round(cells, starts[index], ends[index], 0.0)
        for row in range(block.top, block.bottom + 1):
            for column in range(block.left, block.right + 1):
                bounds[row * cells.columns + column] += 1
    for cell in range(1, len(bounds)):
        bounds[cell] += bounds[cell - 1]
    members = np.empty(bounds[-1], np.int64)
    for index in range(len(starts)):
        block = block_round(cells, starts[index], ends[index], 0.0)
        for row in range(block.top, block.bottom + 1):
            for column in range(block.left, block.right + 1):
                cell = row * cells.columns + column
                bounds[cell] -= 1
                members[bounds[cell]] = index
    return Grid(cells, bounds, members)


@scalar
def slots_in_row(grid: Grid, block: Block, row: int) -> tuple[int, int]:
    """The range of `members` that one row of a block holds."""
    row_start = row * grid.cells.columns
    return grid.starts[row_start + block.left], grid.starts[row_start + block.right + 1]


@scalar
def nearest(grid: Grid, points: Points, place: complex, found: NDArray[np.int64], squares: NDArray[np.float64]) -> int:
    """Fills `found` with the grid's points nearest to a place, and `squares` with their squared distances, rising.

    Returns how many there are. The search stops at the first square of cells that holds enough, so it is not exact.
    """
    wanted = min(len(found), len(points))
    margin = grid.cells.side
    block = block_round(grid.cells, place, place, margin)
    while _count(grid, block) < wanted:
        margin *= 1.25
        block = block_round(grid.cells, place, place, margin)

    count = 0
    for row in range(block.top, block.bottom + 1):
        first, stop = slots_in_row(grid, block, row)
        for slot in range(first, stop):
            member = grid.members[slot]
            offset = points[member] - place
            square = offset.real * offset.real + offset.imag * offset.imag
            if count == wanted and square >= squares[count - 1]:
                continue
            count = min(count + 1, wanted)
            rank = count - 1
            while rank > 0 and squares[rank - 1] > square:
                found[rank], squares[rank] = found[rank - 1], squares[rank - 1]
                rank -= 1
            found[rank], squares[rank] = member, square
    return count


@scalar
def _count(grid: Grid, block: Block) -> int:
    count = 0
    for row in range(block.top, block.bottom + 1):
        first, stop = slots_in_row(grid, block, row)
        count += stop - first
    return count
