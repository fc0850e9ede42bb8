import math

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu

from benchmarks.dense_loss import dense_circle_loss
from sold2_ros import Level, Thresholds, match_report, patch_overlaps
from sold2_ros.clouds import sweep
from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import Scoring
from sold2_ros.demo.room_scans import place_features
from sold2_ros.geometry.rigid import moved
from support.scans import MOUNT, view

REF = view(np.eye(4), seed=0)
SRC = view(MOUNT, seed=1)
OVERLAPS = patch_overlaps(REF.points, REF.positions, SRC.points, SRC.positions, MOUNT)


def noisy(features, noise):
    return features + noise * np.random.default_rng(0).standard_normal(features.shape, np.float32)


def comparer(pool=False):
    return Comparer(Scoring(), Thresholds(), pool, torch.device("cpu"))


@pytest.mark.parametrize("log_scale", [24, 40, 128])
@pytest.mark.parametrize("block_entries", [2**20, 5000])
def test_each_figure_against_its_definition(monkeypatch, block_entries, log_scale):
    monkeypatch.setattr(sweep, "CPU_BLOCK_ENTRIES", block_entries)
    ref = REF.features
    src = noisy(SRC.features, 2)
    matrix = OVERLAPS.toarray()
    report = match_report(ref, src, matrix, log_scale)
    distances = np.sqrt(2 * cdist(ref, src, "cosine"))
    positive = matrix > 0.1
    negative = matrix == 0
    overlapping = matrix > 0

    def loss(src_features):
        return dense_circle_loss(torch.tensor(ref), torch.tensor(src_features), torch.tensor(matrix), log_scale).item()

    assert report.loss == pytest.approx(loss(src), abs=1e-5)
    assert report.shuffled_loss == pytest.approx(loss(np.random.default_rng(0).permutation(src)), abs=0.05)
    assert (report.row_loss + report.column_loss) / 2 == report.loss
    assert np.nanmean(report.ref_node_loss) == pytest.approx(report.row_loss)
    assert np.nanmean(report.src_node_loss) == pytest.approx(report.column_loss)

    is_ref_anchor = positive.any(axis=1)
    assert report.ref_anchors == is_ref_anchor.sum()
    assert report.src_anchors == positive.any(axis=0).sum()

    positive_is_closer = mannwhitneyu(distances[negative], distances[positive]).statistic
    assert report.auc == pytest.approx(positive_is_closer / (positive.sum() * negative.sum()), abs=2e-4)

    nearest_overlaps = overlapping[range(len(ref)), distances.argmin(axis=1)]
    assert report.top1 == pytest.approx(nearest_overlaps[is_ref_anchor].mean())

    affinity = np.exp(-(distances**2))
    scores = affinity**2 / affinity.sum(axis=0) / affinity.sum(axis=1, keepdims=True)
    best_scores = np.sort(scores, axis=None)[::-1][: Scoring.match_count]
    rows, columns = report.matches.T
    np.testing.assert_allclose(scores[rows, columns], best_scores, rtol=1e-5)
    assert report.pir == overlapping[rows, columns].mean()
    assert report.chance_pir == pytest.approx(overlapping.mean())


@pytest.mark.parametrize(
    ("noise", "level", "words"),
    [(0.1, Level.OK, "match well"), (7, Level.WARN, "beat chance, but"), (1000, Level.ERROR, "no better than chance")],
)
def test_levels(noise, level, words):
    report = match_report(REF.features, noisy(SRC.features, noise), OVERLAPS)
    assert report.level == level
    assert words in report.message


def test_identical_features_are_an_error():
    report = match_report(np.ones_like(REF.features), np.ones_like(SRC.features), OVERLAPS)
    assert (report.level, report.auc, report.top1) == (Level.ERROR, 0.5, 0)


@pytest.mark.parametrize("count", [10, 50, 350])
def test_small_scans_are_judged_fairly(count):
    assert match_report(np.eye(count), np.eye(count), np.eye(count)).level == Level.OK
    for seed in range(20):
        ref, src = np.random.default_rng(seed).normal(size=(2, count, 32))
        assert match_report(ref, src, np.eye(count)).level == Level.ERROR


def test_bad_rows_are_dropped_and_counted_and_indices_stay_those_of_the_input():
    src = SRC.features.copy()
    src[0, 3] = np.nan
    src[1] = 0
    src[2, 0] = np.inf
    report = match_report(REF.features, src, OVERLAPS.toarray())
    expected = match_report(REF.features, src[3:], OVERLAPS.toarray()[:, 3:])
    assert report.figures() == expected.figures() | {"src_dropped": 3}
    assert report.level == Level.OK
    assert "Dropped 3 of the source's rows for NaN" in report.message
    np.testing.assert_array_equal(report.matches - (0, 3), expected.matches)
    np.testing.assert_array_equal(report.src_node_loss, [np.nan] * 3 + [*expected.src_node_loss])


def test_dropping_most_rows_is_a_warning():
    src = SRC.features.copy()
    src[: 2 * len(src) // 3] = 0
    assert match_report(REF.features, src, OVERLAPS).level == Level.WARN


@pytest.mark.parametrize(
    ("src", "overlaps", "level", "words"),
    [
        (np.eye(12), np.zeros((12, 12)), Level.WARN, "do not overlap"),
        (np.eye(12), np.diag(np.arange(12) < 2), Level.WARN, "barely overlap (2 positive pairs)"),
        (np.eye(12), np.ones((12, 12)), Level.WARN, "Every patch overlaps every other"),
        (np.zeros((0, 12)), np.zeros((12, 0)), Level.ERROR, "The source is empty"),
        (np.zeros((12, 12)), np.eye(12), Level.ERROR, "no usable row. Dropped 12"),
    ],
)
def test_what_cannot_be_scored_says_why_and_has_no_nan(src, overlaps, level, words):
    report = match_report(np.eye(12), src, overlaps)
    assert report.level == level
    assert words in report.message
    assert all(map(math.isfinite, report.figures().values()))


def test_too_many_superpoints_are_refused():
    with pytest.raises(ValueError, match="the limit is 20,000"):
        match_report(np.ones((20_001, 2)), np.ones((3, 2)), None)


def test_superpoints_need_no_dense_cloud():
    ref = REF._replace(points=None)
    src = SRC._replace(points=None)
    assert comparer()(ref, src, MOUNT).report.level == Level.OK
    assert comparer()(ref, src._replace(features=noisy(src.features, 1000)), MOUNT).report.level == Level.ERROR


def test_dense_features_are_pooled():
    ref = Scan(REF.points, place_features(REF.points))
    src = Scan(SRC.points.copy(), place_features(moved(SRC.points, MOUNT)))
    src.positions[:5] = np.nan
    src.features[5:7] = 0
    report = comparer(pool=True)(ref, src, MOUNT).report
    assert (report.level, report.ref_nodes, report.src_dropped) == (Level.OK, len(REF.positions), 7)


def test_a_raw_scans_density_does_not_shrink_the_patches():
    def forty_times_denser(scan):
        return scan._replace(points=noisy(scan.points.repeat(40, axis=0), 0.005))

    usual = comparer()(REF, SRC, MOUNT).report
    dense = comparer()(forty_times_denser(REF), forty_times_denser(SRC), MOUNT).report
    assert dense.positives == pytest.approx(usual.positives, rel=0.25)


def test_a_bin_counts_past_what_float32_can():
    assert sweep.histogram(torch.ones(2**24 + 3)).max() == 2**24 + 3
