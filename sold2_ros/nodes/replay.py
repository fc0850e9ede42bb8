"""Replays a recording through a line_detector_node process, over DDS, and keeps what the node publishes."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from sold2_ros.messages.bags import IMAGE, Record, stamp_of
from sold2_ros.nodes.bag_player import NAP_SECONDS, BagPlayer

LAST_ANSWER_SECONDS = 15.0  # Time for two frames of the slowest model on a small CPU.


class Replay:
    """What the node published, and how soon. Times are seconds of `time.monotonic`."""

    def __init__(self) -> None:
        self.frames = 0
        self.markers: list[Record] = []
        self.segments: list[Record] = []
        self.answer_times: list[float] = []
        self.latencies: list[float] = []
        self._sent: dict[int, tuple[int, float]] = {}  # By stamp: the time in the recording, and the time of sending.
        self._last_stamp = 0

    def note_sending(self, record: Record) -> None:
        if record.type == IMAGE:
            self.frames += 1
            self._last_stamp = stamp_of(record)
            self._sent[self._last_stamp] = record.time, time.monotonic()

    def on_segments(self, cdr: bytes) -> None:
        self._keep(self.segments, Record(0, "/line_detector/segments", "sensor_msgs/msg/PointCloud2", cdr))

    def on_markers(self, cdr: bytes) -> None:
        now = time.monotonic()
        sent = self._keep(self.markers, Record(0, "/line_detector/markers", "visualization_msgs/msg/MarkerArray", cdr))
        self.answer_times.append(now)
        self.latencies.append(now - sent)

    def is_complete(self) -> bool:
        return all(each and stamp_of(each[-1]) == self._last_stamp for each in (self.markers, self.segments))

    def _keep(self, records: list[Record], record: Record) -> float:
        recorded, sent = self._sent[stamp_of(record)]
        records.append(record._replace(time=recorded))
        return sent


def replay(records: Iterable[Record], parameters: dict[str, Any]) -> Replay:
    """Play `records` at their own pace into a new node with these parameters."""
    keep_to_this_machine()
    namespace, result = f"/replay_{os.getpid()}", Replay()
    with _detector_process(namespace, parameters) as has_ended, _spinning_player(namespace) as player:
        player.create_subscription(MarkerArray, "line_detector/markers", result.on_markers, 100, raw=True)
        player.create_subscription(PointCloud2, "line_detector/segments", result.on_segments, 100, raw=True)
        player.wait_for_detector(has_ended)
        player.play(records, has_ended, before_each=result.note_sending)
        deadline = time.monotonic() + LAST_ANSWER_SECONDS
        while not (result.is_complete() or has_ended() or time.monotonic() > deadline):
            time.sleep(NAP_SECONDS)
        if has_ended():
            raise ChildProcessError("line_detector_node stopped: its log is above")
    return result


def keep_to_this_machine() -> None:
    """Keep this process and its children away from any robot: no other host, and a domain of their own."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def _detector_process(namespace: str, parameters: dict[str, Any]) -> Iterator[Callable[[], bool]]:
    command = [sys.executable, "-m", "sold2_ros.nodes.process", "line_detector_node", "--ros-args"]
    command += ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # ROS reads each value as YAML.
    with subprocess.Popen(command) as process:
        try:
            yield lambda: process.poll() is not None
        finally:
            process.terminate()


@contextmanager
def _spinning_player(namespace: str) -> Iterator[BagPlayer]:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    player, executor, done = BagPlayer(namespace), SingleThreadedExecutor(), threading.Event()
    executor.add_node(player)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(NAP_SECONDS)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield player
    finally:
        done.set()
        thread.join()
        player.destroy_node()
        rclpy.shutdown()
