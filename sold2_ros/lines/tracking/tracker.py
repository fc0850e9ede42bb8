"""One call from each frame of a video to its segments and their ids."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.description.describer import DescribedSegments
from sold2_ros.lines.detection.trial import trial_picture
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.matching.matcher import LineMatcher
from sold2_ros.lines.matching.pipeline import Outcome
from sold2_ros.lines.tracking.tracks import Tracks, inherit, new_tracks

MAX_GAP = 15  # Frames that may match nothing from before them, such as blank or blurred ones, before that is forgotten.


@dataclass(frozen=True, eq=False)
class TrackedSegments(DescribedSegments):
    """`ids` is (N,): the same number for the same line in every frame. `ages` counts the frames since its first."""

    ids: NDArray[np.int64]
    ages: NDArray[np.int64]


class _Memory(NamedTuple):
    tracks: Tracks
    frame: int  # The one in which their spans lie.


class LineTracker:
    """Follows lines through the frames of one camera. An id is never given to a second line.

    The arguments are those of `LineMatcher`. A tracker can be copied and pickled, with what it remembers.
    """

    def __init__(self, detector: LineDetector | None = None, descriptor: str | os.PathLike[str] | None = None) -> None:
        self.matcher = LineMatcher(detector, descriptor)
        self.next_id = 0
        self._frame = 0
        self._memories: list[_Memory] = []  # From before each recent gap, and then from the last frame.

    def __call__(
        self, image: NDArray[Any], camera: Camera | None = None, mask: ArrayLike | None = None
    ) -> TrackedSegments:
        return self.track(self.matcher.describe(image, camera=camera, mask=mask))

    def track(self, segments: DescribedSegments) -> TrackedSegments:
        """Takes the next frame as `matcher.describe` gives it, so the segments may be anyone's."""
        if not isinstance(segments, DescribedSegments):
            raise TypeError(f"track takes what matcher.describe returns, not {type(segments).__name__}")
        self._frame += 1
        seen = new_tracks(segments, self._frame)
        memories = [memory for memory in self._memories if self._frame - memory.frame <= MAX_GAP + 1]
        number, outcome = _first_that_matches(memories, segments)
        if outcome is None:
            # This is a cut, or a frame too poor to match. Only a later frame can tell which.
            self._name_new_lines(seen)
            tracks = seen[:]  # A copy, because the caller gets the ids.
            earlier = memories[:1] + [memory for memory in memories[1:] if memory.tracks.sightings.max() > 1]
        else:
            inherit(seen, memories[number].tracks, outcome.pairs)
            self._name_new_lines(seen)
            tracks = memories[number].tracks.followed_by(seen, outcome)
            earlier = memories[:number]
        self._memories = [*earlier, _Memory(tracks, self._frame)] if len(tracks) > 0 else earlier
        ages = self._frame - seen.first_frames
        return TrackedSegments(
            segments.endpoints, segments.scores, segments.descriptors, segments.spans, segments.bends, seen.ids, ages
        )

    def reset(self) -> None:
        """Forget every line. The ids go on from where they were."""
        self._memories = []

    def warm_up(self) -> None:
        """Compile or load all that describing and tracking need, so that no frame waits for it."""
        segments = self.matcher.describe(trial_picture())
        self.matcher.match(segments, segments)

    def _name_new_lines(self, seen: Tracks) -> None:
        rows = np.flatnonzero(seen.ids < 0)
        seen.ids[rows] = self.next_id + np.arange(len(rows))
        self.next_id += len(rows)


def _first_that_matches(memories: list[_Memory], segments: DescribedSegments) -> tuple[int, Outcome | None]:
    """The oldest is tried first, so that the ids from before a gap win over those that were given during it."""
    for number, memory in enumerate(memories):
        outcome = memory.tracks.matched_with(segments)
        if outcome is not None:
            return number, outcome
    return len(memories), None
