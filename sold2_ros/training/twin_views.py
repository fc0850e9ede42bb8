"""Chooses where a pair of training crops lies in its picture."""

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.homography import affine_homography

CROP = 128  # Pixels a side.
MIDDLE = (CROP - 1) / 2

# Cameras are mostly held upright, so lines near the pixel grid's axes deserve more than their share.
ANY_ANGLE_SHARE = 0.3
UPRIGHT_SIGMA = 1.5  # Degrees.
LEVEL_SHARE = 0.4  # Of the upright crops. Or else only a sensor's stripes would be exactly level.
LOG_STRETCHES = (-0.1, 0.1)
LOG_ZOOMS = (-0.25, 0.25)
TWIN_LOG_ZOOMS = (-0.25, 0.25)
TWIN_LOG_SLANTS = (-0.12, 0.12)  # A surface that is seen from aside is foreshortened.
TWIN_SHIFTS = (-4, 4)  # Pixels.


def twin_views(width: int, height: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """(2, 3, 3) affine maps from a picture to two crops of the same place."""
    to_first = _random_view(width, height, rng)
    first_to_twin = _random_change(rng)
    return np.stack([to_first, first_to_twin @ to_first])


def _random_view(width: int, height: int, rng: np.random.Generator) -> NDArray[np.float64]:
    """A crop that lies inside the picture: crop = linear (point - centre) + MIDDLE."""
    angle = _random_angle(rng)
    stretch = np.exp(rng.uniform(*LOG_STRETCHES, 2))
    stretch[0] *= rng.choice([-1, 1])  # Half the crops are mirrored.
    zoom = np.exp(rng.uniform(*LOG_ZOOMS))
    linear = zoom * rotation_matrix(angle) @ np.diag(stretch)

    picture_middle = (np.array([width, height]) - 1) / 2
    half_footprint = np.abs(np.linalg.inv(linear)).sum(axis=1) * CROP / 2
    slack = np.maximum(picture_middle - half_footprint, 0)
    centre = picture_middle + rng.uniform(-slack, slack)
    return affine_homography(np.column_stack([linear, MIDDLE - linear @ centre]))


def _random_angle(rng: np.random.Generator) -> float:
    if rng.random() < ANY_ANGLE_SHARE:
        return rng.uniform(0, 360)
    quarter_turns = int(rng.integers(4))
    tilt = 0 if rng.random() < LEVEL_SHARE else rng.normal(0, UPRIGHT_SIGMA)
    return 90 * quarter_turns + tilt


def _random_change(rng: np.random.Generator) -> NDArray[np.float64]:
    """A stretch along any axis, a turn and a zoom, all about the crop's middle, and then a shift."""
    to_axis = rotation_matrix(rng.uniform(0, 360))
    turn = rotation_matrix(rng.uniform(0, 360))
    slant = np.exp(rng.uniform(*TWIN_LOG_SLANTS))
    zoom = np.exp(rng.uniform(*TWIN_LOG_ZOOMS))
    linear = zoom * turn @ np.diag([slant, 1 / slant]) @ to_axis
    shift = MIDDLE - linear @ (MIDDLE, MIDDLE) + rng.uniform(*TWIN_SHIFTS, 2)
    return affine_homography(np.column_stack([linear, shift]))


def rotation_matrix(degrees: float) -> NDArray[np.float64]:
    """(2, 2), anticlockwise on the image as it is shown."""
    return np.asarray(cv2.getRotationMatrix2D((0, 0), degrees, 1)[:, :2], np.float64)
