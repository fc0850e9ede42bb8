"""The command line and the node, each beside the library call that it wraps."""

import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2

from benchmarks.inputs import Picture, at_size
from benchmarks.timing import milliseconds, row
from sold2_ros import LineDetector
from sold2_ros.messages import bags
from sold2_ros.nodes.replay import replay

FILES = 500
FRAMES = 150


def time_command(images: list[Picture]) -> None:
    frames = at_size(images)
    with TemporaryDirectory() as folder:
        for number in range(FILES):
            cv2.imwrite(f"{folder}/{number}.jpg", frames[number % len(frames)])
        first, every = _detect(Path(folder, "0.jpg")), _detect(Path(folder))
    row("`sold2 detect`, start to exit, one file", first)
    library = milliseconds(LineDetector(), frames)
    row("`sold2 detect`, each further JPEG", (every - first) / (FILES - 1), "the library", library)


def _detect(path: Path) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "sold2_ros.cli", "detect", path], check=True, capture_output=True)
    return 1e3 * (time.perf_counter() - start)


def time_node(images: list[Picture]) -> None:
    for width, height, hertz in [(640, 480, 30), (1920, 1080, 10)]:
        frames = [cv2.cvtColor(each, cv2.COLOR_GRAY2BGR) for each in at_size(images, width, height)]
        moments = [number * 10**9 // hertz for number in range(1, FRAMES + 1)]
        records = (
            bags.image_record(moment, "image", bags.header(moment, "camera"), frames[number % len(frames)])
            for number, moment in enumerate(moments)
        )
        result = replay(records, {})
        name = f"Node, {width}x{height} bgr8 at {hertz} Hz, {len(result.markers)} of {FRAMES} answered"
        row(name, 1e3 * statistics.median(result.latencies), "the library", milliseconds(LineDetector(), frames))
