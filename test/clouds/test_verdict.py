"""The verdict names the true cause: the pose, the features, the scale, or nothing that it cannot know."""

import pickle
import sys

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from benchmarks.street import lidar_scan, sensor_pose
from sold2_ros import Level, Thresholds, match_report, patch_overlaps
from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.consensus import find_consensus
from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.clouds.superpoints import CachedScan
from sold2_ros.demo.room_scans import place_features
from sold2_ros.geometry.rigid import moved, rigid
from support.scans import MOUNT, needs_open3d, view

REF = view(np.eye(4), seed=0)
SRC = view(MOUNT, seed=1)
UTM = rigid((690_000.0, 5_330_000.0, 500.0), Rotation.identity())


def report_on(ref, src, pose, preset="indoor", pool=False):
    compare = Comparer(MatchSetup(preset=preset).scoring(), Thresholds(), pool, torch.device("cpu"))
    return compare(ref, src, pose).report


def pose_error(metres=0.0, degrees=0.0):
    return rigid((0, metres, 0), Rotation.from_euler("z", degrees, degrees=True))


def with_geometry(scan, change):
    return scan._replace(positions=change(scan.positions), points=None if scan.points is None else change(scan.points))


@pytest.fixture(scope="module")
def street():
    """Two raw scans, and the pose between them."""
    first, second = sensor_pose(0), sensor_pose(1)
    return Scan(lidar_scan(first)), Scan(lidar_scan(second)), np.linalg.solve(first, second)


@pytest.mark.parametrize(("metres", "degrees"), [(0.4, 0), (0, 35), (0, 90), (50, 180)])
def test_a_wrong_pose_is_measured(metres, degrees):
    report = report_on(REF, SRC, MOUNT @ pose_error(metres, degrees))
    assert report.level == Level.ERROR
    assert report.message.startswith("The pose is wrong by")
    assert report.rotation_error == pytest.approx(degrees, abs=1)
    assert report.translation_error == pytest.approx(metres, abs=0.05)
    np.testing.assert_allclose(report.motion, MOUNT, atol=0.05)


def test_the_loss_never_uses_the_estimated_motion():
    wrong_pose = MOUNT @ pose_error(0.4)
    overlaps = patch_overlaps(REF.points, REF.positions, SRC.points, SRC.positions, wrong_pose)
    plain = match_report(REF.features, SRC.features, overlaps)
    nodes = {"ref_nodes": REF.positions, "src_nodes": SRC.positions}
    full = match_report(REF.features, SRC.features, overlaps, **nodes, transform=wrong_pose)
    assert plain.figures().items() < full.figures().items()
    assert "A wrong pose looks the same" in plain.message
    assert pickle.loads(pickle.dumps(full)).message == full.message == report_on(REF, SRC, wrong_pose).message


def test_with_no_pose_there_is_a_consensus_and_no_loss():
    report = match_report(REF.features, SRC.features, None, ref_nodes=REF.positions, src_nodes=SRC.positions)
    assert report.level == Level.WARN
    assert report.message.startswith("The loss needs a pose")
    assert not {"loss", "pir", "positives", "rotation_error", "translation_error"} & report.figures().keys()
    np.testing.assert_allclose(report.motion, MOUNT, atol=0.05)
    failed = report_on(REF, SRC, NoPose("TF is stale", is_fault=True))
    assert (failed.level, failed.inliers > 100, "TF is stale" in failed.message) == (Level.ERROR, True, True)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({}, "ref_nodes is missing"),
        ({"ref_nodes": REF.positions, "src_nodes": SRC.positions[:9]}, "src_nodes has 9 rows"),
        ({"ref_nodes": REF.positions, "src_nodes": SRC.positions, "transform": MOUNT}, "needs its overlaps"),
    ],
)
def test_geometry_that_does_not_fit_is_refused(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        match_report(REF.features, SRC.features, None, **keywords)


def test_map_coordinates_give_the_error_at_the_scan_and_not_at_the_origin():
    ref = with_geometry(REF, lambda points: moved(points, UTM))
    src = with_geometry(SRC, lambda points: moved(points, UTM @ MOUNT))
    report = report_on(ref, src, np.eye(4))
    assert (report.level, report.translation_error < 0.02) == (Level.OK, True)


def test_matches_along_one_line_give_no_motion():
    line = np.outer(np.arange(50), (0.2, 0, 0))
    assert find_consensus(np.column_stack([np.arange(50)] * 2), line, line, spacing=0.2) is None


def test_a_mirror_image_is_no_motion():
    points = np.random.default_rng(0).uniform(0, 5, (100, 3))
    consensus = find_consensus(np.column_stack([np.arange(100)] * 2), points, points * (1, 1, -1), spacing=0.05)
    assert consensus is None or (not consensus.is_large() and np.linalg.det(consensus.motion) > 0)


@pytest.mark.parametrize("shared", [12, 40])
def test_perfect_features_on_scans_that_share_little_are_ok(shared):
    ref, src = np.random.default_rng(0).normal(size=(2, 400, 64))
    src[:shared] = ref[:shared]
    report = match_report(ref, src, np.diag(np.arange(400) < shared))
    assert (report.level, report.pir) == (Level.OK, shared / 256)
    assert f"100% of the top {shared} matches" in report.message


def test_scans_that_share_little_still_expose_a_wrong_pose():
    rng = np.random.default_rng(0)
    ref_features, src_features = rng.normal(size=(2, 400, 64))
    ref_positions, src_positions = rng.uniform(0, (4, 4, 0.2), (2, 400, 3))
    src_features[:40], src_positions[:40] = ref_features[:40], ref_positions[:40]
    report = report_on(Scan(ref_positions, ref_features), Scan(src_positions, src_features), pose_error(degrees=35))
    assert report.message.startswith("The pose is wrong by 3")


@pytest.mark.parametrize(("bad_rows", "level"), [(600, Level.OK), (12_000, Level.WARN)])
def test_pooling_compares_dropped_points_with_kept_points(bad_rows, level):
    points = np.random.default_rng(0).uniform(0, (3, 3, 0.01), (20_000, 3))
    clean = Scan(points, place_features(points))
    damaged = clean._replace(features=clean.features.copy())
    damaged.features[:bad_rows] = np.nan
    report = report_on(clean, damaged, np.eye(4), pool=True)
    assert (report.level, report.src_dropped) == (level, bad_rows)


@pytest.mark.parametrize("with_points", [True, False])
@pytest.mark.parametrize(
    ("factor", "preset", "advice"),
    [(1000, "indoor", "millimetres"), (1000, "lidar", "millimetres"), (8, "indoor", "lidar"), (1, "lidar", "indoor")],
)
def test_a_wrong_scale_is_named_and_the_features_are_not_blamed(factor, preset, advice, with_points):
    rng = np.random.default_rng(0)
    scans = [with_geometry(scan, lambda points: factor * points) for scan in (REF, view(np.eye(4), seed=1))]
    scans = [Scan(s.positions, rng.normal(size=s.features.shape), s.points if with_points else None) for s in scans]
    report = report_on(*scans, np.eye(4), preset)
    assert report.message.startswith("Not judged: the scale does not suit the settings")
    assert advice in report.message


def test_points_in_millimetres_do_not_blame_a_pose_in_metres():
    report = report_on(*(with_geometry(scan, lambda points: 1000 * points) for scan in (REF, SRC)), MOUNT)
    assert report.message.startswith("Not judged: the scale")
    assert "millimetres" in report.message


def test_new_settings_prepare_a_cached_scan_again():
    scan = CachedScan(Scan(REF.points, place_features(REF.points)))
    fine = scan.superpoints("source", MatchSetup().scoring(), pool=True)
    assert scan.superpoints("reference", MatchSetup().scoring(), pool=True) is fine
    assert len(scan.superpoints("source", MatchSetup(preset="lidar").scoring(), pool=True).positions) < 20


@needs_open3d
def test_raw_scans_are_registered_with_fpfh(street):
    report = report_on(*street, "lidar")
    assert (report.level, report.src_dropped) == (Level.OK, 0)
    assert report.rotation_error < 2
    assert report.translation_error < 0.5
    assert report.message.endswith("Features: FPFH computed from the points.")


@needs_open3d
def test_fpfh_measures_a_wrong_pose(street):
    ref, src, pose = street
    report = report_on(ref, src, pose @ pose_error(degrees=90), "lidar")
    assert report.level != Level.OK
    assert report.rotation_error == pytest.approx(90, abs=2)
    assert "pose is wrong" in report.message


@needs_open3d
def test_raw_scans_at_the_wrong_scale_name_it(street):
    ref, src, pose = (street[0].positions[::3], street[1].positions[::3], street[2])
    assert "preset lidar" in report_on(Scan(ref), Scan(src), pose).message
    assert "preset indoor" in report_on(Scan(REF.points), Scan(SRC.points), MOUNT, "lidar").message
    for count in (2000, len(ref)):
        with pytest.raises(ValueError, match="millimetres"):
            report_on(Scan(1000 * street[0].positions[:count]), Scan(1000 * street[1].positions), pose, "lidar")


def test_without_open3d_the_error_gives_the_command(street, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(ValueError, match=r'FPFH .* needs open3d: run `.* -m pip install "\.\[clouds\]"`'):
        report_on(*street, "lidar")


def test_descriptors_are_never_compared_with_fpfh():
    with pytest.raises(ValueError, match="the source has descriptors and the reference has none: set use_fpfh"):
        report_on(Scan(REF.points), SRC, MOUNT)
