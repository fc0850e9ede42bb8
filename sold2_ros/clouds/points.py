"""Arrays of 3D points, always in float64: float32 loses centimetres at map coordinates."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_matrix
from scipy.spatial import KDTree

from sold2_ros.geometry.rigid import MAX_COORDINATE, Points, as_array

SPACING_NEIGHBOURS = 8
SPACING_SAMPLE = 256
MAX_SENSOR_DISTANCE = 10  # In radii of its cloud.


def as_points(name: str, values: ArrayLike, limit: int) -> Points:
    """At most `limit` points. Absurd coordinates, which some drivers use for "no return", become NaN."""
    shape = tuple(np.shape(values))
    if len(shape) != 2 or shape[1] != 3:
        raise ValueError(f"{name} must have the shape (N, 3), not {shape}")
    if shape[0] > limit:
        raise ValueError(f"{name} has {shape[0]:,} rows, and the limit is {limit:,}")
    points = as_array(values, np.float64)
    return np.where(np.abs(points) < MAX_COORDINATE, points, np.nan)


def finite_rows(points: Points) -> NDArray[np.bool_]:
    """A mask of the points whose three coordinates are all finite."""
    x, y, z = np.isfinite(points).T  # Several times as fast as `all` along rows of three.
    return np.asarray(x & y & z)


def kd_tree(points: Points) -> KDTree:
    """A tree serves few searches, so it is built fast."""
    return KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)


def spacing(points: Points) -> float:
    """The side of the square of surface that a typical point has to itself, or 0 if there are too few to tell.

    A disc that reaches a point's k-th neighbour holds k such squares. The nearest neighbour alone would mislead on a
    LiDAR's rings.
    """
    return tree_spacing(kd_tree(points[finite_rows(points)]))


def tree_spacing(tree: KDTree) -> float:
    """The `spacing` of the points in a tree."""
    if tree.n <= SPACING_NEIGHBOURS:
        return 0.0
    sample = tree.data[:: tree.n // SPACING_SAMPLE + 1]
    radii, _ = tree.query(sample, k=[SPACING_NEIGHBOURS + 1])  # The nearest is the point itself.
    return float(np.median(radii)) * math.sqrt(math.pi / SPACING_NEIGHBOURS)


def viewpoint(points: Points) -> Points:
    """The origin, where the sensor is. For a cloud that is far from its origin, as in map coordinates, its centre."""
    centre = points.mean(axis=0)
    radius = np.linalg.norm(points.std(axis=0))
    return centre if np.linalg.norm(centre) > MAX_SENSOR_DISTANCE * radius else np.zeros(3)


def voxel_means(points: Points, voxel: float, *values: NDArray[Any]) -> list[Points]:
    """The centroid of the points in each occupied voxel, then the mean of each array of `values` there.

    The points must be finite.
    """
    voxel_indices = np.floor(points / voxel).astype(np.int64)
    by_voxel = np.lexsort(voxel_indices.T)
    starts_voxel = np.ones(len(points), bool)
    starts_voxel[1:] = np.diff(voxel_indices[by_voxel], axis=0).any(axis=1)
    boundaries = np.append(np.flatnonzero(starts_voxel), len(points))
    point_counts = np.diff(boundaries)

    # The matrix has a row for each voxel, with 1/n in the columns of that voxel's n points.
    weights = np.repeat(1 / point_counts, point_counts)
    averaging = csr_matrix((weights, by_voxel, boundaries), shape=(len(point_counts), len(points)))
    return [averaging @ array for array in (points, *values)]
