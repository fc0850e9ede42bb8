"""The map of line_detector_node. It has a thread of its own, so that neither it nor a late pose holds anything up."""

import threading
import time
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from sold2_ros.errors import USER_ERRORS
from sold2_ros.lines.mapping.line_map import warm_up
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.messages.cdr import Record
from sold2_ros.messages.types import ODOMETRY
from sold2_ros.nodes.common.managed_node import ManagedNode
from sold2_ros.nodes.common.status import OK, WARN, Status
from sold2_ros.nodes.common.tf import NO_TF2_MSGS, TF_DEPTH, has_tf2_msgs, subscribe_to_tf
from sold2_ros.nodes.common.worker import Worker
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.mapping import StreamMap
from sold2_ros.pipelines.lines.settings import MapOutput, Placement
from sold2_ros.recordings.topics import MAP_OUTPUTS

BACKLOG = 30  # Lifted frames that may wait for the worker.


class Mapper:
    """It lasts from the node's configuration to its cleanup, and so does the map."""

    def __init__(
        self, node: ManagedNode, placement: Placement, settings: MapSettings, current_output: Callable[[], MapOutput]
    ) -> None:
        from std_srvs.srv import Trigger  # A node that makes no map does not need the package.

        if placement.map_poses == "tf" and not has_tf2_msgs():
            raise ValueError(f"{NO_TF2_MSGS}, or set map_poses to odom")
        warm_up()
        self._node = node
        self._current_output = current_output
        self._map = StreamMap(placement, settings)
        self._map_lock = threading.Lock()  # The services run on the executor's thread.
        self._poses: deque[tuple[str, Record]] = deque()
        self._frames: deque[tuple[Detection, NDArray[Any]]] = deque(maxlen=BACKLOG)
        self._retry_is_due = False
        self._line_count = 0
        self._published_frames = 0
        self._published_time = 0.0
        self._reported_frames = 0
        self._damaged_poses = 0
        self.worker = Worker(self._work)
        for name, kind in MAP_OUTPUTS.items():
            node.advertise(name, kind, 1, is_latched=True)
        self._services = [
            node.create_service(Trigger, "~/clear_map", self._on_clear),
            node.create_service(Trigger, "~/save_map", self._on_save),
        ]

    def subscribe(self) -> None:
        if has_tf2_msgs():  # With odometry, it gives the camera's place on the robot.
            subscribe_to_tf(self._node, self._on_pose)
        if self._map.placement.map_poses == "odom":
            self._node.subscribe("odom", ODOMETRY, partial(self._on_pose, "odom"), TF_DEPTH)

    def close(self) -> None:
        for service in self._services:
            self._node.destroy_service(service)

    def add_frame(self, detection: Detection, ends: NDArray[Any]) -> None:
        self._frames.append((detection, ends))
        self.worker.wake()

    def status(self) -> Status:
        self._retry_is_due = True  # After the last frame, nothing else would place it or publish the map.
        self.worker.wake()
        lines, fault = self._map.lines, self._map.fault
        has_grown = lines.frames != self._reported_frames
        self._reported_frames = lines.frames
        values = {
            "lines": self._line_count,
            "frames": lines.frames,
            "frames_without_pose": self._map.unplaced,
            "damaged_poses": self._damaged_poses,
            "evicted": lines.evicted,
        }
        if fault and not has_grown:  # While the map grows, it is usual for the newest frame to wait.
            return Status("map", WARN, f"Not mapping: {fault}.", values)
        if lines.evicted:
            return Status("map", WARN, "The map has reached max_lines, and drops the lines seen longest ago.", values)
        if not has_grown:
            return Status("map", OK, "Waiting for 3D lines.", values)
        return Status("map", OK, f"Mapping in {self._map.placement.map_frame}.", values)

    def _on_pose(self, input_name: str, record: Record) -> None:
        self._poses.append((input_name, record))
        self.worker.wake()

    def _work(self) -> None:
        with self._map_lock:
            self._take_poses()
            for _ in range(len(self._frames)):
                self._map.add_frame(*self._frames.popleft())
            if self._retry_is_due:
                self._retry_is_due = False
                self._map.place_waiting()
            has_changed = self._map.lines.frames != self._published_frames
            if has_changed and time.monotonic() - self._published_time >= 1 / self._current_output().map_rate:
                self._publish()

    def _take_poses(self) -> None:
        for _ in range(len(self._poses)):
            try:
                self._map.poses.add(*self._poses.popleft())
            except ValueError:
                self._damaged_poses += 1

    def _publish(self) -> None:
        self._line_count = len(self._map.lines)
        self._published_frames = self._map.lines.frames
        self._published_time = time.monotonic()
        for name, message in self._map.outputs(self._current_output().map_line_width):
            self._node.outputs[name].publish(message)

    def _on_clear(self, _: Any, response: Any) -> Any:
        with self._map_lock:
            response.message = f"Cleared {len(self._map.lines)} lines."
            self._frames.clear()
            self._map.clear()
            self._publish()
        response.success = True
        return response

    def _on_save(self, _: Any, response: Any) -> Any:
        try:
            response.message = self._save()
            response.success = True
        except USER_ERRORS as error:
            response.message = f"Not saved: {error}."
        return response

    def _save(self) -> str:
        name = self._current_output().map_file or time.strftime("line_map_%Y-%m-%d_%H-%M-%S.ply")
        path = Path(name).expanduser().absolute()
        with self._map_lock:
            count = len(self._map.lines)
            if count == 0:  # It would replace a map from before a restart.
                raise ValueError("the map is empty")
            self._map.lines.save(path)
        return f"Saved {count} lines to {path}"
