"""The order of a segment's ends, masks and max_segments."""

import cv2
import numpy as np
import pytest

from sold2_ros import Camera, LineDetector, Settings, segments_from_maps
from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.lines.polylines import lengths_of
from support.rgbd import pixel_grid
from support.scenes import assert_finds, busy_picture, distances_across, polygon_edges, polygon_picture

FISHEYE = Camera(250, 250, 319.5, 239.5, (0, 0, 0, 0), "equidistant")


def left_less_right(picture, ends):
    steps = (ends[:, 1] - ends[:, 0]) / lengths_of(ends)[:, None]
    to_left = 3 * np.column_stack([steps[:, 1], -steps[:, 0]])
    left, right = (np.rint(ends.mean(axis=1) + side * to_left).astype(int) for side in (1, -1))
    return picture[left[:, 1], left[:, 0]].astype(int) - picture[right[:, 1], right[:, 0]]


def bent_edge():
    rays = FISHEYE.rays(pixel_grid())
    return cv2.blur(np.where(rays[..., 1] > 0.5 * rays[..., 2], 200, 50).astype(np.uint8), (3, 3))


@pytest.mark.parametrize("size", [(640, 480), (1600, 1200)])
def test_the_brighter_side_is_on_the_left_as_it_is_for_lsd(detector, size):
    for picture in (polygon_picture(*size), 255 - polygon_picture(*size)):
        from_lsd = lsd_segments(picture)
        for ends in (detector(picture).endpoints, detector.batch([picture])[0].endpoints, from_lsd):
            assert len(ends) >= 11
            assert (left_less_right(picture, ends[lengths_of(ends) > 50]) > 0).all()


def test_a_curve_through_several_views_is_ordered_too(detector):
    for picture, heading in ((bent_edge(), -1), (255 - bent_edge(), 1)):
        ends = detector(picture, FISHEYE).endpoints
        start, end = ends[lengths_of(ends).argmax()]
        assert heading * (end[0] - start[0]) > 400


@pytest.mark.parametrize("scale", [1, 3])
def test_segments_are_cut_at_a_mask_whose_outline_is_no_line(detector, scale):
    picture = polygon_picture(640 * scale, 480 * scale)
    mask = np.ones(picture.shape, bool)
    mask[300 * scale :, 250 * scale : 350 * scale] = False
    picture[~mask] = 0  # The robot's body.
    found = detector(picture, mask=mask).endpoints
    assert len(found) == 13  # Two of the 11 edges are cut in two.
    edges = polygon_edges(640 * scale, 480 * scale)
    off_edges = np.maximum(distances_across(found[:, 0], edges), distances_across(found[:, 1], edges))
    assert off_edges.min(axis=1).max() < scale
    low_xs = found[..., 0][found[..., 1] > 315 * scale] / scale
    assert np.sort(np.abs(low_xs - 300))[:4] == pytest.approx([53] * 4, abs=3)


def test_a_curve_is_cut_where_it_truly_runs(detector):
    mask = np.ones((480, 640), np.uint8)
    mask[335:375, 300:340] = 0  # On the curve, and far from its chord.
    ends = detector(bent_edge(), FISHEYE, mask).endpoints
    inner_ends = ends.reshape(-1, 2)[np.abs(ends[..., 0].ravel() - 320) < 100]
    assert sorted(inner_ends[:, 0]) == pytest.approx([296, 343], abs=1.5)
    assert inner_ends[:, 1] == pytest.approx([355, 355], abs=1.5)


def test_any_kind_of_full_mask_changes_nothing_and_an_empty_one_leaves_nothing(detector):
    picture = busy_picture()
    for mask in (np.ones((480, 640), bool), np.full((480, 640), 0.2), np.full((480, 640, 3), 256, np.uint16)):
        assert (detector(picture, mask=mask).table() == detector(picture).table()).all()
    assert detector(picture, mask=picture * 0).endpoints.shape == (0, 2, 2)
    assert len(detector(picture * 0, mask=picture)) == 0


def test_a_mask_of_another_shape_is_refused(detector):
    with pytest.raises(ValueError, match=r"image's shape, \(480, 640\), not \(640, 480\)"):
        detector(polygon_picture(), mask=np.ones((640, 480)))
    with pytest.raises(TypeError, match="not str"):
        detector(polygon_picture(), mask="mask.png")


def test_a_white_box_on_black_keeps_its_four_sides(detector):
    picture = np.zeros((480, 640), np.uint8)
    picture[100:300, 200:500] = 255
    corners = np.array([[199.5, 99.5], [499.5, 99.5], [499.5, 299.5], [199.5, 299.5]])
    assert_finds(detector(picture).endpoints, np.stack([corners, np.roll(corners, 1, axis=0)], axis=1))


def test_max_segments_keeps_the_best_supported_in_order_of_score(detector):
    picture = busy_picture()
    every = detector(picture)
    limited = LineDetector(device="cpu", settings=Settings(max_segments=50))
    support = lengths_of(every.endpoints) * every.scores
    assert (limited(picture).table() == every[support >= np.sort(support)[-50]].table()).all()
    assert len(limited(picture, mask=np.indices(picture.shape)[1] < 320)) == 50
    assert len(segments_from_maps(*detector.maps(picture), limited.settings)) == 50
