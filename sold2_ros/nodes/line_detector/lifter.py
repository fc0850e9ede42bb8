"""The 3D half of line_detector_node. It has a thread of its own, so that depth never holds up the 2D lines."""

import threading
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sold2_ros.messages.cdr import Record, stamp_of
from sold2_ros.nodes.common.managed_node import ManagedNode
from sold2_ros.nodes.common.status import ERROR, OK, STALE, WARN, Status, cause_of
from sold2_ros.nodes.common.summary import Outcome, Summary
from sold2_ros.nodes.common.worker import Worker
from sold2_ros.nodes.line_detector.mapper import Mapper
from sold2_ros.nodes.line_detector.statuses import ANSWERED, DROPPED, FAILED, RECEIVED, stream_status
from sold2_ros.pipelines.lines.depth_pairing import DepthPairing
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.pipeline import OUTPUTS_3D, LinePipeline

BACKLOG = 10  # Paired frames that may wait for the worker.
OVERDUE_SECONDS = 0.3  # Depth comes sooner than this after its image.
PAUSE_SECONDS = 1.0  # After this long with no new frame, those that wait take the best depth that has come.


class _Waiting(NamedTuple):
    detection: Detection
    since: float


class Lifter:
    def __init__(self, node: ManagedNode, current_pipeline: Callable[[], LinePipeline], mapper: Mapper | None) -> None:
        self._node = node
        self._current_pipeline = current_pipeline
        self._mapper = mapper
        self._pairing_lock = threading.Lock()  # Frames come from the detector's thread, and depth from the executor's.
        self.reset()
        self.worker = Worker(self._lift_backlog)

    def reset(self) -> None:
        self._pairing = DepthPairing[_Waiting]()
        self._backlog: deque[tuple[Detection, Record]] = deque(maxlen=BACKLOG)
        self._summary = Summary()
        self._last_frame_stamp = 0
        self._last_depth_stamp = 0
        self._last_frame_time = time.monotonic()

    def add_frame(self, stamp: int, detection: Detection) -> None:
        if not self._is_wanted():
            return
        with self._pairing_lock:
            self._pairing.add_frame(stamp, _Waiting(detection, time.monotonic()))
        self._last_frame_stamp = stamp
        self._last_frame_time = time.monotonic()
        self._queue_pairs()

    def add_depth(self, depth: Record) -> None:
        self._summary.count(RECEIVED)
        if not self._is_wanted():
            return
        try:
            self._last_depth_stamp = stamp_of(depth)
        except ValueError as error:
            self._note_unusable(depth, error)
            return
        with self._pairing_lock:
            self._pairing.add_depth(depth)
        self._queue_pairs()

    def status(self) -> Status:
        if time.monotonic() - self._last_frame_time > PAUSE_SECONDS:
            self._queue_pairs(depth_has_ended=True)
        if not self._is_wanted():
            return Status("depth", OK, "Nobody subscribes to the 3D outputs.")
        period = self._summary.take()
        status = stream_status("depth", period, self._node.silence("depth"), "Lifting lines to 3D.", {})
        if status.level == STALE:
            return status._replace(level=WARN)  # The 2D lines go on.
        if status.level == OK and ANSWERED not in period.rates:
            return self._status_with_nothing_lifted(status)
        return status

    def _status_with_nothing_lifted(self, status: Status) -> Status:
        with self._pairing_lock:
            oldest = self._pairing.oldest_frame()
        if oldest is not None and time.monotonic() - oldest.since > OVERDUE_SECONDS:
            return status._replace(level=WARN, text=f"Nothing was lifted: frames wait for depth. {self._offset_text()}")
        return status._replace(text="Waiting for a frame to lift.")

    def _is_wanted(self) -> bool:
        return self._mapper is not None or bool(self._node.subscribed_outputs(OUTPUTS_3D))

    def _queue_pairs(self, depth_has_ended: bool = False) -> None:
        tolerance = self._current_pipeline().geometry.depth_tolerance
        with self._pairing_lock:
            for frame, depth in self._pairing.pairs(tolerance, depth_has_ended):
                if depth is None:
                    self._note_unpaired(tolerance)
                    continue
                if len(self._backlog) == BACKLOG:
                    self._summary.count(DROPPED)
                self._backlog.append((frame.detection, depth))
                self.worker.wake()

    def _note_unpaired(self, tolerance: float) -> None:
        text = f"No depth pairs with an image within depth_tolerance, {tolerance:g} s. {self._offset_text()}"
        self._summary.add(FAILED, Outcome(ERROR, text))

    def _note_unusable(self, depth: Record, error: Exception) -> None:
        self._summary.add(FAILED, Outcome(ERROR, f"No 3D lines from {depth.topic}: {cause_of(error)}."))

    def _offset_text(self) -> str:
        offset = (self._last_depth_stamp - self._last_frame_stamp) / 1e9
        return f"The last depth is stamped {offset:+.3f} s from the last image."

    def _lift_backlog(self) -> None:
        while self._backlog:
            detection, depth = self._backlog.popleft()
            pipeline = self._current_pipeline()
            try:
                ends = pipeline.lift(detection, depth)
            except Exception as error:  # One bad depth image must not end the node.
                self._note_unusable(depth, error)
                continue
            for name, message in pipeline.outputs_3d(detection, ends, self._node.subscribed_outputs(OUTPUTS_3D)):
                self._node.outputs[name].publish(message)
            if self._mapper is not None:
                self._mapper.add_frame(detection, ends)
            lifted = int(np.isfinite(ends[:, 0, 0]).sum())
            outcome = Outcome(figures={"segments": lifted})
            if lifted == 0 and len(ends) > 0:
                outcome = outcome._replace(level=WARN, text="Nothing was lifted: no segment has enough valid depth.")
            self._summary.add(ANSWERED, outcome)
