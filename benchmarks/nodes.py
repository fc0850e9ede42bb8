"""The nodes, each beside the library call that it wraps."""

import statistics
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray

from benchmarks.inputs import SIZES, Picture, at_size, in_colour
from benchmarks.matching import report, scan_pair
from benchmarks.processes import newest_child, peak_mebibytes
from benchmarks.records import camera_records, scan_records
from benchmarks.tables import print_heading, print_row
from benchmarks.timing import milliseconds
from sold2_ros import LineDetector
from sold2_ros.messages import cdr
from sold2_ros.nodes.bag_player.replay import MARKERS, REPORT, Answer, replay
from sold2_ros.recordings import bags
from sold2_ros.recordings.recording import Recording

HERTZ = (30, 30, 15, 10)  # For each of the sizes.
SECONDS = 10
SETTLING_SECONDS = 1
SCAN_HERTZ = {400: 10, 2000: 5}  # By the number of superpoints.


class Watched:
    """Passes records on to a node, and notes its peak memory and what it says it adds to the detector's time."""

    def __init__(self, records: Iterable[cdr.Record]) -> None:
        self._records = records
        self.peak_mebibytes = 0.0
        self.added_ms: list[float] = []

    def __iter__(self) -> Iterator[cdr.Record]:
        listener = rclpy.create_node("listener")
        listener.create_subscription(DiagnosticArray, "/diagnostics", self._note, 100)
        yield from self._records
        self.peak_mebibytes = peak_mebibytes(newest_child())
        for _ in range(SECONDS):  # A status has been queued for each.
            rclpy.spin_once(listener, timeout_sec=0)
        listener.destroy_node()

    def _note(self, message: DiagnosticArray) -> None:
        values = {entry.key: entry.value for entry in message.status[0].values}
        if "detector_ms" in values:
            self.added_ms.append(float(values["latency_ms"]) - float(values["detector_ms"]))


def node_latencies(records: Iterable[cdr.Record]) -> list[float]:
    """For each frame that a new node answers, the milliseconds from sending it to receiving its markers."""
    return _latencies(_markers(records))


def time_nodes(images: list[Picture]) -> None:
    print_heading("Node: ms", "Answered", "Latency", "99% within", "The library", "Added in the node", "Peak MiB")
    for (width, height), hertz in zip(SIZES, HERTZ, strict=True):
        _time_line_detector(f"Lines, {width}x{height} at {hertz} Hz", in_colour(at_size(images, width, height)), hertz)
    for superpoints, hertz in SCAN_HERTZ.items():
        _time_match_diagnostics(superpoints, hertz)


def time_on_a_shared_computer(images: list[Picture]) -> None:
    """More rows for the same table."""
    frames, hertz = in_colour(at_size(images)), 30
    _time_line_detector(f"Lines, 640x480 at {hertz} Hz, `threads:=1`", frames, hertz, threads=1)
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy_program:
        try:
            _time_line_detector(f"Lines, 640x480 at {hertz} Hz, beside a busy program", frames, hertz)
        finally:
            busy_program.kill()


def _time_line_detector(name: str, frames: list[Picture], hertz: int, **parameters: int) -> None:
    sent = SECONDS * hertz
    watched = Watched(camera_records(frames, sent, hertz))
    answers = _markers(watched, **parameters)
    library_ms = milliseconds(LineDetector(), frames, pause=1 / hertz)
    _print_result(name, answers, sent, library_ms, watched)


def _time_match_diagnostics(superpoints: int, hertz: int) -> None:
    pair = scan_pair(superpoints)
    pairs_sent = SECONDS * hertz
    with TemporaryDirectory() as folder:
        bags.write_bag(Path(folder, "bag"), scan_records(pair, pairs_sent + 1, hertz))
        recording = Recording(Path(folder, "bag"))
        watched = Watched(recording)
        answers = replay(watched, recording.topics, {"match_diagnostics": {}}).answers[REPORT]
    library_ms = milliseconds(report, [pair], pause=1 / hertz)
    _print_result(f"Matching, {superpoints:,} superpoints at {hertz} Hz", answers, pairs_sent, library_ms, watched)


def _markers(records: Iterable[cdr.Record], **parameters: int) -> list[Answer]:
    return replay(records, {"image": "image"}, {"line_detector": parameters}).answers[MARKERS]


def _latencies(answers: Iterable[Answer]) -> list[float]:
    return [1e3 * (answer.received - answer.sent) for answer in answers]


def _print_result(name: str, answers: list[Answer], sent: int, library_ms: float, watched: Watched) -> None:
    settled = [answer for answer in answers if answer.sent > answers[0].sent + SETTLING_SECONDS]
    median_ms, slow_ms = np.percentile(_latencies(settled), [50, 99])
    print_row(
        name,
        f"{len(answers)} of {sent}",
        f"{median_ms:.1f}",
        f"{slow_ms:.1f}",
        f"{library_ms:.1f}",
        f"{statistics.median(watched.added_ms):.1f}" if watched.added_ms else "",
        f"{watched.peak_mebibytes:.0f}",
    )
