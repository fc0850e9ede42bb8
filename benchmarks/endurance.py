"""python -m benchmarks.endurance [PHOTO_FOLDER]: the node at ten times the rate it can handle, and for a long time."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inputs import Picture, at_size, in_colour, pictures
from benchmarks.nodes import node_answers, node_process
from benchmarks.records import camera_records

STEADY_FRAMES, OVERLOAD_SECONDS = 150, 5
LONG_FRAMES, LONG_HERTZ, SETTLED = 21_000, 150, 500


def overload(frames: list[Picture], name: str) -> None:
    usual = statistics.median(node_answers(camera_records(frames, STEADY_FRAMES, 30)))
    hertz = round(10_000 / usual)
    latencies = node_answers(camera_records(frames, OVERLOAD_SECONDS * hertz, hertz))
    latency, frame_time = statistics.median(latencies), 1e3 * OVERLOAD_SECONDS / len(latencies)
    print(f"{name} at {hertz} Hz: an answer every {frame_time:.1f} ms, {latency:.1f} ms late. At 30 Hz: {usual:.1f} ms")


def memory(images: list[Picture]) -> None:
    rng, megabytes = np.random.default_rng(0), []

    def changing_sizes() -> Iterator[Picture]:
        for number in range(LONG_FRAMES):
            if number in (SETTLED, LONG_FRAMES - 1):
                megabytes.append(
                    int((node_process() / "statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
                )
            yield cv2.resize(images[number % len(images)], rng.integers(100, 320, 2))

    answered = len(node_answers(camera_records(changing_sizes(), LONG_FRAMES, LONG_HERTZ)))
    first, last = megabytes
    print(f"Over {answered} random sizes, memory grew from {first:.0f} to {last:.0f} MB: {last / first - 1:+.1%}")


if __name__ == "__main__":
    photos = pictures(Path(sys.argv[1]) if sys.argv[1:] else None)
    overload(at_size(photos), "640x480 mono8")
    overload(in_colour(at_size(photos)), "640x480 bgr8")
    memory(photos)
