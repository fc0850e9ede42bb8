"""The picture on which the range of each layer's features is measured. It is generated, so any weights can use it."""

import cv2
import numpy as np
from numpy.typing import NDArray

SIDE = 256
SHAPES = 120
MAX_RADIUS = 60  # Pixels.
MAX_THICKNESS = 4
BLUR = 1.0  # Pixels.
MAX_NOISE = 4  # Grey levels.


def calibration_picture() -> NDArray[np.uint8]:
    """Triangles and bars of every size and contrast. The lower half is blurred, and noise grows from left to right."""
    rng = np.random.default_rng(0)
    picture = np.full((SIDE, SIDE), 128, np.uint8)
    for radius in np.geomspace(MAX_RADIUS, MAX_RADIUS / 8, SHAPES):
        corners = (rng.uniform(0, SIDE, 2) + rng.uniform(-radius, radius, (3, 2))).astype(np.int32)
        grey = (int(rng.integers(256)),)
        if rng.random() < 0.5:
            cv2.fillConvexPoly(picture, corners, grey, cv2.LINE_AA)
        else:
            cv2.polylines(picture, [corners], False, grey, int(rng.integers(1, MAX_THICKNESS)), cv2.LINE_AA)
    picture[SIDE // 2 :] = cv2.GaussianBlur(picture[SIDE // 2 :], (0, 0), BLUR)
    noise = rng.normal(size=picture.shape) * np.linspace(0, MAX_NOISE, SIDE)
    return np.rint(picture + noise).clip(0, 255).astype(np.uint8)
