"""The lines that a tracker remembers, and how a frame changes them."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.description.describer import DescribedSegments
from sold2_ros.lines.matching.guided import Limits
from sold2_ros.lines.matching.pipeline import Effort, Outcome, match_segments
from sold2_ros.lines.segments import concatenated

# Of two lines that look alike, the one that has moved less is the likelier. The limits are strict, because a wrong
# id lasts, whereas a missed line can be taken up again.
NEXT_FRAME = Effort(
    max_seeds=160, passes=1, cost_per_pixel=5e-4, limits=Limits(max_miss=4.0, min_score=0.54), tries_homography=False
)
MAX_MISSES = 30  # Frames for which a lost line is remembered.
MISSES_PER_SIGHTING = 3  # One that was seldom seen is forgotten sooner.
MAX_SEED_MISSES = 1
LOST_PER_SEEN = 1.0  # Bounds the memory, and the time that a frame takes.
MIN_LOST = 300
SENIORITY = 0.04  # What a line that has often been seen adds to its score, when two compete for a segment.
MAX_LOOKS = 30  # A line's descriptor is about the mean of this many sightings, so that an id cannot creep away.


@dataclass(frozen=True, eq=False)
class Tracks(DescribedSegments):
    """Lines, with the spans at which they are expected in the newest frame, whether or not they were seen there."""

    ids: NDArray[np.int64]
    first_frames: NDArray[np.int64]
    sightings: NDArray[np.int64]
    misses: NDArray[np.int64]  # Frames since the last sighting.

    def matched_with(self, segments: DescribedSegments) -> Outcome | None:
        """A line that was split, or missed for a frame, has two tracks. The older one wins it back."""
        priorities = SENIORITY * np.log(self.sightings)
        return match_segments(self, segments, NEXT_FRAME, priorities, may_seed=self.misses <= MAX_SEED_MISSES)

    def followed_by(self, seen: "Tracks", outcome: Outcome) -> "Tracks":
        """The lines that a frame has `seen`, and after them the lost ones that are worth keeping."""
        misses = self.misses + 1
        patience = np.minimum(MISSES_PER_SIGHTING * self.sightings, MAX_MISSES) - misses
        patience[outcome.pairs[:, 0]] = -1
        room = max(int(LOST_PER_SEEN * len(seen)), MIN_LOST)
        lost = np.argsort(-patience, kind="stable")[: min(room, np.count_nonzero(patience >= 0))]
        return concatenated([seen, replace(self, spans=outcome.predicted, misses=misses)[lost]])


def new_tracks(segments: DescribedSegments, frame: int) -> Tracks:
    """A track for each segment, as yet without an id."""
    count = len(segments)
    return Tracks(
        segments.endpoints,
        segments.scores,
        segments.descriptors.copy(),
        segments.spans,
        segments.bends,
        ids=np.full(count, -1),
        first_frames=np.full(count, frame),
        sightings=np.ones(count, np.int64),
        misses=np.zeros(count, np.int64),
    )


def inherit(new: Tracks, old: Tracks, pairs: NDArray[np.int64]) -> None:
    """Gives the new track of each pair the identity and the history of the old one."""
    old_rows, new_rows = pairs.T
    new.ids[new_rows] = old.ids[old_rows]
    new.first_frames[new_rows] = old.first_frames[old_rows]
    new.sightings[new_rows] = old.sightings[old_rows] + 1
    new_shares = (1 / np.minimum(new.sightings[new_rows, None], MAX_LOOKS)).astype(np.float32)
    looks = (1 - new_shares) * old.descriptors[old_rows] + new_shares * new.descriptors[new_rows]
    new.descriptors[new_rows] = looks / np.sqrt(np.einsum("ij,ij->i", looks, looks))[:, None]
