"""Chooses where each pair of training crops lies in its picture."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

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

Floats = NDArray[np.float64]


def twin_views(sizes: NDArray[np.int64], rng: np.random.Generator) -> Floats:
    """For pictures of N (width, height) sizes: (2 N, 3, 3) affine maps from each to two crops of the same place."""
    to_first = _random_views(sizes, rng)
    first_to_twin = _random_changes(len(sizes), rng)
    return np.stack([to_first, first_to_twin @ to_first], axis=1).reshape(-1, 3, 3)


def _random_views(sizes: NDArray[np.int64], rng: np.random.Generator) -> Floats:
    """Crops that lie inside their pictures."""
    count = len(sizes)
    stretches = np.exp(rng.uniform(*LOG_STRETCHES, (count, 2)))
    stretches[:, 0] *= rng.choice([-1, 1], count)  # Half the crops are mirrored.
    zooms = np.exp(rng.uniform(*LOG_ZOOMS, (count, 1)))
    linear = rotation_matrix(_random_angles(count, rng)) @ _scalings(zooms * stretches)

    picture_middles = (sizes - 1) / 2
    half_footprints = np.abs(np.linalg.inv(linear)).sum(axis=2) * CROP / 2
    slack = np.maximum(picture_middles - half_footprints, 0)
    centres = picture_middles + rng.uniform(-slack, slack)
    return _affine_maps(linear, centres, MIDDLE)


def _random_angles(count: int, rng: np.random.Generator) -> Floats:
    tilts = np.where(rng.random(count) < LEVEL_SHARE, 0, rng.normal(0, UPRIGHT_SIGMA, count))
    upright = 90 * rng.integers(4, size=count) + tilts
    return np.where(rng.random(count) < ANY_ANGLE_SHARE, rng.uniform(0, 360, count), upright)


def _random_changes(count: int, rng: np.random.Generator) -> Floats:
    """A stretch along any axis, a turn and a zoom, all about the crop's middle, and then a shift."""
    to_axis = rotation_matrix(rng.uniform(0, 360, count))
    turns = rotation_matrix(rng.uniform(0, 360, count))
    slants = np.exp(rng.uniform(*TWIN_LOG_SLANTS, count))
    zooms = np.exp(rng.uniform(*TWIN_LOG_ZOOMS, count))
    linear = turns @ _scalings(np.column_stack([zooms * slants, zooms / slants])) @ to_axis
    shifts = rng.uniform(*TWIN_SHIFTS, (count, 2))
    return _affine_maps(linear, np.full((count, 2), MIDDLE), MIDDLE + shifts)


def _scalings(factors: Floats) -> Floats:
    """(N, 2, 2) diagonal matrices."""
    return factors[:, None] * np.eye(2)


def _affine_maps(linear: Floats, origins: Floats, destinations: Floats | float) -> Floats:
    """(N, 3, 3) matrices that take a point to linear (point - origin) + destination."""
    maps = np.tile(np.eye(3), (len(linear), 1, 1))
    maps[:, :2, :2] = linear
    maps[:, :2, 2] = destinations - np.einsum("nij,nj->ni", linear, origins)
    return maps


def rotation_matrix(degrees: ArrayLike) -> Floats:
    """(..., 2, 2), anticlockwise on the image as it is shown."""
    cosine, sine = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.stack([cosine, sine, -sine, cosine], axis=-1).reshape(*np.shape(degrees), 2, 2)
