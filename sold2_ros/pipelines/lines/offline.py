"""Runs the line pipeline over a recording. Unlike the node, it drops no frame."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sold2_ros.messages.cdr import DamagedMessageError, Record, decoded, stamp_of
from sold2_ros.pipelines.lines.camera_poses import CameraPoses
from sold2_ros.pipelines.lines.depth_pairing import DepthPairing
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.directions import DirectionFinder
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
    A `camera_info` that is given serves in place of the recording's. `poses` is fed the recording's TF and odometry.
    """

    def __init__(
        self,
        recording: Recording,
        pipeline: LinePipeline,
        tracker: StreamTracker | None = None,
        finder: DirectionFinder | None = None,
        camera_info: Record | None = None,
        poses: CameraPoses | None = None,
    ) -> None:
        self._recording = recording
        self._pipeline = pipeline
        self._tracker = tracker
        self._finder = finder
        self._camera_info = camera_info
        self._poses = poses
        self._with_depth = "depth" in recording.topics
        self._logged: set[str] = set()
        self.faults = Counter[str]()

    def __iter__(self) -> Iterator[Frame]:
        pairing = DepthPairing[Frame]()
        for item in parallel_map(self._detect_if_image, self._inputs()):
            if isinstance(item, Frame):
                self._note_calibration(item.detection)
                pairing.add_frame(stamp_of(item.record), self._followed(item))
            elif isinstance(item, _Unreadable):
                self._recording.skip(item.input_name, item.error)
            elif item.topic == "depth":
                self._add_depth(pairing, item)
            else:
                self._add_pose(item)
            yield from self._ready_frames(pairing, depth_has_ended=not self._with_depth)
        yield from self._ready_frames(pairing, depth_has_ended=True)

    def outputs(self, frame: Frame, wanted: Collection[str]) -> Iterator[Output]:
        """What the node would have published for a frame."""
        yield from self._pipeline.outputs_2d(frame.pixels, frame.detection, wanted)
        yield from self._pipeline.direction_outputs(frame.detection, wanted)
        if frame.ends_3d is not None:
            yield from self._pipeline.outputs_3d(frame.detection, frame.ends_3d, wanted)

    def _inputs(self) -> Iterator[_Image | Record]:
        number = 0
        camera_info = self._camera_info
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
        """Depth and poses pass through, so that they keep their places among the frames."""
        if not isinstance(item, _Image):
            return item
        try:
            pixels, detection = self._pipeline.detect(item.record, item.camera_info, self._recording.topics["image"])
        except ValueError as error:
            return _Unreadable("image", ValueError(f"frame {item.number}: {error}"))
        if self._tracker is not None:
            detection = self._tracker.described(pixels, detection)
        return Frame(item.number, item.record, pixels, detection)

    def _followed(self, frame: Frame) -> Frame:
        """The steps that need the frames in their order."""
        detection = frame.detection
        if self._tracker is not None:
            detection = self._tracker.tracked(detection)
        if self._finder is not None:
            detection = detection.with_directions(self._finder)
        return frame._replace(detection=detection)

    def _add_pose(self, record: Record) -> None:
        assert self._poses is not None
        try:
            self._poses.add(record.topic, record)
        except ValueError as error:
            self._recording.skip(record.topic, error)

    def _add_depth(self, pairing: DepthPairing[Frame], depth: Record) -> None:
        try:
            pairing.add_depth(depth)
        except ValueError as error:
            self._recording.skip("depth", error)

    def _note_calibration(self, detection: Detection) -> None:
        has_calibration = self._camera_info is not None or "camera_info" in self._recording.topics
        if has_calibration and detection.calibration.problem:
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
