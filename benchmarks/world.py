"""python -m benchmarks.world [PHOTO_FOLDER]: the Manhattan frame and the line map, beside LSD detecting alone.

With --york-urban FOLDER, it scores the frame against that folder's directions.json instead.
With --sequence FOLDER, it scores both on an RGB-D sequence: see sequences.py.
"""

import argparse
import json
from collections.abc import Iterable
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from benchmarks.inputs import Picture, at_size, pictures
from benchmarks.sequences import RgbdFrame, read_sequence
from benchmarks.tables import print_heading, print_row
from benchmarks.timing import mean_milliseconds, milliseconds
from sold2_ros import Camera, LineDetector, LineMap, lift_segments, manhattan_frame
from sold2_ros.geometry.rigid import rigid
from sold2_ros.recordings.photos import read_photo

ROOM_LINES = 1_000
ROOM_SIDE = 5.0  # Metres.
FRAME_LINES = 300
ZERO_SCORE_DEGREES = 3
PLAYS = 5


class DirectionScore(NamedTuple):
    score: float  # The mean of max(0, 1 - error / 3°).
    median_degrees: float


def time_against_lsd(images: list[Picture]) -> None:
    frames = at_size(images)
    lsd_ms = mean_milliseconds(cv2.createLineSegmentDetector().detect, frames)
    segments = list(map(LineDetector(), frames))
    find_frame = partial(manhattan_frame, camera=Camera.from_field_of_view(55, 640, 480))
    times = {"LSD, 640x480": lsd_ms, "`manhattan_frame`": mean_milliseconds(find_frame, segments)}
    for rooms in (1, 10, 40):
        times[f"`LineMap.add`, {rooms * ROOM_LINES:,} lines"] = _adding_ms(rooms, ROOM_LINES)
    times["`LineMap.add`, 10,000 lines in one room"] = _adding_ms(1, 10 * ROOM_LINES)
    print_heading("Call", "ms", "Of LSD's time")
    for name, ms in times.items():
        print_row(name, f"{ms:.2f}", f"{ms / lsd_ms:.3f}")


def _adding_ms(rooms: int, lines_per_room: int) -> float:
    """Each room has random lines along its axes. A frame sees some of the first room's, with noise."""
    rng = np.random.default_rng(0)
    middles = rng.uniform(-ROOM_SIDE / 2, ROOM_SIDE / 2, (lines_per_room, 3))
    half_spans = np.eye(3)[rng.integers(3, size=lines_per_room)] * rng.uniform(0.05, 0.3, (lines_per_room, 1))
    lines = np.stack([middles - half_spans, middles + half_spans], axis=1)
    line_map = LineMap()
    for room in range(rooms):
        for _ in range(line_map.settings.min_sightings):
            line_map.add(lines, rigid((1.2 * ROOM_SIDE * room, 0, 0), Rotation.identity()))
    frames = [rng.permutation(lines)[:FRAME_LINES] + rng.normal(0, 0.005, (FRAME_LINES, 2, 3)) for _ in range(50)]
    return milliseconds(lambda ends: line_map.add(ends, np.eye(4)), frames)


def york_urban_score(folder: Path, detector: LineDetector) -> DirectionScore:
    """Each true direction is paired with one of the frame's. Without a frame, all three count as wrong."""
    labels = json.loads((folder / "directions.json").read_text())
    camera = Camera(**labels["camera"])
    errors: list[float] = []
    for name, directions in labels["directions"].items():
        frame = manhattan_frame(detector(read_photo(folder / f"{name}.jpg")), camera)
        cosines = np.zeros((3, 3)) if frame is None else np.abs(directions @ frame.rotation)
        degrees = np.degrees(np.arccos(cosines.clip(max=1)))
        errors.extend(degrees[linear_sum_assignment(degrees)])
    return DirectionScore(np.maximum(0, 1 - np.divide(errors, ZERO_SCORE_DEGREES)).mean(), float(np.median(errors)))


def rotation_errors(frames: Iterable[RgbdFrame], detector: LineDetector) -> NDArray[np.float64]:
    """Degrees between the Manhattan frame's turn and the recorded one, from each frame that has one to the next."""
    in_world = []
    previous = None
    for image, _, camera, pose in frames:
        found = manhattan_frame(detector(image, camera), camera, previous)
        if found is not None:
            previous = found
            in_world.append(Rotation.from_matrix(pose[:3, :3] @ found.rotation))
    return np.degrees([(second * first.inv()).magnitude() for first, second in pairwise(in_world)])


def score_sequence(folder: Path, detector: LineDetector) -> None:
    frames = list(read_sequence(folder))
    errors = rotation_errors(frames, detector)
    if len(errors):
        median, high = np.percentile(errors, [50, 90])
        print(f"A frame for {len(errors) + 1} of {len(frames)}. Its turn errs by {median:.2f}°, and {high:.2f}° at 90%")
    else:
        print(f"A frame for at most one of {len(frames)}")
    lifted = [(lift_segments(detector(image, camera), depth, camera), pose) for image, depth, camera, pose in frames]
    line_map = LineMap()
    counts = []
    for _ in range(PLAYS):
        for ends, pose in lifted:
            line_map.add(ends, pose)
        counts.append(len(line_map))
    segment_count = sum(np.isfinite(ends[:, 0, 0]).sum() for ends, _ in lifted)
    print(f"{segment_count} 3D segments. Lines in the map after each play: {counts}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--york-urban", type=Path, metavar="FOLDER")
    parser.add_argument("--sequence", type=Path, metavar="FOLDER")
    options = parser.parse_args()
    if options.york_urban:
        result = york_urban_score(options.york_urban, LineDetector())
        print(f"Score {result.score:.3f}, median error {result.median_degrees:.2f}°")
    elif options.sequence:
        score_sequence(options.sequence, LineDetector())
    else:
        time_against_lsd(pictures(options.folder))
