"""Turns the evidence into a level and a message, which blames the pose or the features only if it can tell which.

The loss takes no part: it ranks noise above real FPFH, and a wrong pose can lower it.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sold2_ros.clouds.evidence import Evidence, NoPose
from sold2_ros.clouds.report import Level, Report
from sold2_ros.clouds.settings import Thresholds

AUC_SIGMAS = 3  # An AUC counts if it is this many standard deviations above that of random features.
CLEAR_OF_CHANCE = 5  # Top matches that are right this many times as often as random ones are not luck.
POSE_CONFIRMING_PIR = 0.5  # A pose under which most top matches are right is not called wrong.


class Verdict(NamedTuple):
    level: Level
    message: str


class _Matching(NamedTuple):
    """How the features do under the supplied pose."""

    pir: float
    is_good: bool
    beats_chance: bool
    in_words: str


def with_verdict(evidence: Evidence, thresholds: Thresholds) -> Report:
    """The report with its level, its message and its counts of dropped rows."""
    level, message = _verdict(evidence, thresholds)
    for scan_name, rows in evidence.rows.items():
        if rows.dropped > 0:
            message += f" Dropped {rows.dropped} of the {scan_name}'s rows for NaN, infinite or all-zero values."
        if rows.dropped > thresholds.max_dropped * (rows.dropped + rows.kept):
            level = max(level, Level.WARN)
    if evidence.report.features:
        message += f" Features: {evidence.report.features}."
    ref_rows, src_rows = evidence.rows["reference"], evidence.rows["source"]
    return replace(
        evidence.report, level=level, message=message, ref_dropped=ref_rows.dropped, src_dropped=src_rows.dropped
    )


def _verdict(evidence: Evidence, thresholds: Thresholds) -> Verdict:
    for scan_name, rows in evidence.rows.items():
        if rows.kept == 0:
            problem = "has no usable row" if rows.dropped > 0 else "is empty"
            return Verdict(Level.ERROR, f"The {scan_name} {problem}.")
    if isinstance(evidence.pose, NoPose):
        return _without_pose(evidence, evidence.pose)

    matching = _matching(evidence, thresholds)
    scale = evidence.wrong_scale
    if scale is not None and not (matching and matching.is_good) and (scale.is_wrong_unit or not evidence.consensus):
        return Verdict(Level.WARN, f"Not judged: {scale}.")
    return _by_consensus(evidence, matching) or _by_matching(evidence, matching, thresholds)


def _without_pose(evidence: Evidence, no_pose: NoPose) -> Verdict:
    if evidence.consensus is None:
        found = "The top matches agree on no rigid motion."
    else:
        turn = evidence.consensus.rotation_error(np.eye(4))
        shift = evidence.consensus.translation_error(np.eye(4))
        found = f"{_inliers(evidence.report)} agree on a motion of {turn:.1f}° and {shift:.2f} m."
    level = Level.ERROR if no_pose.is_fault else Level.WARN
    return Verdict(level, f"The loss needs a pose: {no_pose.reason}. {found}{_scale_remark(evidence)}")


def _by_consensus(evidence: Evidence, matching: _Matching | None) -> Verdict | None:
    """None if there is no consensus to compare with the pose, or if the matches under the pose say more."""
    consensus, pose, report = evidence.consensus, evidence.pose, evidence.report
    if consensus is None or not isinstance(pose, np.ndarray):
        return None
    error = f"{report.rotation_error:.1f}° and {report.translation_error:.2f} m"
    agreement = f"{_inliers(report)} agree on a motion {error} from the pose"
    remark = _scale_remark(evidence)

    if consensus.agrees_with(pose):
        if matching is None:
            return Verdict(Level.WARN, f"{agreement}, but the overlap cannot be scored: check radius.{remark}")
        if matching.is_good:
            return Verdict(Level.OK, f"The features match well: {matching.in_words}. {agreement}.")
        message = f"The features register these scans: {agreement}. Only {matching.in_words}."
        return Verdict(Level.OK, message + remark)

    if consensus.is_large() and (matching is None or matching.pir < POSE_CONFIRMING_PIR):
        if consensus.agrees_with(np.eye(4)):
            remark += " They show no motion, as do descriptors that depend only on the place in the sensor's view."
        return Verdict(Level.ERROR, f"The pose is wrong by {error}: {_inliers(report)} agree on that.{remark}")
    if matching is not None and matching.is_good:
        return None
    doubt = "Either the pose is wrong, or flat or repeated structure misleads the features"
    return Verdict(Level.WARN, f"{agreement}, which is too few to be sure. {doubt}.{remark}")


def _by_matching(evidence: Evidence, matching: _Matching | None, thresholds: Thresholds) -> Verdict:
    if matching is None:
        positives = evidence.report.figures()["positives"]
        if positives >= thresholds.min_positives:  # But there are no anchors, so the negative pairs are missing.
            return Verdict(Level.WARN, "Every patch overlaps every other, so nothing can be wrong: lower the radius.")
        problem = f"barely overlap ({positives} positive pairs)" if positives > 0 else "do not overlap"
        return Verdict(Level.WARN, f"The scans {problem} under this pose.")
    if matching.is_good:
        return Verdict(Level.OK, f"The features match well: {matching.in_words}.")

    if evidence.has_positions and evidence.consensus is None:
        doubt = "They agree on no rigid motion, so they can neither confirm the pose nor correct it."
    else:
        doubt = "A wrong pose looks the same: give ref_nodes, src_nodes and transform to tell them apart."
    if matching.beats_chance:
        return Verdict(Level.WARN, f"The features beat chance, but only {matching.in_words}. {doubt}")
    return Verdict(Level.ERROR, f"The features match no better than chance: {matching.in_words}. {doubt}")


def _matching(evidence: Evidence, thresholds: Thresholds) -> _Matching | None:
    """None if the scans overlap too little or too much to judge."""
    figures = evidence.report.figures()
    if "loss" not in figures or figures["positives"] < thresholds.min_positives:
        return None
    auc = figures["auc"]
    chance_pir = figures["chance_pir"]

    # Scans that share few superpoints have fewer right matches to give than match_count, so only as many are judged.
    is_right = evidence.report.match_is_right[: max(evidence.shared_superpoints, thresholds.min_positives)]
    pir = float(is_right.mean())

    # With n positive pairs and far more negative ones, random features have the AUC 0.5 ± 1 / sqrt(12 n).
    significant_auc = 0.5 + AUC_SIGMAS / math.sqrt(12 * figures["positives"])
    auc_beats_chance = auc >= max(thresholds.chance_auc, significant_auc)
    pir_is_enough = pir >= thresholds.ok_pir and pir > chance_pir
    pir_is_clear_of_chance = pir >= CLEAR_OF_CHANCE * chance_pir and is_right.sum() >= thresholds.min_positives
    right_matches = f"{pir:.0%} of the top {len(is_right)} matches are right"
    return _Matching(
        pir=pir,
        is_good=bool(pir_is_enough and (auc_beats_chance or pir_is_clear_of_chance)),
        beats_chance=auc_beats_chance,
        in_words=f"{right_matches} (chance: {chance_pir:.1%}) and AUC is {auc:.2f}",
    )


def _inliers(report: Report) -> str:
    return f"{report.inliers} of {report.consensus_matches} one-to-one matches"


def _scale_remark(evidence: Evidence) -> str:
    return "" if evidence.wrong_scale is None else f" Also, {evidence.wrong_scale}."
