"""Replays a recording through the nodes' own processes, over DDS, and keeps what they publish."""

import json
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from sold2_ros.messages.cdr import DamagedMessageError, Record, stamp_of
from sold2_ros.messages.types import DIAGNOSTIC_ARRAY, MARKER_ARRAY, POINT_CLOUD
from sold2_ros.nodes.bag_player.node import NAP_SECONDS, BagPlayer
from sold2_ros.nodes.common.running import message_class
from sold2_ros.nodes.dds_profile import make_room_for_large_messages
from sold2_ros.recordings.topics import MAIN_INPUTS

MARKERS, SEGMENTS, REPORT = "line_detector/markers", "line_detector/segments", "match_diagnostics/report"
TRACKS, TRACK_MARKERS = "line_detector/tracks", "line_detector/track_markers"
MAP, MAP_SEGMENTS = "line_detector/map", "line_detector/map_segments"
OUTPUTS = {
    MAP: MARKER_ARRAY,
    MAP_SEGMENTS: POINT_CLOUD,
    MARKERS: MARKER_ARRAY,
    SEGMENTS: POINT_CLOUD,
    TRACKS: POINT_CLOUD,
    TRACK_MARKERS: MARKER_ARRAY,
    REPORT: DIAGNOSTIC_ARRAY,
    "match_diagnostics/matches": MARKER_ARRAY,
    "match_diagnostics/node_loss": POINT_CLOUD,
}
LAST_ANSWER_SECONDS = 15.0  # Time for two frames of the slowest model on a small CPU.


class Answer(NamedTuple):
    """An output, under the recorded time of the input that it answers. The other times are `time.monotonic`."""

    record: Record
    sent: float
    received: float


class Replay:
    def __init__(self, nodes: Iterable[str], with_tracks: bool = False, with_map: bool = False) -> None:
        topics = [topic for topic in OUTPUTS if with_tracks or topic not in (TRACKS, TRACK_MARKERS)]
        topics = [topic for topic in topics if with_map or topic not in (MAP, MAP_SEGMENTS)]
        self.answers: dict[str, list[Answer]] = {topic: [] for topic in topics if _node_of(topic) in nodes}
        self.stamps: dict[str, list[int]] = {MAIN_INPUTS[node]: [] for node in nodes}  # Of what was sent, by input.
        self._sent: dict[tuple[str, int], tuple[int, float]] = {}  # By input and stamp: when recorded, and when sent.

    def note_sending(self, record: Record) -> None:
        if record.topic not in self.stamps:
            return
        with suppress(DamagedMessageError):  # The node will report it, and give no answer.
            stamp = stamp_of(record)
            self.stamps[record.topic].append(stamp)
            self._sent[record.topic, stamp] = record.time, time.monotonic()

    def note_answer(self, topic: str, cdr: bytes) -> None:
        received = time.monotonic()
        record = Record(0, f"/{topic}", OUTPUTS[topic], cdr)
        recorded_time, sent = self._sent[_input_answered_by(topic), stamp_of(record)]
        self.answers[topic].append(Answer(record._replace(time=recorded_time), sent, received))

    def is_complete(self) -> bool:
        """Whether every output has answered the last input that was sent."""
        for topic, answers in self.answers.items():
            sent_stamps = self.stamps[_input_answered_by(topic)]
            if sent_stamps and not (answers and stamp_of(answers[-1].record) == sent_stamps[-1]):
                return False
        return True


def replay(
    records: Iterable[Record], topics: Mapping[str, str], nodes: dict[str, dict[str, Any]], with_tracks: bool = False
) -> Replay:
    """Plays `records` at their own pace into new `nodes`, given by name with their parameters.

    `topics` gives, for each input, the topic that it was recorded from.
    """
    keep_to_this_machine()
    namespace = f"/replay_{os.getpid()}"
    result = Replay(nodes, with_tracks, with_map="map_frame" in nodes.get("line_detector", {}))
    with ExitStack() as stack:
        processes = [stack.enter_context(_node_process(name, namespace, nodes[name])) for name in nodes]
        make_room_for_large_messages()
        rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
        stack.callback(rclpy.shutdown)
        player = BagPlayer(namespace)
        stack.callback(player.destroy_node)

        def has_ended() -> bool:
            return any(process.poll() is not None for process in processes)

        for topic in result.answers:
            player.create_subscription(
                message_class(OUTPUTS[topic]), topic, partial(result.note_answer, topic), 100, raw=True
            )
        player.connect(topics, has_ended)
        stack.enter_context(_spinning(player))
        player.play(records, has_ended, before_each=result.note_sending)
        deadline = time.monotonic() + LAST_ANSWER_SECONDS
        while not (result.is_complete() or has_ended() or time.monotonic() > deadline):
            time.sleep(NAP_SECONDS)
        if has_ended():
            raise ChildProcessError("a node stopped: its log is above")
    return result


def _node_of(output: str) -> str:
    return output.partition("/")[0]


def _input_answered_by(output: str) -> str:
    return MAIN_INPUTS[_node_of(output)]


def keep_to_this_machine() -> None:
    """Keep this process and its children away from any robot: no other host, and a domain of their own."""
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ["ROS_DOMAIN_ID"] = str(50 + os.getpid() % 50)
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


@contextmanager
def _node_process(node: str, namespace: str, parameters: dict[str, Any]) -> Iterator["subprocess.Popen[bytes]"]:
    command = [sys.executable, "-m", "sold2_ros.nodes.process", f"{node}_node", "--ros-args"]
    command += ["-r", f"__ns:={namespace}"]
    for name, value in parameters.items():
        command += ["-p", f"{name}:={json.dumps(value, ensure_ascii=False)}"]  # ROS reads each value as YAML.
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.terminate()


@contextmanager
def _spinning(player: BagPlayer) -> Iterator[None]:
    done = threading.Event()
    executor = SingleThreadedExecutor()
    executor.add_node(player)

    def spin() -> None:
        while not done.is_set():
            executor.spin_once(NAP_SECONDS)

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
