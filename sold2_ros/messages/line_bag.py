"""Runs the line detector over a recording as the node would, but drops no frame."""

import logging
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sold2_ros.lines.detector import LineDetector
from sold2_ros.messages.bags import Record, decoded, stamp_of
from sold2_ros.messages.depth_pairing import DepthPairing
from sold2_ros.messages.detections import Detection, detect, lift
from sold2_ros.messages.image import pixels_of
from sold2_ros.messages.line_settings import Geometry
from sold2_ros.messages.recordings import Recording

LOGGED_FAULTS = 5

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    number: int  # Among the recording's images, from 0.
    record: Record
    image: NDArray[Any]
    detection: Detection
    ends_3d: NDArray[Any] | None = None


class LineRun:
    """Yields each readable frame in order. `faults` counts, by input, what could not be used."""

    def __init__(self, recording: Recording, detector: LineDetector, geometry: Geometry, with_depth: bool) -> None:
        self._recording, self._detector, self._geometry = recording, detector, geometry
        self._with_depth = with_depth and "depth" in recording.topics
        self._said: set[str] = set()
        self.faults = Counter[str]()

    def __iter__(self) -> Iterator[Frame]:
        pairing, tolerance = DepthPairing[Frame](), self._geometry.depth_tolerance
        number, info = 0, None
        for record in self._recording.as_stored():
            if record.topic == "camera_info":
                info = record
            elif record.topic == "depth" and self._with_depth:
                pairing.add_depth(record)
            elif record.topic == "image":
                if frame := self._detected(number, record, info):
                    pairing.add_frame(stamp_of(record), frame)
                number += 1
            yield from (self._lifted(*pair) for pair in pairing.pairs(tolerance, not self._with_depth))
        yield from (self._lifted(*pair) for pair in pairing.pairs(tolerance, depth_has_ended=True))

    def _detected(self, number: int, record: Record, info: Record | None) -> Frame | None:
        topic = self._recording.topics["image"]
        try:
            message = decoded(record)
            image, is_rectified = pixels_of(message), self._geometry.is_rectified(topic)
            detection = detect(self._detector, message.header, image, info and decoded(info), is_rectified)
        except ValueError as error:
            self._fault("image", f"Skipped frame {number} of {topic}: {error}")
            return None
        if info and detection.calibration.problem:
            self._fault("camera_info", f"The calibration: {detection.calibration.problem}")
        return Frame(number, record, image, detection)

    def _lifted(self, frame: Frame, depth: Record | None) -> Frame:
        try:
            if depth:
                return frame._replace(ends_3d=lift(frame.detection, decoded(depth), self._geometry))
            if self._with_depth:
                raise ValueError(f"no depth is stamped within --depth-tolerance, {self._geometry.depth_tolerance:g} s")
        except ValueError as error:
            self._fault("depth", f"No 3D lines for a frame: {error}")
        return frame

    def _fault(self, name: str, sentence: str) -> None:
        self.faults[name] += 1
        if sentence not in self._said and self.faults[name] <= LOGGED_FAULTS:
            self._said.add(sentence)
            log.warning("%s", sentence)
