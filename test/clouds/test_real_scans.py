"""Against GeoTransformer's own results on three real pairs of scans."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sold2_ros import Level, Thresholds, circle_loss, match_report, patch_overlaps
from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.rigid import rigid
from support.scans import needs_open3d


@pytest.fixture(scope="module", params=["3dmatch_demo", "3dlomatch_kitchen", "lidar"])
def pair(request, data):
    return dict(np.load(data / f"clouds/{request.param}.npz"), name=request.param)


def overlaps_of(pair, shift=(0, 0, 0), pose_error=(0, 0, 0)):
    """The overlaps with both scans moved by `shift`, and `pose_error` added to the pose's translation."""
    clouds = [pair[name].astype(float) + shift for name in ("ref_points", "ref_nodes", "src_points", "src_nodes")]
    transform = pair["transform"].copy()
    rotation = transform[:3, :3]
    transform[:3, 3] += shift - rotation @ shift + pose_error
    return patch_overlaps(*clouds, transform, float(pair["matching_radius"]), int(pair["point_limit"]))


def report_on(pair, kind, overlaps):
    return match_report(pair[f"ref_feats_{kind}"], pair[f"src_feats_{kind}"], overlaps, float(pair["log_scale"]))


def test_overlaps(pair):
    overlaps = overlaps_of(pair)
    np.testing.assert_allclose(overlaps.toarray(), pair["overlap"], rtol=0, atol=1e-6)
    np.testing.assert_array_equal(~overlaps.ref_empty, pair["ref_node_mask"])
    np.testing.assert_array_equal(~overlaps.src_empty, pair["src_node_mask"])


@pytest.mark.parametrize(("kind", "level"), [("oracle", Level.OK), ("fpfh", Level.WARN), ("random", Level.ERROR)])
def test_loss_matches_and_level(pair, kind, level):
    overlaps = overlaps_of(pair)
    expected = pytest.approx(pair[f"loss_f64_{kind}"], abs=1e-4)
    features = pair[f"ref_feats_{kind}"], pair[f"src_feats_{kind}"]
    assert circle_loss(*features, overlaps, float(pair["log_scale"])).item() == expected
    assert circle_loss(*features, overlaps.toarray().astype(float), float(pair["log_scale"])).item() == expected
    report = report_on(pair, kind, overlaps)
    assert report.loss == expected
    assert report.floor == pytest.approx(pair["loss_floor"])
    assert sorted(report.matches.tolist()) == sorted(pair[f"corr_{kind}"].tolist())
    assert (report.pir, report.level) == (pair[f"pir_{kind}"], level)


@pytest.mark.parametrize("kind", ["oracle", "fpfh"])
def test_map_coordinates_change_nothing(pair, kind):
    report = report_on(pair, kind, overlaps_of(pair, shift=np.array([690_000.0, 5_330_000.0, 500.0])))
    assert report.loss == pytest.approx(pair[f"loss_f64_{kind}"], abs=2e-3)


@pytest.mark.parametrize("kind", ["oracle", "fpfh"])
def test_shuffled_features_are_an_error(pair, kind):
    shuffled = pair | {f"src_feats_{kind}": np.random.default_rng(0).permutation(pair[f"src_feats_{kind}"])}
    assert report_on(shuffled, kind, overlaps_of(pair)).level == Level.ERROR


@pytest.mark.parametrize("direction", [*np.eye(3), *-np.eye(3)], ids=str)
def test_a_pose_off_by_two_voxels_is_not_ok(pair, direction):
    overlaps = overlaps_of(pair, pose_error=2 * pair["node_voxel"] * direction)
    assert report_on(pair, "oracle", overlaps).level != Level.OK


def compared(pair, kind, pose, preset=None):
    """As the node does it. The kind "raw" has only the points."""
    scans = [Scan(pair[f"{side}_points"]) for side in ("ref", "src")]
    if kind != "raw":
        scans = [Scan(pair[f"{s}_nodes"], pair[f"{s}_feats_{kind}"], pair[f"{s}_points"]) for s in ("ref", "src")]
    setup = MatchSetup(preset=preset or ("lidar" if pair["name"] == "lidar" else "indoor"))
    return Comparer(setup.scoring(), Thresholds(), False, "cpu")(*scans, pose).report


@pytest.mark.parametrize("axis", np.eye(3), ids=list("xyz"))
@pytest.mark.parametrize(("voxels", "degrees"), [(2, 0), (0, 35), (0, 90)])
def test_good_features_measure_a_wrong_pose(pair, voxels, degrees, axis):
    voxel = float(pair["node_voxel"])
    error = rigid(voxels * voxel * axis, Rotation.from_rotvec(np.radians(degrees) * axis))
    report = compared(pair, "oracle", pair["transform"] @ error)
    assert report.message.startswith("The pose is wrong")
    assert report.rotation_error == pytest.approx(degrees, abs=5)
    assert report.translation_error == pytest.approx(voxels * voxel, abs=voxel)


@pytest.mark.parametrize("kind", ["oracle", "fpfh", pytest.param("raw", marks=needs_open3d)])
def test_the_true_pose_is_never_blamed(pair, kind):
    report = compared(pair, kind, pair["transform"])
    assert "wrong" not in report.message
    assert report.level != Level.ERROR
    if kind == "oracle" or pair["name"] == "lidar":
        assert report.level == Level.OK
        assert report.rotation_error < 5
    if kind != "raw":
        assert report.loss == pytest.approx(pair[f"loss_f64_{kind}"], abs=1e-4)
        assert report.pir == pair[f"pir_{kind}"]


@pytest.mark.parametrize("kind", ["fpfh", "random", pytest.param("raw", marks=needs_open3d)])
def test_the_other_preset_is_named(pair, kind):
    report = compared(pair, kind, pair["transform"], "indoor" if pair["name"] == "lidar" else "lidar")
    assert "the scale does not suit the settings" in report.message


def test_random_features_claim_no_motion(pair):
    nodes = {"ref_nodes": pair["ref_nodes"], "src_nodes": pair["src_nodes"]}
    for seed in range(100):
        rng = np.random.default_rng(seed)
        ref, src = (rng.standard_normal((len(positions), 32), np.float32) for positions in nodes.values())
        assert match_report(ref, src, None, **nodes).motion is None
