"""python -m benchmarks.tracking [PHOTO_FOLDER] [--node [FRAMES]]: describing, matching and tracking, beside LSD.

With --node, it runs the node instead, at 30 Hz, and by default for 20,000 frames.
"""

import argparse
import statistics
import time
from collections.abc import Iterator
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.inputs import Picture, at_size, pictures
from benchmarks.processes import newest_child, resident_bytes
from benchmarks.tables import print_heading, print_row
from benchmarks.timing import milliseconds
from sold2_ros import LineDetector, LineTracker, Settings

SWAY_FRAMES = 16
SETTLING_FRAMES = 8  # A tracker does more work once it remembers lost lines.
SEGMENT_COUNTS = (200, 500, 1000, 2000, 5000)
NODE_FRAMES = 20_000
NODE_SETTLING_FRAMES = 300


def swaying(picture: Picture) -> list[Picture]:
    """A video that loops: the picture turns and shifts by some pixels a frame, with a camera's noise."""
    height, width = picture.shape
    rng = np.random.default_rng(0)
    frames = []
    for phase in np.linspace(0, 2 * np.pi, SWAY_FRAMES, endpoint=False):
        motion = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * np.sin(phase), 1.05)
        motion[:, 2] += 10 * np.cos(phase), 5 * np.sin(phase)
        moved = cv2.warpAffine(picture, motion, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        frames.append((moved + rng.normal(0, 2, moved.shape)).clip(0, 255).astype(np.uint8))
    return frames


def time_against_lsd(images: list[Picture]) -> None:
    """The three take turns on each video, so that a change in the computer's load falls on all."""
    tracker = LineTracker()
    calls = {
        "LSD": cv2.createLineSegmentDetector().detect,
        "Detecting": tracker.matcher.detector,
        "Detecting, describing and tracking": tracker,
    }
    seconds: dict[str, list[float]] = {name: [] for name in calls}
    for image in at_size(images):
        video = swaying(image)
        tracker.reset()
        for name, call in calls.items():
            for number, frame in enumerate(video):
                start = time.perf_counter()
                call(frame)
                if number >= SETTLING_FRAMES:
                    seconds[name].append(time.perf_counter() - start)
    print_heading("640x480", "ms", "Of LSD's time")
    for name, times in seconds.items():
        print_row(name, f"{1e3 * statistics.mean(times):.1f}", f"{sum(times) / sum(seconds['LSD']):.2f}")


def time_by_count(images: list[Picture]) -> None:
    """More segments come from more pictures side by side, so that they are as dense as in one."""
    print_heading("Segments", "Describing, ms", "Tracking, ms", "Both, µs a segment", "Matching two views, ms")
    tiles = at_size(images)
    per_tile = statistics.mean(map(len, map(LineDetector(), tiles)))
    for count in SEGMENT_COUNTS:
        rows = int(np.ceil(np.sqrt(count / per_tile)))
        columns = int(count / per_tile / rows) + 1
        tile_cycle = cycle(tiles)
        mosaic = np.block([list(islice(tile_cycle, columns)) for _ in range(rows)])
        _time_video(swaying(mosaic), count)


def _time_video(video: list[Picture], count: int) -> None:
    tracker = LineTracker(LineDetector(settings=Settings(max_side=4096, max_segments=count)))
    matcher = tracker.matcher
    frames = [(frame, matcher.detector(frame)) for frame in video]
    described = [matcher.describe(*frame) for frame in frames]
    describing_ms = milliseconds(lambda frame: matcher.describe(*frame), frames)
    tracking_ms = milliseconds(tracker.track, described)
    matching_ms = milliseconds(lambda other: matcher.match(described[0], other), described[1:])
    found = statistics.mean(map(len, described))
    each = 1e3 * (describing_ms + tracking_ms) / found
    print_row(f"{found:,.0f}", f"{describing_ms:.1f}", f"{tracking_ms:.1f}", f"{each:.1f}", f"{matching_ms:.1f}")


def run_node(images: list[Picture], frames: int, hertz: int = 30) -> None:
    """Videos of each picture in turn, so that the tracker also meets cuts."""
    from benchmarks.records import camera_records  # These need ROS.
    from sold2_ros.nodes.bag_player.replay import TRACKS, replay

    film = [frame for image in at_size(images) for frame in swaying(image) * 4]
    megabytes = []

    def watched_frames() -> Iterator[Picture]:
        for number, frame in enumerate(islice(cycle(film), frames)):
            if number in (NODE_SETTLING_FRAMES, frames // 2, frames - 1):
                megabytes.append(f"{resident_bytes(newest_child()) / 1e6:.0f}")
            yield frame

    records = camera_records(watched_frames(), frames, hertz)
    answers = replay(records, {"image": "image"}, {"line_detector": {}}, with_tracks=True).answers[TRACKS]
    latency_ms = statistics.median(1e3 * (answer.received - answer.sent) for answer in answers)
    print(f"~/tracks answered {len(answers)} of {frames} frames at {hertz} Hz, {latency_ms:.1f} ms late.")
    print(f"Memory at the start, the middle and the end: {', '.join(megabytes)} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--node", type=int, nargs="?", const=NODE_FRAMES, metavar="FRAMES")
    options = parser.parse_args()
    photos = pictures(options.folder)
    if options.node:
        run_node(photos, options.node)
    else:
        time_against_lsd(photos)
        time_by_count(photos)
