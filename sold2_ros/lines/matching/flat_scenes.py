"""Finds the one homography that moves a whole image, if its scene is flat or far, or the camera only turned.

A row of like things, such as lockers, can match one place along and agree with itself. Only the rest of the image
shows that to be wrong.
"""

from typing import Any

import cv2
import numpy as np

from sold2_ros.geometry.homography import transformed
from sold2_ros.lines.matching.plane import Ends, as_complex, as_real

MIN_MATCHES = 20
TOLERANCE = 2.0  # Pixels.
MIN_SHARE = 0.7  # Of the matches, that the homography must explain.


def moved_by_homography(segments: Ends, first: Ends, second: Ends) -> Ends | None:
    """Where the segments go, if one homography takes most rows of `first` onto the lines of those of `second`."""
    if len(first) < MIN_MATCHES:
        return None
    homography: Any
    homography, _ = cv2.findHomography(
        as_real(first).reshape(-1, 2), as_real(second).reshape(-1, 2), cv2.RANSAC, TOLERANCE
    )
    if homography is None:
        return None
    with np.errstate(all="ignore"):  # A point may go to infinity.
        steps = second[:, 1:] - second[:, :1]
        misses = (as_complex(transformed(as_real(first), homography)) - second) * steps.conj() / np.abs(steps)
        is_explained = np.abs(misses.imag).max(axis=1) < TOLERANCE
        moved = as_complex(transformed(as_real(segments), homography))
    return moved if is_explained.mean() >= MIN_SHARE and np.isfinite(moved).all() else None
