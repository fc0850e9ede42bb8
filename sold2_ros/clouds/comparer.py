"""Scores one scan against another."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch

from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.features import feature_tensors
from sold2_ros.clouds.measure import gather_evidence
from sold2_ros.clouds.overlap import Overlaps, no_overlaps, overlaps_between
from sold2_ros.clouds.points import spacing
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.scale import WrongScale, wrong_scale
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import Scoring, Thresholds
from sold2_ros.clouds.superpoints import CachedScan, Superpoints
from sold2_ros.clouds.verdict import with_verdict
from sold2_ros.geometry.rigid import Points, Transform, moved

# Superpoints that are closer than about this share of their spacing have patches that overlap.
SUPERPOINT_OVERLAP_DISTANCE = 0.75


class Comparison(NamedTuple):
    """A report, and the superpoints of both scans in the source's frame."""

    report: Report
    ref_superpoints: Points = np.zeros((0, 3))
    src_superpoints: Points = np.zeros((0, 3))


@dataclass(frozen=True)
class Comparer:
    """Compares scans. With `pool`, their features are dense, and are first averaged by voxel into superpoints."""

    scoring: Scoring
    thresholds: Thresholds
    pool: bool
    device: torch.device

    def __call__(self, reference: Scan, source: Scan, pose: Transform | NoPose) -> Comparison:
        """`pose` takes the source to the reference."""
        return self.cached(CachedScan(reference), CachedScan(source), pose)

    def cached(self, reference: CachedScan, source: CachedScan, pose: Transform | NoPose) -> Comparison:
        """The same, for scans that serve in several pairs."""
        _check_same_kind(reference.scan, source.scan)
        # The source comes first, because another thread may still be at work on the reference.
        src = source.superpoints("source", self.scoring, self.pool)
        ref = reference.superpoints("reference", self.scoring, self.pool)
        ref_features, src_features = feature_tensors(ref.features, src.features)
        evidence = gather_evidence(
            ref_features.to(self.device),
            src_features.to(self.device),
            self._overlaps(ref, src, pose),
            self.scoring,
            (ref.positions, src.positions),
            pose,
        )
        evidence = replace(
            evidence,
            report=replace(evidence.report, features=_feature_names(ref, src)),
            rows={"reference": ref.rows, "source": src.rows},
            wrong_scale=self._wrong_scale(ref, src),
        )
        report = with_verdict(evidence, self.thresholds)

        alignment = report.motion if isinstance(pose, NoPose) else pose
        ref_positions = ref.positions if alignment is None else moved(ref.positions, np.linalg.inv(alignment))
        return Comparison(report, ref_positions, src.positions)

    def _overlaps(self, ref: Superpoints, src: Superpoints, pose: Transform | NoPose) -> Overlaps:
        if ref.points is None or src.points is None:
            # Each patch is only its superpoint, so the radius must reach as far as a real patch would.
            ref_patches, src_patches = ref.lone_patches, src.lone_patches
            radius = max(self.scoring.radius, SUPERPOINT_OVERLAP_DISTANCE * self.scoring.node_voxel)
        else:
            ref_patches, src_patches = ref.dense_patches, src.dense_patches
            radius = self.scoring.radius
        if isinstance(pose, NoPose):
            return no_overlaps(ref_empty=ref_patches.sizes == 0, src_empty=src_patches.sizes == 0)
        return overlaps_between(ref_patches, src_patches, pose, radius)

    def _wrong_scale(self, ref: Superpoints, src: Superpoints) -> WrongScale | None:
        """Compares each scan with the setting that decides its overlaps."""
        for name, scan in (("source", src), ("reference", ref)):
            if ref.points is None or src.points is None:
                scale = wrong_scale(name, spacing(scan.positions), "node_voxel", self.scoring.node_voxel)
            else:
                scale = wrong_scale(name, scan.point_spacing, "radius", self.scoring.radius)
            if scale is not None:
                return scale
        return None


def _check_same_kind(reference: Scan, source: Scan) -> None:
    if (reference.features is None) != (source.features is None):
        raw, described = ("reference", "source") if reference.features is None else ("source", "reference")
        raise ValueError(f"the {described} has descriptors and the {raw} has none: set use_fpfh to score FPFH on both")


def _feature_names(ref: Superpoints, src: Superpoints) -> str:
    if ref.descriptor_name == src.descriptor_name:
        return src.descriptor_name
    return f"{ref.descriptor_name} in the reference and {src.descriptor_name} in the source"
