"""What the line pipeline finds in one image."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.images.overlay import draw_overlay
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.tracking.tracker import TrackedSegments
from sold2_ros.messages.camera_info import Calibration
from sold2_ros.pipelines.lines.directions import DirectionFinder, Directions


class Detection(NamedTuple):
    """It holds no pixels, because many detections may wait for their depth."""

    header: Any  # The image's.
    marker_header: Any  # The same, but never without a frame: RViz needs one.
    shape: tuple[int, ...]
    segments: Segments  # TrackedSegments, once the frame is tracked.
    calibration: Calibration
    detector_ms: float = 0.0
    directions: Directions | None = None  # Once they have been looked for.

    def with_directions(self, finder: DirectionFinder) -> "Detection":
        return self._replace(directions=finder.find(self.segments, self.calibration))

    def curves(self) -> Segments:
        """The segments as they run through the image, for drawing."""
        if self.calibration.camera is None:
            return self.segments
        return self.calibration.camera.curves(self.segments)

    def tracks(self) -> TrackedSegments:
        assert isinstance(self.segments, TrackedSegments)
        return self.segments

    def rays(self) -> NDArray[np.float64] | None:
        """(N, 2, 3) unit vectors through the ends, in the header's frame. None without a calibration."""
        if self.calibration.camera is None:
            return None
        return self.calibration.camera.rays(self.segments.endpoints) @ self.calibration.rotation.T

    def drawn_on(self, image: NDArray[Any], colour_by: str) -> NDArray[Any]:
        curves = self.curves()
        return draw_overlay(image, curves, colouring_ids(curves, colour_by))


def colouring_ids(segments: Segments, colour_by: str) -> NDArray[np.int64] | None:
    """None if the colours show scores. That includes a frame from just before colour_by was changed to id."""
    return segments.ids if colour_by == "id" and isinstance(segments, TrackedSegments) else None
