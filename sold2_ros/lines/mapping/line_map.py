"""Fuses the 3D segments of many frames into one line for each edge."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from sold2_ros.geometry.rigid import MAX_COORDINATE, as_array, as_transform
from sold2_ros.lines.mapping.association import NO_PARTNER, partners
from sold2_ros.lines.mapping.fits import NO_TRACK, Floats, Integers, fused, single_sightings
from sold2_ros.lines.mapping.line_files import write_lines
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.lines.mapping.store import Store

MIN_LENGTH = 1.5  # In merge distances. A shorter segment's direction is mostly noise.
DEPTH_SLACK_RANGE = 3.5  # Metres. Depth's error grows with the square of range, to one merge distance here.
MAX_DEPTH_SLACK = 1.5  # In merge distances.
MAX_SEGMENTS = 20_000  # In one frame.


class LineMap:
    """A wireframe in the world's frame. The keywords are those of MapSettings.

    Its arrays have a row for each confirmed line, oldest first. They are copies.
    """

    def __init__(self, **settings: Any) -> None:
        self.settings = MapSettings(**settings)
        self._next_id = 0
        self.clear()

    def clear(self) -> None:
        self.frames = 0
        self.evicted = 0  # Confirmed lines that were dropped to keep within max_lines.
        self._store = Store()

    def add(self, ends: ArrayLike, pose: ArrayLike, ids: ArrayLike | None = None) -> None:
        """Adds one frame's (N, 2, 3) `ends` in the camera's frame, skipping those with NaN.

        `pose` is 4x4, from the camera to the world. `ids` are the segments' track ids, or negative for none.
        """
        ends = _as_ends(ends)
        tracks = _as_tracks(ids, len(ends))
        pose = as_transform(pose)
        self.frames += 1
        usable = self._usable_rows(ends)
        if len(usable):
            self._fuse(ends[usable], pose, tracks[usable])
        self._forget_strays()
        self._keep_to_limit()

    def save(self, path: str | PathLike[str]) -> None:
        """Writes the confirmed lines to a .ply or .obj file."""
        write_lines(Path(path).expanduser(), self.endpoints, self.sightings, self.spreads)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._is_confirmed()))

    @property
    def endpoints(self) -> Floats:
        """(M, 2, 3)."""
        return self._store.lines.trimmed_ends(self._confirmed_rows())

    @property
    def sightings(self) -> Integers:
        """How many frames saw each line."""
        return self._store.lines.sightings[self._confirmed_rows()]

    @property
    def spreads(self) -> Floats:
        """The weighted RMS distance of each line's sightings from it, in metres."""
        return self._store.lines.spread[self._confirmed_rows()]

    @property
    def ids(self) -> Integers:
        """A line keeps its id as it grows. Of two that merge, the older one's is kept."""
        return self._store.lines.id[self._confirmed_rows()]

    def _usable_rows(self, ends: Floats) -> NDArray[np.intp]:
        finite = np.flatnonzero((np.abs(ends) < MAX_COORDINATE).all(axis=(1, 2)))
        lengths = np.linalg.norm(ends[finite, 1] - ends[finite, 0], axis=1)
        return finite[lengths >= MIN_LENGTH * self.settings.merge_distance]

    def _fuse(self, ends: Floats, pose: Floats, tracks: Integers) -> None:
        rotation, position = pose[:3, :3], pose[:3, 3]
        from_camera = ends @ rotation.T
        to_middles = from_camera.mean(axis=1)
        ranges = np.linalg.norm(to_middles, axis=1)
        older_count = len(self._store)
        sightings = single_sightings(from_camera + position, ranges, tracks, self.frames, self._next_id)
        self._next_id += len(ends)
        rows = self._store.append(sightings)

        # Each sighting joins an older line. Then the lines that have moved or grown may turn out to be one.
        rows = self._merge_with_partners(rows, self._depth_slack(to_middles, ranges), older_count)
        self._merge_with_partners(rows, np.zeros((len(rows), 3)), len(self._store))

    def _depth_slack(self, to_middles: Floats, ranges: Floats) -> Floats:
        """Vectors along the rays."""
        slack = self.settings.merge_distance * np.minimum((ranges / DEPTH_SLACK_RANGE) ** 2, MAX_DEPTH_SLACK)
        return to_middles * (slack / np.maximum(ranges, 1e-9))[:, None]

    def _merge_with_partners(self, rows: Integers, depth_slack: Floats, candidate_count: int) -> Integers:
        """Returns the rows that those lines are in afterwards."""
        lines = self._store.lines
        found = partners(lines.ends, lines.track, rows, depth_slack, candidate_count, self.settings.merge_distance)
        if (found == NO_PARTNER).all():
            return rows
        members, groups = _linked_groups(rows, np.where(found == NO_PARTNER, rows, found))
        merged = fused(lines.take(members), groups)
        self._store.remove(members)
        return self._store.append(merged)

    def _forget_strays(self) -> None:
        is_old = self._store.lines.last_frame <= self.frames - self.settings.forget_after
        self._store.remove(np.flatnonzero(is_old & ~self._is_confirmed()))

    def _keep_to_limit(self) -> None:
        excess = len(self._store) - self.settings.max_lines
        if excess > 0:
            oldest = np.argpartition(self._store.lines.last_frame, excess - 1)[:excess]
            self.evicted += int(np.count_nonzero(self._is_confirmed()[oldest]))
            self._store.remove(oldest)

    def _is_confirmed(self) -> NDArray[np.bool_]:
        return self._store.lines.sightings >= self.settings.min_sightings

    def _confirmed_rows(self) -> NDArray[np.intp]:
        rows = np.flatnonzero(self._is_confirmed())
        return rows[np.argsort(self._store.lines.id[rows])]


def warm_up() -> None:
    """Compiles or loads the map's code, so that no frame waits for it."""
    LineMap().add([[(0, 0, 1), (1, 0, 1)]], np.eye(4))


def _linked_groups(first: Integers, second: Integers) -> tuple[Integers, Integers]:
    """The rows that these pairs name, and the group that the pairs link each into, in order of group."""
    members, links = np.unique(np.concatenate([first, second]), return_inverse=True)
    graph = coo_matrix((np.ones(len(first)), np.split(links, 2)), shape=(len(members), len(members)))
    _, groups = connected_components(graph, directed=False)
    order = np.argsort(groups, kind="stable")
    return members[order], groups[order]


def _as_ends(values: ArrayLike) -> Floats:
    ends = as_array(values, np.float64)
    if ends.shape == (0,):  # An empty list.
        return np.empty((0, 2, 3))
    if ends.shape[1:] != (2, 3):
        raise ValueError(f"ends must be (N, 2, 3), as from lift_segments, not {ends.shape}")
    if len(ends) > MAX_SEGMENTS:
        raise ValueError(f"a frame may have {MAX_SEGMENTS} segments at most, not {len(ends)}")
    return ends


def _as_tracks(ids: ArrayLike | None, count: int) -> Integers:
    if ids is None:
        return np.full(count, NO_TRACK, np.int64)
    tracks = np.asarray(ids)
    is_whole = tracks.dtype.kind in "iu" or (tracks.dtype.kind == "f" and (tracks == np.rint(tracks)).all())
    if tracks.shape != (count,) or not is_whole:
        raise ValueError(f"ids must be {count} whole numbers, one for each segment, not {tracks.shape} {tracks.dtype}")
    return np.maximum(tracks.astype(np.int64), NO_TRACK)
