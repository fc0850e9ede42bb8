"""Points and rigid transforms, always in float64: float32 loses centimetres at map coordinates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy.sparse import csr_matrix
from scipy.spatial.transform import Rotation

Points = NDArray[np.floating[Any]]  # (N, 3)
Transform = NDArray[np.floating[Any]]  # (4, 4)
MAX_COORDINATE = 1e12
RIGID_TOLERANCE = 0.01


def as_array(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    return np.asarray(values.detach().cpu().double() if isinstance(values, torch.Tensor) else values, dtype)


def as_points(name: str, values: ArrayLike, limit: int) -> Points:
    """Absurd coordinates, which some drivers use for "no return", become NaN."""
    shape = tuple(np.shape(values))
    if len(shape) != 2 or shape[1] != 3:
        raise ValueError(f"{name} must have the shape (N, 3), not {shape}")
    if shape[0] > limit:
        raise ValueError(f"{name} has {shape[0]:,} rows, and the limit is {limit:,}")
    points = as_array(values, np.float64)
    return np.where(np.abs(points) < MAX_COORDINATE, points, np.nan)


def as_transform(values: ArrayLike) -> Transform:
    matrix = as_array(values, np.float64)
    if matrix.shape != (4, 4) or not (np.abs(matrix) < MAX_COORDINATE).all():
        raise ValueError(f"the transform must be a 4x4 matrix of finite numbers, not {matrix.tolist()!s:.200}")
    rotation = matrix[:3, :3]
    is_rotation = np.allclose(rotation @ rotation.T, np.eye(3), atol=RIGID_TOLERANCE) and np.linalg.det(rotation) > 0
    if not is_rotation or not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-6):
        raise ValueError("the transform must be a rotation and a translation, with 0 0 0 1 as its last row")
    return matrix


def rigid(position: Sequence[float] | Points, rotation: Rotation) -> Transform:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), position
    return matrix


def moved(points: Points, transform: Transform) -> Points:
    return np.einsum("ij,nj->ni", transform[:3, :3], points) + transform[:3, 3]  # Too thin for BLAS's threads.


def voxel_means(points: Points, voxel: float, *values: NDArray[Any]) -> list[Points]:
    """The centroid of the finite `points` in each occupied voxel, and the mean of each of `values` there."""
    cells = np.floor(points / voxel).astype(np.int64)
    order = np.lexsort(cells.T)
    is_first = np.ones(len(points), bool)
    is_first[1:] = np.diff(cells[order], axis=0).any(axis=1)
    starts = np.append(np.flatnonzero(is_first), len(points))
    sizes = np.diff(starts)
    mean = csr_matrix((np.repeat(1 / sizes, sizes), order, starts), (len(sizes), len(points)))
    return [mean @ each for each in (points, *values)]
