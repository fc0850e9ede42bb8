"""python -m benchmarks.endurance [PHOTO_FOLDER]: the node at a camera's rate, far beyond it, and for a long time."""

import os
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inputs import Picture, at_size, in_colour, pictures
from benchmarks.programs import camera_records, node_answers, node_process
from benchmarks.timing import milliseconds
from sold2_ros import LineDetector

STEADY_FRAMES, OVERLOAD_SECONDS = 150, 5
LONG_FRAMES, LONG_HERTZ, SETTLED = 21_000, 150, 500


def steady_and_overloaded(images: list[Picture]) -> None:
    frames = in_colour(at_size(images))
    latencies = node_answers(camera_records(frames, STEADY_FRAMES, 30))
    frame_time = statistics.median(latencies)
    print(f"640x480 colour at 30 Hz: {len(latencies)} of {STEADY_FRAMES} answered, in {frame_time:.1f} ms (median)")
    hertz = round(10_000 / milliseconds(LineDetector(), frames))
    latencies = node_answers(camera_records(frames, OVERLOAD_SECONDS * hertz, hertz))
    print(
        f"At {hertz} Hz: {len(latencies) / OVERLOAD_SECONDS:.0f} answers a second, in "
        f"{statistics.median(latencies):.1f} ms (median), {statistics.median(latencies) / frame_time:.2f} times as long"
    )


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
    steady_and_overloaded(photos)
    memory(photos)
