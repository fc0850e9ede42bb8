"""The scene's three directions through one camera's messages, and how they are shown."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.images.overlay import draw_directions
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.vanishing.manhattan import NO_AXIS, ManhattanFrame, manhattan_frame
from sold2_ros.messages.camera_info import Calibration


@dataclass(frozen=True, eq=False)
class LabelledSegments(Segments):
    labels: NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Directions:
    """One image's. The `rotation` is in the frame of its header, and is None where there is no Manhattan frame."""

    rotation: NDArray[np.float64] | None
    segments: LabelledSegments

    def curves(self, calibration: Calibration) -> LabelledSegments:
        return self.segments if calibration.camera is None else calibration.camera.curves(self.segments)

    def drawn_on(self, image: NDArray[Any], calibration: Calibration) -> NDArray[Any]:
        curves = self.curves(calibration)
        return draw_directions(image, curves, curves.labels)


class DirectionFinder:
    """Give it one camera's frames in their order, and the axes keep their names and signs."""

    def __init__(self) -> None:
        self._previous: ManhattanFrame | None = None

    def find(self, segments: Segments, calibration: Calibration) -> Directions:
        frame = None
        if calibration.camera is not None:
            frame = manhattan_frame(segments, calibration.camera, self._previous)
        if frame is None:
            return Directions(None, _labelled(segments, np.full(len(segments), NO_AXIS, np.int64)))
        self._previous = frame
        return Directions(calibration.rotation @ frame.rotation, _labelled(segments, frame.labels))


def _labelled(segments: Segments, labels: NDArray[np.int64]) -> LabelledSegments:
    return LabelledSegments(segments.endpoints, segments.scores, labels)
