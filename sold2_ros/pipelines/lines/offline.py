"""Runs the line pipeline over a recording. Unlike the node, it drops no frame."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sold2_ros.messages.cdr import DamagedMessageError, Record, decoded, stamp_of
from sold2_ros.pipelines.lines.depth_pairing import DepthPairing
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.pipeline import LinePipeline, Output
from sold2_ros.pipelines.lines.tracking import StreamTracker
from sold2_ros.recordings.recording import Recording
from sold2_ros.runtime.parallel import parallel_map

LOGGED_FAULTS = 5  # For each input.

log = logging.getLogger(__name__)


class Frame(NamedTuple):
    number: int  # Among the recording's images, from 0.
    record: Record
    pixels: NDArray[Any]
    detection: Detection
    ends_3d: NDArray[Any] | None = None


class _Image(NamedTuple):
    number: int
    record: Record
    camera_info: Record | None  # The newest before it.


class _Unreadable(NamedTuple):
    input_name: str
    error: ValueError


class LineRun:
    """Yields each readable frame in order, and tells the recording of each message that is not.

    `faults` counts the frames that could not use their `camera_info` or `depth`.
    """

    def __init__(self, recording: Recording, pipeline: LinePipeline, tracker: StreamTracker | None) -> None:
        self._recording = recording
        self._pipeline = pipeline
        self._tracker = tracker
        self._with_depth = "depth" in recording.topics
        self._logged: set[str] = set()
        self.faults = Counter[str]()

    def __iter__(self) -> Iterator[Frame]:
        pairing = DepthPairing[Frame]()
        for item in parallel_map(self._detect_if_image, self._images_and_depths()):
            if isinstance(item, Frame):
                self._note_calibration(item.detection)
                pairing.add_frame(stamp_of(item.record), self._tracked(item))
            elif isinstance(item, _Unreadable):
                self._recording.skip(item.input_name, item.error)
            else:
                self._add_depth(pairing, item)
            yield from self._ready_frames(pairing, depth_has_ended=not self._with_depth)
        yield from self._ready_frames(pairing, depth_has_ended=True)

    def outputs(self, frame: Frame, wanted: Collection[str]) -> Iterator[Output]:
        """What the node would have published for a frame."""
        yield from self._pipeline.outputs_2d(frame.pixels, frame.detection, wanted)
        if frame.ends_3d is not None:
            yield from self._pipeline.outputs_3d(frame.detection, frame.ends_3d, wanted)

    def _images_and_depths(self) -> Iterator[_Image | Record]:
        number = 0
        camera_info = None
        for record in self._recording.as_stored():
            if record.topic == "camera_info":
                try:
                    decoded(record)
                    camera_info = record
                except ValueError as error:  # The frames that follow keep the calibration from before.
                    self._recording.skip("camera_info", error)
            elif record.topic == "image":
                yield _Image(number, record, camera_info)
                number += 1
            else:
                yield record

    def _detect_if_image(self, item: _Image | Record) -> Frame | _Unreadable | Record:
        """Depth passes through, so that it keeps its place among the frames."""
        if not isinstance(item, _Image):
            return item
        try:
            pixels, detection = self._pipeline.detect(item.record, item.camera_info, self._recording.topics["image"])
        except ValueError as error:
            return _Unreadable("image", ValueError(f"frame {item.number}: {error}"))
        if self._tracker is not None:
            detection = self._tracker.described(pixels, detection)
        return Frame(item.number, item.record, pixels, detection)

    def _tracked(self, frame: Frame) -> Frame:
        return frame if self._tracker is None else frame._replace(detection=self._tracker.tracked(frame.detection))

    def _add_depth(self, pairing: DepthPairing[Frame], depth: Record) -> None:
        try:
            pairing.add_depth(depth)
        except ValueError as error:
            self._recording.skip("depth", error)

    def _note_calibration(self, detection: Detection) -> None:
        if "camera_info" in self._recording.topics and detection.calibration.problem:
            self._fault("camera_info", f"The calibration: {detection.calibration.problem}")
        elif detection.calibration.rescaling:
            self._fault("camera_info", f"The calibration is {detection.calibration.rescaling}")

    def _ready_frames(self, pairing: DepthPairing[Frame], depth_has_ended: bool) -> Iterator[Frame]:
        for frame, depth in pairing.pairs(self._pipeline.geometry.depth_tolerance, depth_has_ended):
            yield self._lifted(frame, depth) if self._with_depth else frame

    def _lifted(self, frame: Frame, depth: Record | None) -> Frame:
        try:
            if depth is None:
                tolerance = self._pipeline.geometry.depth_tolerance
                raise ValueError(f"no depth is stamped within --depth-tolerance, {tolerance:g} s")
            return frame._replace(ends_3d=self._pipeline.lift(frame.detection, depth))
        except ValueError as error:
            if isinstance(error, DamagedMessageError):
                self._recording.skip("depth", error)
            self._fault("depth", f"No 3D lines for a frame: {error}")
            return frame

    def _fault(self, name: str, sentence: str) -> None:
        self.faults[name] += 1
        if sentence not in self._logged and self.faults[name] <= LOGGED_FAULTS:
            self._logged.add(sentence)
            log.warning("%s", sentence)
