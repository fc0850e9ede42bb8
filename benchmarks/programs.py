"""The command line and the nodes, each beside the library call that it wraps."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from benchmarks.inputs import SIZES, Picture, at_size, in_colour
from benchmarks.matching import report, scan
from benchmarks.timing import milliseconds, row
from sold2_ros import LineDetector
from sold2_ros.messages import bags, compose
from sold2_ros.messages.recordings import Recording
from sold2_ros.nodes.replay import MARKERS, REPORT, replay

FILES = 500
SCANS = 100


def time_detect_command(images: list[Picture]) -> None:
    for (width, height), count in zip(SIZES, (2000, 1000, 200, 50), strict=True):
        frames = in_colour(at_size(images, width, height))
        with TemporaryDirectory() as folder:
            for name, length in (("short", len(frames)), ("long", len(frames) + count)):
                bags.write_bag(Path(folder, name), camera_records(frames, length, 30))
            each = (_command("detect", Path(folder, "long")) - _command("detect", Path(folder, "short"))) / count
        row(
            f"`sold2 detect BAG`, {width}x{height} bgr8, each frame",
            each,
            "the library",
            milliseconds(LineDetector(), frames),
        )
    frames = at_size(images)
    with TemporaryDirectory() as folder:
        for number in range(FILES):
            cv2.imwrite(f"{folder}/{number}.jpg", frames[number % len(frames)])
        first, every = _command("detect", Path(folder, "0.jpg")), _command("detect", Path(folder))
    row("`sold2 detect`, start to exit, one file", first)
    row(
        "`sold2 detect`, each further JPEG",
        (every - first) / (FILES - 1),
        "the library",
        milliseconds(LineDetector(), frames),
    )


def _command(name: str, path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "sold2_ros.cli", name, path], check=True, stdout=subprocess.DEVNULL)
    return 1e3 * (time.perf_counter() - start)


def camera_records(frames: Iterable[Picture], count: int, hertz: int) -> Iterator[bags.Record]:
    """So many frames at that rate. A list is played again and again."""
    for number, frame in enumerate(islice(cycle(frames) if isinstance(frames, list) else frames, count), 1):
        moment = number * 10**9 // hertz
        yield bags.encoded(moment, "image", compose.image(compose.header(moment, "camera"), frame))


def node_answers(records: Iterable[bags.Record]) -> list[float]:
    """For each frame that a new node answers, the milliseconds from sending it to receiving its markers."""
    return [
        1e3 * (each.received - each.sent) for each in replay(records, ["image"], {"line_detector": {}}).answers[MARKERS]
    ]


def node_process() -> Path:
    """The /proc folder of the node that is being replayed into."""
    return Path("/proc", Path(f"/proc/self/task/{os.getpid()}/children").read_text().strip())


def time_detector_node(images: list[Picture]) -> None:
    for (width, height), hertz, count in zip(SIZES, (30, 30, 10, 5), (300, 900, 100, 30), strict=True):
        frames = in_colour(at_size(images, width, height))
        latencies = node_answers(camera_records(frames, count, hertz))
        name = f"Node, {width}x{height} bgr8 at {hertz} Hz: {len(latencies)} of {count} answered"
        name += f", 99% within {np.percentile(latencies, 99):.0f} ms"
        row(name, statistics.median(latencies), "the library", milliseconds(LineDetector(), frames, pause=1 / hertz))


def time_matching_programs() -> None:
    pair = scan(400, 0), scan(400, 1)
    records = []
    for number in range(SCANS + 1):
        moment, each = number * 10**8, pair[number % 2]
        header = compose.header(moment, "lidar")
        records.append(
            bags.encoded(moment, "/odom", compose.odometry(compose.header(moment, "odom"), "lidar", np.eye(4)))
        )
        records.append(bags.encoded(moment, "/source/points", compose.cloud(header, each.points)))
        records.append(bags.encoded(moment, "/source/features", compose.cloud(header, each.positions, each.features)))
    library = milliseconds(report, [pair])
    with TemporaryDirectory() as folder:
        bags.write_bag(Path(folder, "short"), records[:6])
        bags.write_bag(Path(folder, "long"), records)
        first, every = _command("match", Path(folder, "short")), _command("match", Path(folder, "long"))
        recording = Recording(Path(folder, "long"))
        answers = replay(recording, recording.topics, {"match_diagnostics": {}}).answers[REPORT]
    row("`sold2 match`, each further pair of 400 nodes", (every - first) / (SCANS - 1), "the library", library)
    name = f"Matching node, 400 nodes at 10 Hz, {len(answers)} of {SCANS} answered"
    row(name, 1e3 * statistics.median(each.received - each.sent for each in answers), "the library", library)
