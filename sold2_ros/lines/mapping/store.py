"""Holds a map's lines, so that changing a few costs the same however many there are."""

import numpy as np

from sold2_ros.lines.mapping.fits import Fits, Integers, single_sightings


class Store:
    """The lines fill the first rows of arrays that have room to spare. Removing some moves others."""

    def __init__(self) -> None:
        self._arrays = single_sightings(np.empty((0, 2, 3)), np.empty(0), np.empty(0, np.int64), frame=0, first_id=0)
        self._count = 0

    def __len__(self) -> int:
        return self._count

    @property
    def lines(self) -> Fits:
        """Views, which hold until the next change."""
        return Fits._make(field[: self._count] for field in self._arrays)

    def append(self, lines: Fits) -> Integers:
        """Returns their rows."""
        start, stop = self._count, self._count + len(lines.id)
        if stop > len(self._arrays.id):
            self._arrays = Fits._make(np.resize(field, (2 * stop, *field.shape[1:])) for field in self._arrays)
        self._arrays.put(slice(start, stop), lines)
        self._count = stop
        return np.arange(start, stop, dtype=np.int64)

    def remove(self, rows: Integers) -> None:
        """The last lines move into the holes."""
        if len(rows) == 0:
            return
        new_count = self._count - len(rows)
        is_hole = rows < new_count
        last_rows = np.delete(np.arange(new_count, self._count), rows[~is_hole] - new_count)
        self._arrays.put(rows[is_hole], self._arrays.take(last_rows))
        self._count = new_count
