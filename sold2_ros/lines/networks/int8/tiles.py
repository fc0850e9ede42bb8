"""Cuts an image into overlapping tiles, each of which one core takes through the whole network.

The layers are too small to share out one by one: their features would keep moving between the cores' caches.
"""

import math
from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

from sold2_ros.lines.networks.compact import CompactNet

MIN_SIDE = 160  # Pixels of the image for each tile along a side. A smaller tile would be mostly margin.
MAX_PIXELS = 1_200_000  # Of a tile. A whole 4K frame's features are too large for the allocator to keep.

Margins = tuple[int, int]  # Before and after.


class Span(NamedTuple):
    """A tile along one axis. It reads the pixels from `first` to `end`, and writes those from `start` to `stop`."""

    first: int
    start: int
    stop: int
    end: int


class Tile(NamedTuple):
    rows: Span
    columns: Span


@lru_cache(maxsize=32)
def tiles_of(shape: tuple[int, int], cores: int, margins: Margins) -> list[Tile]:
    """The tiles that this many cores finish soonest. The sides and the margins are whole size steps."""

    def cost(grid: tuple[list[Span], list[Span]]) -> tuple[bool, int]:
        rows, columns = grid
        pixels = _longest(rows) * _longest(columns)
        turns = math.ceil(len(rows) * len(columns) / cores)
        return pixels > MAX_PIXELS, turns * pixels

    height, width = shape
    rows, columns = min(product(_ways_to_cut(height, margins), _ways_to_cut(width, margins)), key=cost)
    return [Tile(*spans) for spans in product(rows, columns)]


def _ways_to_cut(side: int, margins: Margins) -> list[list[Span]]:
    before, after = margins
    most = max(side // max(MIN_SIDE, before + after), 1)
    return [_spans(side, count, margins) for count in range(1, most + 1)]


def _spans(side: int, count: int, margins: Margins) -> list[Span]:
    """About equal with their margins. The first is never the shorter, because its thread starts soonest."""
    before, after = margins
    pitch = (side - before - after) / count
    step = CompactNet.size_step
    cuts = [before + math.ceil(pitch * number / step) * step for number in range(1, count)]
    parts = pairwise([0, *cuts, side])
    return [Span(max(start - before, 0), start, stop, min(stop + after, side)) for start, stop in parts]


def _longest(spans: list[Span]) -> int:
    return max(span.end - span.first for span in spans)
