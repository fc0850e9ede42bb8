"""How much each patch of one scan overlaps each patch of the other.

Every point belongs to its nearest superpoint, and a superpoint's patch is the `point_limit` nearest of its points.
With both scans in one frame, reference patch P_i and source patch Q_j overlap by

    O_ij = (near(P_i, Q_j) / size(P_i) + near(Q_j, P_i) / size(Q_j)) / 2

where near(A, B) counts the points of A that are closer than `radius` to some point of B. An empty patch overlaps
nothing.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree

from sold2_ros.clouds.points import as_points, finite_rows, kd_tree
from sold2_ros.clouds.settings import MAX_POINTS, MAX_SUPERPOINTS, Scoring
from sold2_ros.geometry.rigid import Points, Transform, as_array, as_transform, moved

MAX_POINT_PAIRS = 30_000_000  # About 1.5 GiB.
SAMPLE_SIZE = 128  # The number of point pairs is estimated from this many source points.
FIRST_NEIGHBOURS = 8  # Enough for most points, if the radius is near their spacing.
Integers = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class Overlaps:
    """The non-zero entries of the M x N overlap matrix, in row order, and which patches are empty."""

    rows: Integers
    columns: Integers
    values: NDArray[np.float32]  # In float32 an overlap of exactly a tenth equals the threshold, as it should.
    ref_empty: NDArray[np.bool_]
    src_empty: NDArray[np.bool_]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.ref_empty), len(self.src_empty)

    def toarray(self) -> NDArray[np.float32]:
        matrix = np.zeros(self.shape, np.float32)
        matrix[self.rows, self.columns] = self.values
        return matrix

    def submatrix(self, keep_row: NDArray[np.bool_], keep_column: NDArray[np.bool_]) -> "Overlaps":
        """The rows and columns that the masks select, numbered from 0 again."""
        keep_entry = keep_row[self.rows] & keep_column[self.columns]
        new_row = keep_row.cumsum() - 1
        new_column = keep_column.cumsum() - 1
        return Overlaps(
            rows=new_row[self.rows[keep_entry]],
            columns=new_column[self.columns[keep_entry]],
            values=self.values[keep_entry],
            ref_empty=self.ref_empty[keep_row],
            src_empty=self.src_empty[keep_column],
        )


@dataclass(frozen=True, eq=False)
class Patches:
    """The points that a scan's patches keep."""

    points: Points
    patch_of_point: Integers
    sizes: Integers

    @cached_property
    def tree(self) -> KDTree:
        return kd_tree(self.points)


def as_overlaps(overlaps: Overlaps | ArrayLike, shape: tuple[int, int]) -> Overlaps:
    """Check the overlaps against the features' shape. In a plain matrix no patch counts as empty."""
    if not isinstance(overlaps, Overlaps):
        overlaps = _from_matrix(as_array(overlaps, np.float32))
    if overlaps.shape != shape:
        raise ValueError(
            f"overlaps has the shape {overlaps.shape}, but the features have {shape[0]} and {shape[1]} rows"
        )
    return overlaps


def patch_overlaps(
    ref_points: ArrayLike,
    ref_nodes: ArrayLike,
    src_points: ArrayLike,
    src_nodes: ArrayLike,
    transform: ArrayLike,
    radius: float = Scoring.radius,
    point_limit: int = Scoring.point_limit,
) -> Overlaps:
    """For each pair of patches, the mean of the two shares of points that lie within `radius` of the other patch.

    `ref_nodes` and `src_nodes` are the superpoints. A superpoint's patch is the `point_limit` nearest of the points
    that are nearest to it. `transform` is 4x4, from source to reference. Points and superpoints that are not finite
    join no patch.
    """
    scoring = Scoring(radius=radius, point_limit=point_limit)
    ref = make_patches(
        as_points("ref_points", ref_points, MAX_POINTS),
        as_points("ref_nodes", ref_nodes, MAX_SUPERPOINTS),
        scoring.point_limit,
    )
    src = make_patches(
        as_points("src_points", src_points, MAX_POINTS),
        as_points("src_nodes", src_nodes, MAX_SUPERPOINTS),
        scoring.point_limit,
    )
    return overlaps_between(ref, src, as_transform(transform), scoring.radius)


def overlaps_between(ref: Patches, src: Patches, transform: Transform, radius: float) -> Overlaps:
    near_ref, near_src = _near_point_pairs(ref.tree, moved(src.points, transform), radius)

    # Each pair of near points belongs to one entry of the matrix, which is named by its flat index.
    column_count = max(len(src.sizes), 1)
    entry_of_pair = ref.patch_of_point[near_ref] * column_count + src.patch_of_point[near_src]
    entries, ref_counts = _count_distinct_points(entry_of_pair, near_ref)
    _, src_counts = _count_distinct_points(entry_of_pair, near_src)
    rows, columns = np.divmod(entries, column_count)

    ref_share = ref_counts / ref.sizes[rows]
    src_share = src_counts / src.sizes[columns]
    values = ((ref_share + src_share) / 2).astype(np.float32)
    return Overlaps(rows, columns, values, ref_empty=ref.sizes == 0, src_empty=src.sizes == 0)


def no_overlaps(ref_empty: NDArray[np.bool_], src_empty: NDArray[np.bool_]) -> Overlaps:
    no_indices = np.zeros(0, np.int64)
    return Overlaps(no_indices, no_indices, np.zeros(0, np.float32), ref_empty, src_empty)


def _from_matrix(matrix: NDArray[np.float32]) -> Overlaps:
    if matrix.ndim != 2 or not ((matrix >= 0) & (matrix <= 1)).all():
        raise ValueError("overlaps must be a matrix of values from 0 to 1")
    row_count, column_count = matrix.shape
    rows, columns = matrix.nonzero()
    return Overlaps(
        rows,
        columns,
        matrix[rows, columns],
        ref_empty=np.zeros(row_count, bool),
        src_empty=np.zeros(column_count, bool),
    )


def make_patches(points: Points, superpoints: Points, point_limit: int) -> Patches:
    finite_superpoints = np.flatnonzero(finite_rows(superpoints))
    if len(finite_superpoints) == 0:
        return Patches(np.zeros((0, 3)), np.zeros(0, np.int64), sizes=np.zeros(len(superpoints), np.int64))

    points = points[finite_rows(points)]
    distances, nearest = kd_tree(superpoints[finite_superpoints]).query(points, workers=torch.get_num_threads())
    patch_of_point = finite_superpoints[nearest]
    sizes = np.bincount(patch_of_point, minlength=len(superpoints))

    # Sorted by patch, near points are also near in memory, which speeds up the search for overlaps.
    order = np.argsort(patch_of_point + distances / (2 * distances.max(initial=0) + 1))  # And then by distance.
    sorted_patches = patch_of_point[order]
    patch_starts = sizes.cumsum() - sizes
    rank_in_patch = np.arange(len(order)) - patch_starts[sorted_patches]
    kept = order[rank_in_patch < point_limit]
    return Patches(points.take(kept, axis=0), patch_of_point[kept], sizes=np.minimum(sizes, point_limit))


def _near_point_pairs(ref_tree: KDTree, src_points: Points, radius: float) -> tuple[Integers, Integers]:
    """The reference index and the source index of every pair of points that are closer than `radius`."""
    stride = len(src_points) // SAMPLE_SIZE + 1
    estimate = stride * ref_tree.query_ball_point(src_points[::stride], radius, return_length=True).sum()
    if estimate > MAX_POINT_PAIRS:
        raise ValueError(
            f"about {estimate:,} pairs of points lie within the radius of {radius:g}, and the limit is "
            f"{MAX_POINT_PAIRS:,}: the radius should be near the spacing of the points"
        )

    # A search for the k nearest runs on every core. Points that have k near ones may have more, so they ask again.
    near_ref: list[Integers] = [np.zeros(0, np.int64)]
    near_src: list[Integers] = [np.zeros(0, np.int64)]
    asking: Integers = np.arange(len(src_points))
    count = FIRST_NEIGHBOURS
    while len(asking) > 0:
        distances, neighbours = ref_tree.query(
            src_points[asking], count, distance_upper_bound=radius, workers=torch.get_num_threads()
        )
        is_near = distances < radius
        may_have_more = is_near[:, -1].copy()
        is_near[may_have_more] = False
        entries = np.flatnonzero(is_near)
        near_ref.append(neighbours.ravel()[entries])
        near_src.append(asking[entries // count])
        asking = asking[may_have_more]
        count *= 2
    return np.concatenate(near_ref), np.concatenate(near_src)


def _count_distinct_points(entry_of_pair: Integers, point_of_pair: Integers) -> tuple[Integers, Integers]:
    """The entries of the matrix in order, and how many different points of one scan are in each one's point pairs."""
    # One integer holds both the entry and the point, so that a sort brings the repeats together.
    keys = np.sort(entry_of_pair * MAX_POINTS + point_of_pair)
    entry_of_point = keys[np.diff(keys, prepend=-1) > 0] // MAX_POINTS
    starts = np.flatnonzero(np.diff(entry_of_point, prepend=-1))
    return entry_of_point[starts], np.diff(starts, append=len(entry_of_point))
