"""Tracks lines through one camera's messages."""

from typing import Any

from numpy.typing import NDArray

from sold2_ros.lines.description.describer import DescribedSegments
from sold2_ros.lines.tracking.tracker import LineTracker
from sold2_ros.pipelines.lines.detection import Detection


class StreamTracker:
    """Frames may be described in any order and on any thread. They must be tracked in their order."""

    def __init__(self, tracker: LineTracker) -> None:
        self._tracker = tracker
        self._last_stamp = (0, 0)
        self._last_frame_id = ""

    def described(self, pixels: NDArray[Any], detection: Detection) -> Detection:
        segments = self._tracker.matcher.describe(pixels, detection.segments, detection.calibration.camera)
        return detection._replace(segments=segments)

    def tracked(self, described: Detection) -> Detection:
        """A bag that loops, or another camera, starts with new ids."""
        header = described.header
        stamp = header.stamp.sec, header.stamp.nanosec
        if stamp < self._last_stamp or header.frame_id != self._last_frame_id:
            self._tracker.reset()
        self._last_stamp = stamp
        self._last_frame_id = header.frame_id
        assert isinstance(described.segments, DescribedSegments)
        return described._replace(segments=self._tracker.track(described.segments))
