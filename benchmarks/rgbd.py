"""python -m benchmarks.rgbd SEQUENCE: how well 3D lines from different frames coincide in the world.

sequences.py says what a sequence holds.
"""

import sys
from itertools import pairwise, permutations
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.sequences import read_sequence
from benchmarks.timing import milliseconds
from sold2_ros import LineDetector, lift_segments

MIN_LENGTH = 0.2  # Metres.
MAX_DEPTH = 2.5  # Metres.
MAX_GAP = 0.1  # Metres. Lines further apart are different edges.
MAX_ANGLE = np.radians(10)

Lines = NDArray[np.float64]  # (N, 2, 3)


def world_lines(folder: Path) -> list[Lines]:
    """For each frame, the long lines near the camera."""
    detector = LineDetector()
    lines_by_frame = []
    lift_arguments = []
    is_lifted = []
    for image, depth, camera, pose in read_sequence(folder):
        segments = detector(image, camera)
        lift_arguments.append((segments, depth, camera))
        lines = lift_segments(segments, depth, camera)
        is_lifted.extend(np.isfinite(lines[:, 0, 0]))
        lines_by_frame.append(_long_and_near(lines) @ pose[:3, :3].T + pose[:3, 3])
    frame_ms = milliseconds(lambda arguments: lift_segments(*arguments), lift_arguments)
    print(f"Lifted {np.mean(is_lifted):.0%} of the segments, in {frame_ms:.1f} ms a frame")
    return lines_by_frame


def gaps(lines: Lines, others: Lines) -> NDArray[np.float64]:
    """From the middle of each line to the nearest of the others that runs beside it, where there is one."""
    spans = lines[:, 1] - lines[:, 0]
    other_spans = others[:, 1] - others[:, 0]
    other_lengths = np.linalg.norm(other_spans, axis=1)
    # offset = along * span + a perpendicular, from the other line's start to this one's middle.
    offsets = lines.mean(axis=1)[:, None] - others[:, 0]
    along = (offsets * other_spans).sum(axis=2) / other_lengths**2
    across = np.linalg.norm(offsets - along[..., None] * other_spans, axis=2)

    cosines = np.abs(spans @ other_spans.T) / np.linalg.norm(spans, axis=1)[:, None] / other_lengths
    is_beside = (cosines > np.cos(MAX_ANGLE)) & (along > 0) & (along < 1)
    nearest = np.where(is_beside, across, np.inf).min(axis=1, initial=np.inf)
    return nearest[nearest < MAX_GAP]


def _long_and_near(lines: Lines) -> Lines:
    is_long = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1) > MIN_LENGTH
    is_near = (lines[..., 2] < MAX_DEPTH).all(axis=1)
    return lines[is_long & is_near]


if __name__ == "__main__":
    frames = world_lines(Path(sys.argv[1]))
    for name, pairs in [("next frames", pairwise(frames)), ("any two frames", permutations(frames, 2))]:
        found = np.concatenate([gaps(lines, others) for lines, others in pairs])
        print(f"Gap between {name}: median {100 * np.median(found):.2f} cm, over {len(found)} pairs of lines")
