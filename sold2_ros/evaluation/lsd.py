"""OpenCV's LSD: the peer that the detector is scored beside."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

LSD_OFFSET = 0.125  # LSD shrinks the image to 0.8 and scales its answers back about a pixel's corner, not its centre.


def lsd_segments(picture: NDArray[Any]) -> NDArray[np.float32]:
    """(N, 2, 2) segments of a grey picture, with pixel centres at integers."""
    found = cv2.createLineSegmentDetector().detect(picture)[0]
    if found is None:
        return np.empty((0, 2, 2), np.float32)
    return found.reshape(-1, 2, 2).astype(np.float32) + np.float32(LSD_OFFSET)
