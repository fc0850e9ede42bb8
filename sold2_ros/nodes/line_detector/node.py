"""The node itself: it keeps the newest image, hands it to the line pipeline and publishes what comes out."""

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator

import torch

from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.lines.networks.weights import suited_settings
from sold2_ros.lines.settings import Setup
from sold2_ros.lines.tracking.tracker import LineTracker
from sold2_ros.lines.vanishing import manhattan
from sold2_ros.messages.camera_info import Calibration
from sold2_ros.messages.cdr import Record, stamp_of
from sold2_ros.messages.types import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from sold2_ros.nodes.common.managed_node import ManagedNode
from sold2_ros.nodes.common.parameters import Parameters
from sold2_ros.nodes.common.running import spin
from sold2_ros.nodes.common.status import ERROR, Status, cause_of
from sold2_ros.nodes.common.stopping import StopSignal
from sold2_ros.nodes.common.summary import Outcome, Summary
from sold2_ros.nodes.common.worker import Worker
from sold2_ros.nodes.line_detector.lifter import Lifter
from sold2_ros.nodes.line_detector.mapper import Mapper
from sold2_ros.nodes.line_detector.statuses import (
    ANSWERED,
    DROPPED,
    FAILED,
    RECEIVED,
    calibration_status,
    stream_status,
)
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.directions import DirectionFinder
from sold2_ros.pipelines.lines.masks import UserMask
from sold2_ros.pipelines.lines.pipeline import DIRECTION_OUTPUTS, LinePipeline, Output
from sold2_ros.pipelines.lines.settings import (
    Description,
    Geometry,
    MapOutput,
    MarkerStyle,
    Origin,
    Placement,
    Region,
    Transports,
)
from sold2_ros.pipelines.lines.tracking import StreamTracker
from sold2_ros.recordings.topics import LINE_OUTPUTS, base_topic

QUEUE_DEPTH = 5
FIRST_CALIBRATION_SECONDS = 0.1  # Drivers send it just after the image that needs it.


class LineDetectorNode(ManagedNode):
    """Callbacks only keep the newest message. A worker detects and publishes."""

    _mapper: Mapper | None = None  # Here, because a node whose constructor fails is unloaded too.

    def __init__(self) -> None:
        super().__init__("line_detector", "lines")
        self._setup = Parameters(self, Setup(), live=False).current()
        self._transports = Parameters(self, Transports(), live=False).current()
        self._description = Parameters(self, Description(), live=False).current()
        self._region = Parameters(self, Region(), live=False).current()
        self._next_id = 0  # It outlasts a cleanup, so that no id is used twice in the life of the process.
        preset = self._setup.settings()
        self._settings = Parameters(self, suited_settings(self._setup.model) if preset is None else preset)
        self._geometry = Parameters(self, Geometry())
        self._origin = Parameters(self, Origin())
        self._style = Parameters(self, MarkerStyle())
        self._placement = Parameters(self, Placement(), live=False).current()
        self._map_settings = Parameters(self, MapSettings(), live=False).current()
        self._map_output = Parameters(self, MapOutput())

    def prepare(self) -> None:
        self._user_mask = UserMask(self._region)
        self._worker = Worker(self._answer_newest)
        if self._placement.map_frame:
            self._mapper = Mapper(self, self._placement, self._map_settings, self._map_output.current)
        self._lifter = Lifter(self, self._current_pipeline, self._mapper)
        self.workers += [self._worker, self._lifter.worker]
        if self._mapper is not None:
            self.workers.append(self._mapper.worker)
        self._worker.run_first(self._load_detector)
        for name, kind in LINE_OUTPUTS.items():
            self.advertise(name, kind, 1 if kind == IMAGE else QUEUE_DEPTH)

    def unload(self) -> None:
        if self._mapper is not None:
            self._mapper.close()
            self._mapper = None
        if hasattr(self, "_tracker"):
            self._next_id = self._tracker.next_id
            del self._tracker, self._stream_tracker
        if hasattr(self, "_detector"):  # A start may fail before there is one.
            del self._detector
            torch.cuda.empty_cache()

    def start(self) -> None:
        self._newest: deque[Record] = deque(maxlen=1)
        self._camera_info: Record | None = None
        self._camera_info_has_come = threading.Event()
        self._last_calibration: Calibration | None = None
        self._summary = Summary()
        self._sample_is_due = False
        self._lifter.reset()
        self._tracker.reset()
        self._direction_finder = DirectionFinder()
        if self._mapper is not None:
            self._mapper.subscribe()
        self.subscribe("camera_info", CAMERA_INFO, self._on_camera_info, 1)
        self._subscribe_to_images("depth", self._transports.depth_transport, self._lifter.add_depth)
        self._subscribe_to_images("image", self._transports.image_transport, self._on_image)
        self.get_logger().info(f"Ready for images on {self.inputs['image'].topic}")

    def statuses(self) -> Iterator[Status]:
        # Even if no output is read, one frame a second is detected, so that /diagnostics can say whether that works.
        self._sample_is_due = self.diagnostics.get_subscription_count() > 0
        period = self._summary.take()
        if not self._lines_are_wanted():
            text = "Idle: nobody subscribes to the outputs."
        elif not period.outcomes:
            text = "No frame has been answered yet."
        else:
            text = "Detecting lines."
        labels = {"device": str(self._detector.device), "model": self._setup.model}
        yield stream_status(self.part, period, self.silence("image"), text, labels)
        if self._last_calibration is not None:
            topic = self.inputs["camera_info"].topic
            silence = self.silence("camera_info", comes_once=True)
            yield calibration_status(self._last_calibration, topic, silence, self._style.current().assumed_fov)
        yield self._lifter.status()
        if self._mapper is not None:
            yield self._mapper.status()

    def _lines_are_wanted(self) -> bool:
        return self._mapper is not None or bool(self.subscribed_outputs(LINE_OUTPUTS))

    def _load_detector(self) -> None:
        self._detector = LineDetector(self._setup.model, self._setup.device, self._settings.current())
        self._tracker = LineTracker(self._detector, self._description.descriptor or None)
        self._tracker.next_id = self._next_id
        self._stream_tracker = StreamTracker(self._tracker)
        self.get_logger().info(f"Warming up {self._setup.model}")
        self._current_pipeline().warm_up()
        self._tracker.warm_up()
        manhattan.warm_up()

    def _current_pipeline(self) -> LinePipeline:
        return LinePipeline(self._detector, self._geometry.current(), self._style.current(), self._user_mask)

    def _subscribe_to_images(self, name: str, transport: str, callback: Callable[[Record], None]) -> None:
        if transport == "raw":
            self.subscribe(name, IMAGE, callback, QUEUE_DEPTH)
            return
        topic = self.resolve_topic_name(f"{name}/{transport}")
        is_remapped = topic != self.resolve_topic_name(f"{name}/{transport}", only_expand=True)
        if not is_remapped:  # As in image_transport, remapping the base topic moves its compressed one too.
            topic = f"{base_topic(self.resolve_topic_name(name))}/{transport}"
        self.subscribe(name, COMPRESSED_IMAGE, callback, QUEUE_DEPTH, topic)

    def _on_camera_info(self, record: Record) -> None:
        self._camera_info = record  # The newest is used, because many drivers' stamps never pair with their images'.
        self._camera_info_has_come.set()

    def _on_image(self, record: Record) -> None:
        self._summary.count(RECEIVED)
        if self._sample_is_due or self._lines_are_wanted():
            self._sample_is_due = False
            if self._newest:
                self._summary.count(DROPPED)
            self._newest.append(record)
            self._worker.wake()

    def _answer_newest(self) -> None:
        if not self._newest:
            return
        image = self._newest.pop()
        try:
            detection = self._detect_and_publish(image)
        except Exception as error:  # One bad frame, or one failure of the GPU, must not end the node.
            self._summary.add(FAILED, Outcome(ERROR, f"Skipped a frame on {image.topic}: {cause_of(error)}."))
            return
        latency_ms = (time.monotonic_ns() - image.time) / 1e6
        figures = {"latency_ms": latency_ms, "detector_ms": detection.detector_ms, "segments": len(detection.segments)}
        self._summary.add(ANSWERED, Outcome(figures=figures))
        self._last_calibration = detection.calibration
        self._lifter.add_frame(stamp_of(image), detection)

    def _detect_and_publish(self, image: Record) -> Detection:
        is_first_frame = self._last_calibration is None
        if is_first_frame and self.count_publishers(self.inputs["camera_info"].topic):
            self._camera_info_has_come.wait(FIRST_CALIBRATION_SECONDS)
        self._detector.settings = self._settings.current()
        pipeline = self._current_pipeline()
        pixels, detection = pipeline.detect(image, self._camera_info, self._origin.current().topic_of(image.topic))
        wanted = self.subscribed_outputs(LINE_OUTPUTS)
        with_ids = pipeline.outputs_with_ids(wanted)
        self._publish(pipeline.outputs_2d(pixels, detection, wanted - with_ids))  # These do not wait for the tracker.
        if not wanted.isdisjoint(DIRECTION_OUTPUTS):
            self._publish(pipeline.direction_outputs(detection.with_directions(self._direction_finder), wanted))
        if with_ids:
            detection = self._stream_tracker.tracked(self._stream_tracker.described(pixels, detection))
            self._publish(pipeline.outputs_2d(pixels, detection, with_ids))
        return detection

    def _publish(self, outputs: Iterator[Output]) -> None:
        for name, message in outputs:
            self.outputs[name].publish(message)


def run(stop: StopSignal) -> None:
    spin(LineDetectorNode(), stop)
