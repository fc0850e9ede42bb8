"""3D lines, each the least-squares fit to all its sightings. Moments are kept, so no sighting has to be."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]

NO_TRACK = -1
MIN_RANGE = 0.3  # Metres. A sighting from nearer than this is no better.
MIN_SEGMENTS_TO_TRIM = 3


class Fits(NamedTuple):
    """A row for each line. Its sightings count as rods, whose mass is their length over their range squared."""

    ends: Floats  # (N, 2, 3): as far as any sighting reached.
    inner_ends: Floats  # (N, 2, 3): as far as a second one did.
    mass: Floats
    centre: Floats  # (N, 3)
    scatter: Floats  # (N, 3, 3): about the centre, so that large coordinates cost no precision.
    spread: Floats  # The RMS distance of the sightings from the line.
    segments: Integers  # One frame may see a line in several pieces.
    sightings: Integers  # Frames.
    first_frame: Integers
    last_frame: Integers
    track: Integers  # The id of the track that saw it last.
    id: Integers

    def take(self, rows: NDArray[Any]) -> "Fits":
        return Fits._make(field.take(rows, axis=0) for field in self)

    def put(self, rows: NDArray[Any] | slice, fits: "Fits") -> None:
        for field, values in zip(self, fits, strict=True):
            field[rows] = values

    def trimmed_ends(self, rows: NDArray[Any]) -> Floats:
        """One sighting that overshoots does not lengthen a line."""
        is_trimmed = self.segments[rows] >= MIN_SEGMENTS_TO_TRIM
        return np.where(is_trimmed[:, None, None], self.inner_ends[rows], self.ends[rows])


def single_sightings(ends: Floats, ranges: Floats, tracks: Integers, frame: int, first_id: int) -> Fits:
    spans = ends[:, 1] - ends[:, 0]
    mass = np.linalg.norm(spans, axis=1) / np.maximum(ranges, MIN_RANGE) ** 2
    count = len(ends)
    return Fits(
        ends=ends,
        inner_ends=np.repeat(ends.mean(axis=1, keepdims=True), 2, axis=1),  # There is no second sighting yet.
        mass=mass,
        centre=ends.mean(axis=1),
        scatter=_outer(spans) * (mass / 12)[:, None, None],
        spread=np.zeros(count),
        segments=np.ones(count, np.int64),
        sightings=np.ones(count, np.int64),
        first_frame=np.full(count, frame, np.int64),
        last_frame=np.full(count, frame, np.int64),
        track=tracks,
        id=np.arange(first_id, first_id + count, dtype=np.int64),
    )


def fused(parts: Fits, groups: NDArray[Any]) -> Fits:
    """One line for each group. The `groups` of the parts run from 0 up, in order."""
    starts = np.flatnonzero(np.diff(groups, prepend=-1))
    mass = np.add.reduceat(parts.mass, starts)
    origins = parts.centre[starts]
    shifts = (parts.centre - origins[groups]) * parts.mass[:, None]
    centre = origins + np.add.reduceat(shifts, starts) / mass[:, None]
    about_new_centre = parts.scatter + _outer(parts.centre - centre[groups]) * parts.mass[:, None, None]
    scatter = np.add.reduceat(about_new_centre, starts)
    moments, axes = np.linalg.eigh(scatter)
    direction = axes[:, :, 2]
    reach, inner_reach = _reaches(parts, groups, starts, centre, direction)

    first_frame = np.minimum.reduceat(parts.first_frame, starts)
    last_frame = np.maximum.reduceat(parts.last_frame, starts)
    is_in_last_frame = parts.last_frame == last_frame[groups]
    earlier_sightings = np.add.reduceat(parts.sightings - is_in_last_frame, starts)
    return Fits(
        ends=centre[:, None] + reach[:, :, None] * direction[:, None],
        inner_ends=centre[:, None] + inner_reach[:, :, None] * direction[:, None],
        mass=mass,
        centre=centre,
        scatter=scatter,
        spread=np.sqrt(np.maximum(moments[:, 0] + moments[:, 1], 0) / mass),
        segments=np.add.reduceat(parts.segments, starts),
        sightings=np.minimum(earlier_sightings, last_frame - first_frame) + 1,  # Parts may have shared frames.
        first_frame=first_frame,
        last_frame=last_frame,
        track=np.maximum.reduceat(np.where(is_in_last_frame, parts.track, NO_TRACK), starts),
        id=np.minimum.reduceat(parts.id, starts),
    )


def _reaches(
    parts: Fits, groups: NDArray[Any], starts: NDArray[Any], centre: Floats, direction: Floats
) -> tuple[Floats, Floats]:
    """Along each group's line from its centre: the (G, 2) outermost of its parts' ends, and the next ones in."""
    points = np.concatenate([parts.ends, parts.inner_ends], axis=1)
    along = np.einsum("npi,ni->np", points - centre[groups, None], direction[groups]).ravel()
    points_per_part = points.shape[1]
    in_order = along[np.lexsort((along, groups.repeat(points_per_part)))]
    first = points_per_part * starts
    last = np.append(first[1:], len(along)) - 1
    return np.column_stack([in_order[first], in_order[last]]), np.column_stack(
        [in_order[first + 1], in_order[last - 1]]
    )


def _outer(vectors: Floats) -> Floats:
    return vectors[:, :, None] * vectors[:, None, :]
