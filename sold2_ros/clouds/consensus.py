"""The rigid motion that the top matches agree on, whatever pose was supplied.

Right matches keep their distances from each other. The matches that keep them with the most partners in common seed
a few motions. Each is refitted to its inliers, and the best is tested against chance.
Lengths are in units of the superpoints' spacing.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import bdtrc

from sold2_ros.clouds.points import viewpoint
from sold2_ros.geometry.rigid import Points, Transform, moved

CANDIDATES = 512  # Weak features give many of these the same source superpoint.
MAX_MATCHES = 256
DISTANCE_TOLERANCE = 0.8  # Two matches are compatible if their distance changes by less.
INLIER_DISTANCE = 1.4
SEEDS = 16
PARTNERS = 12  # A seed's first motion is fitted to this many of its partners.
REFITS = 3
SAMPLE_SIZE = 3  # Any three matches of about the right shape fit a motion.
MIN_INLIERS = 8
MAX_FALSE_ALARMS = 0.1

# Flat and repeated structure lets weak features agree on a wrong motion, but not in most of their best matches.
LARGE_SHARE = 0.6
LARGE_SHARE_MIN_MATCHES = 32

Mask = NDArray[np.bool_]


class Consensus(NamedTuple):
    """A motion from the source to the reference, and which matches it explains."""

    motion: Transform
    is_inlier: Mask  # Best match first.
    src_inliers: Points
    sensor: Points  # In the source's frame.
    spacing: float

    def is_large(self) -> bool:
        """Whether most of the best n matches are inliers, for some n that is not small."""
        shares = self.is_inlier.cumsum() / np.arange(1, len(self.is_inlier) + 1)
        return bool((shares[LARGE_SHARE_MIN_MATCHES - 1 :] >= LARGE_SHARE).any())

    def agrees_with(self, transform: Transform) -> bool:
        """Whether the two put the inliers less than a spacing apart, on average."""
        gaps = moved(self.src_inliers, self.motion) - moved(self.src_inliers, transform)
        return bool(np.linalg.norm(gaps, axis=1).mean() < self.spacing)

    def rotation_error(self, transform: Transform) -> float:
        """In degrees."""
        difference = Rotation.from_matrix(transform[:3, :3].T @ self.motion[:3, :3])
        return math.degrees(difference.magnitude())

    def translation_error(self, transform: Transform) -> float:
        """How far apart the two put the source's sensor."""
        sensor = self.sensor[None]
        return float(np.linalg.norm(moved(sensor, self.motion) - moved(sensor, transform)))


def find_consensus(matches: NDArray[np.int64], ref: Points, src: Points, spacing: float) -> Consensus | None:
    """None if no motion is beyond chance.

    `matches` are (K, 2) rows of the superpoints `ref` and `src`, best first, with no reference row twice.
    """
    # A cluster of matches to one superpoint is only one piece of evidence.
    _, first_uses = np.unique(matches[:, 1], return_index=True)
    matches = matches[np.sort(first_uses)[:MAX_MATCHES]]
    if len(matches) < MIN_INLIERS or spacing == 0:
        return None
    ref_ends = ref[matches[:, 0]]
    src_ends = src[matches[:, 1]]
    radius = INLIER_DISTANCE * spacing

    groups = _seed_groups(ref_ends, src_ends, DISTANCE_TOLERANCE * spacing)
    for _ in range(REFITS):
        motions = _fit_motions(ref_ends, src_ends, groups)
        groups = _residuals(ref_ends, src_ends, motions) < radius
    best = groups.sum(axis=1).argmax()
    motion = motions[best]
    is_inlier = groups[best]
    if is_inlier.sum() < MIN_INLIERS or _lie_along_a_line(src_ends[is_inlier], spacing):
        return None

    # How often the motion would explain a match if the same ends were paired at random.
    chance = float((cdist(ref_ends, moved(src_ends, motion)) < radius).mean())
    if _false_alarms(is_inlier, chance) > MAX_FALSE_ALARMS:
        return None
    return Consensus(motion, is_inlier, src_ends[is_inlier], viewpoint(src), spacing)


def _seed_groups(ref_ends: Points, src_ends: Points, tolerance: float) -> Mask:
    """(seeds, K): each seed with the matches that have the most compatible partners in common with it."""
    is_compatible = np.abs(cdist(ref_ends, ref_ends) - cdist(src_ends, src_ends)) < tolerance
    compatible = torch.from_numpy(is_compatible).float()
    common_partners = (compatible * (compatible @ compatible)).numpy()
    support = common_partners.sum(axis=1)

    groups = np.zeros((SEEDS, len(support)), bool)
    for group in groups:
        seed = support.argmax()
        group[np.argsort(-common_partners[seed], kind="stable")[:PARTNERS]] = True
        group &= is_compatible[seed]
        support[group] = 0  # So that the next seed tries another motion.
    return groups


def _fit_motions(ref_ends: Points, src_ends: Points, groups: Mask) -> NDArray[np.float64]:
    """(seeds, 4, 4): the least-squares motion of each group, by Kabsch's method."""
    weights = groups / np.maximum(groups.sum(axis=1, keepdims=True), 1)
    ref_centres = weights @ ref_ends
    src_centres = weights @ src_ends
    ref_offsets = (ref_ends - ref_centres[:, None]) * weights[..., None]
    src_offsets = src_ends - src_centres[:, None]
    u, _, vt = np.linalg.svd(ref_offsets.transpose(0, 2, 1) @ src_offsets)
    u[:, :, 2] *= np.sign(np.linalg.det(u @ vt))[:, None]  # A rotation, never a reflection.
    rotations = u @ vt

    motions = np.tile(np.eye(4), (len(groups), 1, 1))
    motions[:, :3, :3] = rotations
    motions[:, :3, 3] = ref_centres - np.einsum("sij,sj->si", rotations, src_centres)
    return motions


def _residuals(ref_ends: Points, src_ends: Points, motions: NDArray[np.float64]) -> NDArray[np.float64]:
    """(seeds, K): how far apart each motion leaves the two ends of each match."""
    moved_ends = motions[:, :3, :3] @ src_ends.T + motions[:, :3, 3:]
    return np.linalg.norm(moved_ends - ref_ends.T, axis=1)


def _false_alarms(is_inlier: Mask, chance: float) -> float:
    """How many motions with this many inliers are expected if each match is an inlier with the probability `chance`.

    That is the number of samples among the top n matches, times the binomial tail of the inliers beyond the sample.
    It is taken for the best n, because scans that share little have few right matches.
    """
    ranks = np.flatnonzero(is_inlier)[SAMPLE_SIZE:]
    counts = ranks + 1
    samples = counts * (counts - 1) * (counts - 2) / 6
    tails = bdtrc(np.arange(len(ranks)), counts - SAMPLE_SIZE, chance)
    return float(len(is_inlier) * (samples * tails).min())


def _lie_along_a_line(points: Points, spacing: float) -> bool:
    """Such points leave the rotation about their line unknown."""
    _, second_variance, _ = np.linalg.eigvalsh(np.cov(points.T))
    return bool(second_variance < (spacing / 2) ** 2)
