"""From a scan to superpoints with features, whether it came with those, with dense features, or with none."""

import threading
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.clouds.evidence import RowCounts
from sold2_ros.clouds.features import usable_rows
from sold2_ros.clouds.fpfh import MAX_FPFH_POINTS, fpfh
from sold2_ros.clouds.overlap import Patches, make_patches
from sold2_ros.clouds.points import as_points, finite_rows, spacing, tree_spacing, voxel_means
from sold2_ros.clouds.scale import wrong_scale
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MAX_POINTS, MAX_SUPERPOINTS, Scoring
from sold2_ros.geometry.rigid import Points

COMPUTED_FPFH = "FPFH computed from the points"
FEW_SUPERPOINTS = 50


@dataclass(frozen=True, eq=False)
class Superpoints:
    """One scan, ready to be compared. What does not depend on the other scan is computed once."""

    positions: Points
    features: NDArray[np.float32]
    points: Points | None  # The finite points of the dense cloud, thinned.
    descriptor_name: str
    rows: RowCounts
    scoring: Scoring
    unthinned_spacing: float = 0.0  # Known only if pooling left few superpoints.

    @cached_property
    def dense_patches(self) -> Patches:
        assert self.points is not None
        return make_patches(self.points, self.positions, self.scoring.point_limit)

    @cached_property
    def lone_patches(self) -> Patches:
        """Each patch is only its superpoint."""
        return make_patches(self.positions, self.positions, self.scoring.point_limit)

    @cached_property
    def point_spacing(self) -> float:
        return self.unthinned_spacing or tree_spacing(self.dense_patches.tree)


class CachedScan:
    """Keeps a scan's superpoints, because a keyframe serves many pairs, and each scan of a stream serves two."""

    def __init__(self, scan: Scan) -> None:
        self.scan = scan
        self._lock = threading.Lock()
        self._settings: tuple[Scoring, bool] | None = None

    def superpoints(self, name: str, scoring: Scoring, pool: bool) -> Superpoints:
        """`name` is for errors. Any thread may ask."""
        with self._lock:
            if self._settings != (scoring, pool):
                self._superpoints = superpoints_of(name, self.scan, scoring, pool)
                self._settings = (scoring, pool)
            return self._superpoints


def superpoints_of(name: str, scan: Scan, scoring: Scoring, pool: bool) -> Superpoints:
    """With `pool`, the scan's features are dense, and are averaged by voxel."""
    if scan.features is None:
        return _with_fpfh(name, scan.positions if scan.points is None else scan.points, scoring)

    positions = as_points(f"the {name}", scan.positions, MAX_POINTS if pool else MAX_SUPERPOINTS)
    features: NDArray[Any] = scan.features
    if features.ndim != 2 or features.shape[0] != len(positions) or features.shape[1] == 0:
        raise ValueError(f"the {name} has {len(positions)} points but features of the shape {features.shape}")
    points = None
    if scan.points is not None:
        points = _finite_points(f"the {name}'s points", scan.points)
        if len(positions) > 0 and len(points) == 0:
            raise ValueError(f"the {name}'s dense cloud has no finite point")

    features = np.require(features, np.float32, ["C_CONTIGUOUS", "WRITEABLE"])
    is_usable = finite_rows(positions) & usable_rows(torch.from_numpy(features))
    rows = RowCounts.of(is_usable)
    if pool:
        if points is None:
            points = positions[finite_rows(positions)]
        positions, features = voxel_means(positions[is_usable], scoring.node_voxel, features[is_usable])
        _check_count(name, positions, points, scoring)
    if points is None:
        return Superpoints(positions, features, None, scan.descriptor_name, rows, scoring)

    unthinned_spacing = _spacing_if_few(positions, points)
    # A raw scan is so dense that a patch's nearest points would cover only its middle.
    if len(points) > len(positions) * scoring.point_limit / 2:
        (points,) = voxel_means(points, scoring.radius)
    features = features.astype(np.float32, copy=False)
    return Superpoints(positions, features, points, scan.descriptor_name, rows, scoring, unthinned_spacing)


def _with_fpfh(name: str, raw_points: Points, scoring: Scoring) -> Superpoints:
    """Beams with no return are usual in a raw scan, so they do not count as dropped rows. Nor do stray points."""
    raw_points = _finite_points(f"the {name}", raw_points)
    if len(raw_points) == 0:
        raise ValueError(f"the {name} has no finite point")
    (points,) = voxel_means(raw_points, scoring.radius)
    (positions,) = voxel_means(points, scoring.node_voxel)
    _check_count(name, positions, points, scoring)
    if len(points) > MAX_FPFH_POINTS:
        raise ValueError(
            f"the {name} thins to {len(points):,} points, and the limit for FPFH is {MAX_FPFH_POINTS:,}: raise radius"
        )

    features = fpfh(points, scoring.radius)
    has_neighbours = features.any(axis=1)
    if not has_neighbours.any():
        cause = _scale_or("it has too few points", name, raw_points, scoring)
        raise ValueError(f"no point of the {name} has neighbours for FPFH: {cause}")
    positions, pooled = voxel_means(points[has_neighbours], scoring.node_voxel, features[has_neighbours])
    rows = RowCounts(kept=len(raw_points), dropped=0)
    unthinned_spacing = _spacing_if_few(positions, raw_points)
    return Superpoints(positions, pooled.astype(np.float32), points, COMPUTED_FPFH, rows, scoring, unthinned_spacing)


def _finite_points(name: str, values: Points) -> Points:
    points = as_points(name, values, MAX_POINTS)
    return points[finite_rows(points)]


def _spacing_if_few(superpoints: Points, points: Points) -> float:
    """Thinning would hide that a scene is small for its settings."""
    return spacing(points) if len(superpoints) < FEW_SUPERPOINTS else 0.0


def _check_count(name: str, superpoints: Points, points: Points, scoring: Scoring) -> None:
    if len(superpoints) > MAX_SUPERPOINTS:
        advice = _scale_or("raise node_voxel, as the preset lidar does for outdoor scans", name, points, scoring)
        raise ValueError(
            f"the {name} pools to {len(superpoints):,} superpoints, and the limit is {MAX_SUPERPOINTS:,}: {advice}"
        )


def _scale_or(other_cause: str, name: str, points: Points, scoring: Scoring) -> str:
    scale = wrong_scale(name, spacing(points), "radius", scoring.radius)
    return str(scale) if scale is not None and scale.spacing > scale.setting else other_cause
