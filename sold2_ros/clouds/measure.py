"""From features and overlaps to a report."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from sold2_ros.clouds.consensus import CANDIDATES, Consensus, find_consensus
from sold2_ros.clouds.evidence import Evidence, NoPose, RowCounts
from sold2_ros.clouds.features import feature_tensors, unit_rows, usable_rows
from sold2_ros.clouds.loss import CircleLoss, OverlappingPairs, ScanLosses
from sold2_ros.clouds.overlap import Overlaps, as_overlaps, no_overlaps
from sold2_ros.clouds.points import as_points, finite_rows, spacing
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.settings import MAX_SUPERPOINTS, Scoring, Thresholds
from sold2_ros.clouds.sweep import Sweep, sweep_distances
from sold2_ros.clouds.top_matches import top_matches
from sold2_ros.clouds.verdict import with_verdict
from sold2_ros.geometry.rigid import Points, Transform, as_transform


def match_report(
    ref_features: Tensor | ArrayLike,
    src_features: Tensor | ArrayLike,
    overlaps: Overlaps | Tensor | ArrayLike | None,
    log_scale: float = Scoring.log_scale,
    *,
    match_count: int = Scoring.match_count,
    thresholds: Thresholds | None = None,
    ref_nodes: ArrayLike | None = None,
    src_nodes: ArrayLike | None = None,
    transform: ArrayLike | None = None,
) -> Report:
    """How well (M, D) and (N, D) features match, computed on their device.

    Given the superpoints `ref_nodes` and `src_nodes`, it finds the motion that the top matches agree on, and compares
    that with `transform`. With no pose, `overlaps` is None.
    Rows that are not finite, or all zero, are dropped and counted. Indices in the report are those of the input.
    """
    scoring = Scoring(log_scale=log_scale, match_count=match_count)
    ref, src = feature_tensors(ref_features, src_features)
    if max(len(ref), len(src)) > MAX_SUPERPOINTS:
        raise ValueError(f"the features have {len(ref):,} and {len(src):,} rows, and the limit is {MAX_SUPERPOINTS:,}")
    positions = None
    if any(argument is not None for argument in (ref_nodes, src_nodes, transform)) or overlaps is None:
        positions = (_positions("ref_nodes", ref_nodes, len(ref)), _positions("src_nodes", src_nodes, len(src)))

    pose: Transform | NoPose | None = None if transform is None else as_transform(transform)
    if overlaps is None:
        if transform is not None:
            raise ValueError("a transform needs its overlaps: get them from patch_overlaps")
        pose = NoPose("no overlaps were given")
        overlaps = no_overlaps(np.zeros(len(ref), bool), np.zeros(len(src), bool))
    evidence = gather_evidence(ref, src, as_overlaps(overlaps, (len(ref), len(src))), scoring, positions, pose)
    return with_verdict(evidence, Thresholds() if thresholds is None else thresholds)


@torch.inference_mode()
def gather_evidence(
    ref: Tensor,
    src: Tensor,
    overlaps: Overlaps,
    scoring: Scoring,
    positions: tuple[Points, Points] | None,
    pose: Transform | NoPose | None,
) -> Evidence:
    """The figures of checked inputs. `positions` are the reference's and the source's superpoints."""
    ref_usable = usable_rows(ref)
    src_usable = usable_rows(src)
    if positions is not None:
        ref_usable &= finite_rows(positions[0])
        src_usable &= finite_rows(positions[1])
    overlaps = overlaps.submatrix(ref_usable, src_usable)
    with torch.autocast(ref.device.type, enabled=False):
        unit_ref = unit_rows(ref if ref_usable.all() else ref[torch.from_numpy(ref_usable)])
        unit_src = unit_rows(src if src_usable.all() else src[torch.from_numpy(src_usable)])
        report, best_of_rows = _measure(unit_ref, unit_src, overlaps, scoring)

    consensus = None
    if positions is not None:
        ref_positions = positions[0][ref_usable]
        src_positions = positions[1][src_usable]
        coarser_spacing = max(spacing(ref_positions), spacing(src_positions))
        consensus = find_consensus(best_of_rows, ref_positions, src_positions, coarser_spacing)
    if consensus is not None:
        report = _with_consensus(report, consensus, pose)
    if isinstance(pose, NoPose):
        report = replace(report, positives=None)
    return Evidence(
        report=_with_input_rows(report, ref_usable, src_usable),
        rows={"reference": RowCounts.of(ref_usable), "source": RowCounts.of(src_usable)},
        shared_superpoints=min(len(np.unique(overlaps.rows)), len(np.unique(overlaps.columns))),
        has_positions=positions is not None,
        consensus=consensus,
        pose=pose,
    )


def _positions(name: str, values: ArrayLike | None, feature_rows: int) -> Points:
    if values is None:
        raise ValueError(f"{name} is missing: a consensus needs the superpoints of both scans")
    positions = as_points(name, values, MAX_SUPERPOINTS)
    if len(positions) != feature_rows:
        raise ValueError(f"{name} has {len(positions)} rows, but its features have {feature_rows}")
    return positions


def _measure(ref: Tensor, src: Tensor, overlaps: Overlaps, scoring: Scoring) -> tuple[Report, NDArray[np.int64]]:
    """The figures of unit features, and the best match of each of the best rows. Without anchors, only counts."""
    circle = CircleLoss(scoring.log_scale)
    pairs = OverlappingPairs.from_overlaps(overlaps, ref.device)
    counts = Report(ref_nodes=len(ref), src_nodes=len(src), positives=int(circle.is_positive(pairs).sum()))
    if overlaps.ref_empty.all() or overlaps.src_empty.all():
        return counts, counts.matches

    ref_has_points = torch.as_tensor(~overlaps.ref_empty, device=ref.device)
    src_has_points = torch.as_tensor(~overlaps.src_empty, device=ref.device)
    sweep = sweep_distances(ref, src, pairs, ref_has_points, src_has_points, circle)
    top = top_matches(ref, src, ref_has_points, src_has_points, sweep, scoring.match_count, CANDIDATES)
    best_of_rows = top.best_of_rows.cpu().numpy()
    losses = sweep.losses
    if not (losses.ref.is_anchor.any() and losses.src.is_anchor.any()):
        return counts, best_of_rows

    is_right = _is_overlapping(top.overall, pairs, column_count=len(src))
    possible_matches = int(ref_has_points.sum()) * int(src_has_points.sum())
    positive_histogram = sweep.positive_histogram.cpu().numpy()
    negative_histogram = sweep.negative_histogram.cpu().numpy()
    report = replace(
        counts,
        loss=float(losses.mean()),
        row_loss=float(losses.ref.anchor_mean()),
        column_loss=float(losses.src.anchor_mean()),
        floor=circle.floor(len(ref), len(src)),
        shuffled_loss=float(sweep.shuffled_losses.mean()),
        auc=_auc(positive_histogram, negative_histogram),
        top1=_top1(sweep),
        pir=float(is_right.double().mean()),
        chance_pir=len(pairs.rows) / possible_matches,
        ref_anchors=int(losses.ref.is_anchor.sum()),
        src_anchors=int(losses.src.is_anchor.sum()),
        ref_node_loss=_nan_unless_anchor(losses.ref),
        src_node_loss=_nan_unless_anchor(losses.src),
        matches=top.overall.cpu().numpy(),
        match_is_right=is_right.cpu().numpy(),
        positive_histogram=positive_histogram,
        negative_histogram=negative_histogram,
    )
    return report, best_of_rows


def _with_consensus(report: Report, consensus: Consensus, pose: Transform | NoPose | None) -> Report:
    is_inlier = consensus.is_inlier
    report = replace(report, motion=consensus.motion, inliers=int(is_inlier.sum()), consensus_matches=len(is_inlier))
    if pose is None or isinstance(pose, NoPose):
        return report
    return replace(
        report, rotation_error=consensus.rotation_error(pose), translation_error=consensus.translation_error(pose)
    )


def _is_overlapping(matches: Tensor, pairs: OverlappingPairs, column_count: int) -> Tensor:
    matched_entries = matches[:, 0] * column_count + matches[:, 1]
    overlapping_entries = pairs.rows * column_count + pairs.columns
    return torch.isin(matched_entries, overlapping_entries)


def _auc(positive_histogram: NDArray[np.float64], negative_histogram: NDArray[np.float64]) -> float:
    """The chance that a positive pair is closer than a negative one. Two pairs in the same bin count as half."""
    closer_positives = positive_histogram.cumsum() - positive_histogram / 2
    comparisons = positive_histogram.sum() * negative_histogram.sum()
    return float(closer_positives @ negative_histogram / comparisons)


def _top1(sweep: Sweep) -> float:
    """The share of the reference's anchors that overlap the source superpoint with the nearest feature."""
    nearest_is_right = sweep.nearest < sweep.nearest_negative
    return float(nearest_is_right[sweep.losses.ref.is_anchor].double().mean())


def _nan_unless_anchor(losses: ScanLosses) -> NDArray[np.float64]:
    return torch.where(losses.is_anchor, losses.values, math.nan).cpu().numpy()


def _with_input_rows(report: Report, ref_usable: NDArray[np.bool_], src_usable: NDArray[np.bool_]) -> Report:
    """Turn a report on the usable rows into one that numbers the rows as the input does."""
    ref_rows = np.flatnonzero(ref_usable)
    src_rows = np.flatnonzero(src_usable)
    return replace(
        report,
        ref_node_loss=_loss_of_each_input_row(report.ref_node_loss, ref_usable),
        src_node_loss=_loss_of_each_input_row(report.src_node_loss, src_usable),
        matches=np.column_stack([ref_rows[report.matches[:, 0]], src_rows[report.matches[:, 1]]]),
    )


def _loss_of_each_input_row(usable_losses: NDArray[Any], is_usable: NDArray[np.bool_]) -> NDArray[np.float64]:
    losses = np.full(len(is_usable), np.nan)
    if len(usable_losses) > 0:  # A report without anchors has no losses.
        losses[is_usable] = usable_losses
    return losses
