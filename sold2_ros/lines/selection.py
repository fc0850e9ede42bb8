"""Keeps the lines that a user wants: those inside a mask, and those with the most support."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.kernels import cpu_function
from sold2_ros.lines.polylines import lengths_of, polylines_of
from sold2_ros.lines.segments import Segments

# Pixels at the working size. What a mask hides often has an edge of its own, which is found within this of the outline.
OUTLINE_MARGIN = 3
MIN_PART_LENGTH = 2.0


def best_supported(segments: Segments, count: int) -> Segments:
    """The `count` segments whose length times score is the greatest, in their order. A count of 0 keeps all."""
    if count == 0 or len(segments) <= count:
        return segments
    support = lengths_of(segments.endpoints) * segments.scores
    return segments[np.sort(np.argsort(-support, kind="stable")[:count])]


def working_mask(mask: ArrayLike, image_shape: tuple[int, ...], shape: tuple[int, ...]) -> NDArray[Any]:
    """An image's mask at the working size, less a margin along its outline. The image's own border has none."""
    values: Any = np.asarray(mask)
    if values.dtype.kind not in "buif":
        raise TypeError(f"mask must be an array of numbers or booleans, not {type(mask).__name__} of {values.dtype}")
    if values.shape[:2] != image_shape[:2] or values.ndim > 3:
        raise ValueError(f"mask must have the image's shape, {image_shape[:2]}, not {values.shape}")
    if values.ndim == 3:
        values = values[..., :3].any(axis=2)  # A fourth channel is alpha, which is not 0 on black either.
    wanted: NDArray[Any] = np.ascontiguousarray(values != 0).view(np.uint8)
    if wanted.shape != shape:
        shares = cv2.resize(wanted * np.uint8(255), shape[::-1], interpolation=cv2.INTER_AREA)
        wanted = (shares == 255).view(np.uint8)
    return cv2.erode(wanted, np.ones((2 * OUTLINE_MARGIN + 1,) * 2, np.uint8))


def cut_at_mask(segments: Segments, mask: NDArray[Any], camera: Camera | None, min_length: float) -> Segments:
    """The parts of the segments that lie inside the mask. Each has the other fields of its whole."""
    polylines = polylines_of(segments.endpoints, camera)
    parts, owners = _parts_inside(mask, polylines.pieces, polylines.owners)
    is_uncut = np.abs(parts - segments.endpoints[owners]).max(axis=(1, 2), initial=0) < 0.1
    parts[is_uncut] = segments.endpoints[owners[is_uncut]]
    is_kept = is_uncut | (lengths_of(parts) >= max(min_length, MIN_PART_LENGTH))
    return segments[owners[is_kept]].with_endpoints(parts[is_kept])


@cpu_function
def _parts_inside(
    mask: NDArray[np.uint8], pieces: NDArray[np.float32], owners: NDArray[np.int64]
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Walks along each segment's pieces a pixel at a time. Returns the ends of each run inside, and its segment."""
    height, width = mask.shape
    ends: list[float] = []  # Four numbers for each part.
    part_owners = []
    is_in_part = False
    for piece in range(len(pieces)):
        if piece > 0 and owners[piece] != owners[piece - 1]:
            is_in_part = False
        start_x, start_y = pieces[piece, 0, 0], pieces[piece, 0, 1]
        step_x, step_y = pieces[piece, 1, 0] - start_x, pieces[piece, 1, 1] - start_y
        steps = int(math.hypot(step_x, step_y)) + 1
        for step in range(steps + 1):
            x, y = start_x + step_x * step / steps, start_y + step_y * step / steps
            if not mask[min(max(int(y + 0.5), 0), height - 1), min(max(int(x + 0.5), 0), width - 1)]:
                is_in_part = False
            elif is_in_part:
                ends[-2], ends[-1] = x, y
            else:
                is_in_part = True
                for coordinate in (x, y, x, y):
                    ends.append(coordinate)
                part_owners.append(owners[piece])
    return np.array(ends, np.float32).reshape(-1, 2, 2), np.array(part_owners)
