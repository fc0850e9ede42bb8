import copy
import multiprocessing
import pickle
from dataclasses import replace

import cv2
import numpy as np
import pytest
import safetensors.torch
import torch

from sold2_ros import Camera, LineMatcher
from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.geometry.homography import affine_homography, transformed
from sold2_ros.lines.description import network
from sold2_ros.lines.description.inference import DescriptorInference
from sold2_ros.lines.description.patches import PATCH_SIZE
from sold2_ros.lines.networks.weights import BUNDLED as DETECTOR_WEIGHTS
from sold2_ros.runtime.device import CPU
from support.rgbd import pixel_grid
from support.scenes import busy_picture, chessboard, lie_on, polygon_edges, polygon_picture

PICTURE = busy_picture()


@pytest.fixture(scope="module")
def matcher(detector):
    return LineMatcher(detector)


@pytest.fixture(scope="module")
def first(matcher):
    return matcher.describe(PICTURE)


def assert_matched(matches, expected, found, least):
    """`expected` is where the first image's segments truly are in the second."""
    rows, columns = matches.indices.T
    assert len(set(rows)) == len(set(columns)) == len(matches) >= least
    assert lie_on(expected[rows], found[columns]).mean() >= 0.98
    assert (np.diff(matches.scores) <= 0).all()


@pytest.mark.parametrize(("degrees", "zoom"), [(10, 1), (90, 1), (180, 1), (-135, 0.75), (30, 1.4)])
def test_a_turned_dim_view_matches(matcher, first, degrees, zoom):
    homography = affine_homography(cv2.getRotationMatrix2D((320, 240), degrees, zoom))
    second = matcher.describe(cv2.warpPerspective(PICTURE // 3, homography, (640, 480)))
    least = 0.7 * min(len(first), len(second))
    assert_matched(matcher.match(first, second), transformed(first.endpoints, homography), second.endpoints, least)


def test_a_far_larger_copy_matches(matcher, first):
    second = matcher.describe(cv2.resize(PICTURE, None, fx=5, fy=5, interpolation=cv2.INTER_CUBIC))
    assert_matched(matcher.match(first, second), first.endpoints, second.endpoints / 5, 0.7 * len(first))


def test_two_halves_that_move_apart_both_match(matcher, first):
    second = matcher.describe(np.vstack([np.roll(PICTURE[:240], 25, axis=1), np.roll(PICTURE[240:], -25, axis=1)]))
    shifts = np.where(first.endpoints.mean(axis=1)[:, None, 1:] < 240, (25, 0), (-25, 0))
    is_clear = np.abs(first.endpoints[..., 1] - 240).min(axis=1) > 40
    matches = matcher.match(first[is_clear], second)
    assert_matched(matches, (first.endpoints + shifts)[is_clear], second.endpoints, 0.8 * is_clear.sum())


def test_a_fisheye_view_matches(matcher, first):
    pinhole, fisheye = Camera(250, 250, 319.5, 239.5), Camera(330, 330, 319.5, 239.5, (0, 0, 0, 0), "equidistant")
    bent = cv2.remap(PICTURE, pinhole.pixels(fisheye.rays(pixel_grid())).astype(np.float32), None, cv2.INTER_LINEAR)
    second = matcher.describe(bent, camera=fisheye)
    straightened = pinhole.pixels(fisheye.rays(second.endpoints))
    assert_matched(matcher.match(first, second), first.endpoints, straightened, 0.65 * len(first))


def test_a_curve_is_described_along_its_bend(matcher):
    fisheye = Camera(250, 250, 319.5, 239.5, (0, 0, 0, 0), "equidistant")
    rays = fisheye.rays(pixel_grid())
    picture = np.where(rays[..., 1] > 0.6 * rays[..., 2], 200, 50).astype(np.uint8)
    ends = fisheye.pixels(np.array([[[-1.5, 0.6, 1], [1.5, 0.6, 1]], [[-0.05, 0.6, 1], [0.05, 0.6, 1]]]))
    whole, part = matcher.describe(picture, ends, fisheye).descriptors
    chord, _ = matcher.describe(picture, ends).descriptors
    assert whole @ part > 0.9 > chord @ part


def test_a_part_matches_its_whole(matcher, first):
    ends = first.endpoints
    halves = np.stack([ends.mean(axis=1), ends[:, 1]], axis=1)
    rows, columns = matcher.match(first, matcher.describe(PICTURE, halves)).indices.T
    assert (rows == columns).sum() > 0.95 * len(first)


def test_unrelated_pictures_have_no_matches(matcher, first):
    for seed in (1, 2, 3):
        matches = matcher.match(first, matcher.describe(busy_picture(seed)))
        assert matches.indices.shape == (0, 2)


@pytest.mark.parametrize("picture", [PICTURE, chessboard(), polygon_picture()], ids=["busy", "chessboard", "polygons"])
def test_a_picture_matches_itself_row_for_row(matcher, picture):
    segments = matcher.describe(picture)
    rows, columns = matcher.match(segments, segments).indices.T
    assert sorted(rows) == list(range(len(segments)))
    assert (rows == columns).all()


@pytest.mark.parametrize("count", [0, 1, 2, 3])
def test_a_few_segments_a_side(matcher, count):
    edges = polygon_edges()[:count]
    moved = matcher.describe(np.roll(polygon_picture(), 9, axis=1), edges + np.array([9, 0]))
    matches = matcher.match(matcher.describe(polygon_picture(), edges), moved)
    assert sorted(matches.indices.tolist()) == [[row, row] for row in range(count)]


def test_nothing_alike_gives_no_matches(matcher, first):
    opposite = replace(first, descriptors=-first.descriptors)
    assert len(matcher.match(first[0], opposite[0])) == len(matcher.match(first, opposite)) == 0


def test_anyones_segments_each_get_a_row(matcher):
    odd = [[[5, 5], [5, 5]], [[-900, 90], [900, 400]], [[-50, -9], [-5, -70]], [[0, 0], [1e30, 3e29]]]
    given = np.concatenate([odd, lsd_segments(PICTURE)]).astype(np.float32)
    described = matcher.describe(PICTURE, given)
    assert (described.endpoints == given).all()
    assert np.allclose(np.linalg.norm(described.descriptors, axis=1), 1, atol=1e-5)
    assert len(matcher.match(described, described)) == len(given)
    assert matcher.describe(PICTURE[:1, :1], odd).descriptors.shape == (4, 64)


def test_a_descriptor_depends_only_on_the_line_in_the_image(matcher, first):
    backwards = matcher.describe(PICTURE, first.endpoints[:, ::-1])
    assert np.allclose(backwards.descriptors, first.descriptors, atol=1e-3)
    inside, leaving = matcher.describe(PICTURE, [[[300, 200], [639, 200]], [[300, 200], [9000, 200]]]).descriptors
    assert inside @ leaving > 0.999


def test_descriptors_do_not_drift_toward_the_far_corner(matcher, first):
    far = matcher.describe(np.pad(PICTURE, ((400, 0), (320, 0)), "edge"), first.endpoints + np.array([320, 400]))
    assert np.median((far.descriptors * first.descriptors).sum(axis=1)) > 0.9999


def test_inference_gives_what_training_computes():
    net = network.load_descriptor(None)
    patches, counts = torch.randn(9, PATCH_SIZE, generator=torch.Generator().manual_seed(0)), np.array([1, 5, 3])
    assert np.allclose(DescriptorInference(net, CPU)(patches, counts), net(patches, torch.tensor(counts)), atol=1e-5)


def test_bad_input_is_refused_by_name(matcher, first):
    with pytest.raises(ValueError, match="segment 1 has an end that is NaN"):
        matcher.describe(PICTURE, [[[0, 0], [9, 9]], [[0, np.nan], [9, 9]]])
    with pytest.raises(ValueError, match="a mask is for detecting"):
        matcher.describe(PICTURE, first, mask=PICTURE)
    with pytest.raises(ValueError, match="needs 64 values"):
        matcher.match(first, replace(first, descriptors=first.descriptors[:, :32]))
    with pytest.raises(TypeError, match="what describe returns"):
        matcher.match(first, first.endpoints)


def test_bad_weights_are_refused_by_name(detector, tmp_path):
    tensors = safetensors.torch.load_file(network.BUNDLED)
    safetensors.torch.save_file(tensors, tmp_path / "newer", {network.VERSION_KEY: "2"})
    safetensors.torch.save_file({"other": torch.ones(1)}, tmp_path / "other", {network.VERSION_KEY: "1"})
    (tmp_path / "cut").write_bytes(network.BUNDLED.read_bytes()[:5000])
    complaints = {"newer": "format version 2", "other": "does not fit", "cut": "damaged", "absent": "there is no file"}
    for name, complaint in {**complaints, DETECTOR_WEIGHTS: "does not hold a line descriptor"}.items():
        with pytest.raises((ValueError, OSError), match=complaint):
            LineMatcher(detector, tmp_path / name)


def descriptors_of(matcher):
    return matcher.describe(PICTURE).descriptors


@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_copies_pickles_and_forks(matcher, first):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        forked = pool.apply_async(descriptors_of, [matcher]).get(60)
    for found in (forked, descriptors_of(copy.deepcopy(matcher))):
        assert np.allclose(found, first.descriptors, atol=1e-5)
    assert len(matcher.match(pickle.loads(pickle.dumps(first)), first)) == len(first)


def test_it_leaves_torchs_state_alone_and_ignores_its_default_type(detector, first):
    state = torch.get_rng_state()
    torch.set_default_dtype(torch.float64)
    try:
        found = LineMatcher(detector).describe(PICTURE, first).descriptors
    finally:
        torch.set_default_dtype(torch.float32)
    assert (found == first.descriptors).all()
    assert (torch.get_rng_state() == state).all()


@pytest.mark.parametrize("scene", ["Adirondack", "Playroom"])
def test_a_real_stereo_pair_matches_along_its_rows(matcher, data, scene):
    folder = data / "pairs/middlebury" / scene
    left, right = (matcher.describe(cv2.imread(str(folder / name))) for name in ("left.jpg", "right.jpg"))
    rows, columns = matcher.match(left, right).indices.T
    left_ys, right_ys = np.sort(left.endpoints[rows, :, 1]), np.sort(right.endpoints[columns, :, 1])
    share_rows = (left_ys[:, 0] < right_ys[:, 1] + 2) & (right_ys[:, 0] < left_ys[:, 1] + 2)
    assert len(rows) > 0.6 * len(left)
    assert share_rows.mean() > 0.98
