from dataclasses import dataclass

import numpy as np
import pytest
import torch

from sold2_ros import Camera, Segments, lift_segments
from sold2_ros.lines.images.views import pinhole_views
from sold2_ros.lines.segments import concatenated
from support.rgbd import PINHOLE

BARREL = Camera(400, 400, 319.5, 239.5, (-0.3, 0.1))
FISHEYE = Camera(190, 190, 319.5, 239.5, model="equidistant")
ENDS = np.array(
    [[[40, 40], [600, 40]], [[300, 240], [340, 240]], [[40, 60], [40, 420]], [[320, 200], [320, 280]]], np.float32
)
SCORES = np.array([0.9, 0.7, 0.6, 0.4], np.float32)
IDS = np.array([10, 11, 12, 13])
WALL = np.full((480, 640), 2, np.float32)


@dataclass(frozen=True, eq=False)
class Tracked(Segments):
    ids: np.ndarray


TRACKED = Tracked(ENDS, SCORES, IDS)
INDICES = {  # An index, and the rows that it selects.
    "mask": (SCORES > 0.65, [0, 1]),
    "list of bools": ([False, True, False, True], [1, 3]),
    "slice": (np.s_[1:3], [1, 2]),
    "reversed": (np.s_[::-1], [3, 2, 1, 0]),
    "list": ([2, 0, 2], [2, 0, 2]),
    "array": (np.array([3, -4]), [3, 0]),
    "integer": (2, [2]),
    "negative integer": (-1, [3]),
    "NumPy integer": (np.int64(1), [1]),
    "empty list": ([], []),
    "empty slice": (np.s_[:0], []),
    "empty mask": (SCORES > 1, []),
    "np.where": (np.where(SCORES < 0.65), [2, 3]),
}
PLAIN_FORMS = {"float32": ENDS, "float64": ENDS.astype(float), "integers": ENDS.astype(int), "list": ENDS.tolist()}
TAKERS = {
    "lift_segments": lambda segments: lift_segments(segments, WALL, PINHOLE),
    "pinhole curves": PINHOLE.curves,
    "barrel curves": BARREL.curves,
}


def assert_has_rows(segments, rows):
    assert type(segments) is Tracked
    assert len(segments) == len(rows)
    np.testing.assert_array_equal(segments.endpoints, ENDS[rows], strict=True)
    np.testing.assert_array_equal(segments.scores, SCORES[rows], strict=True)
    np.testing.assert_array_equal(segments.ids, IDS[rows], strict=True)


@pytest.mark.parametrize(("index", "rows"), INDICES.values(), ids=INDICES)
def test_every_field_follows_any_numpy_index(index, rows):
    assert_has_rows(TRACKED[index], rows)


@pytest.mark.parametrize("index", [4, [0, 4], np.ones(3, bool), (0, 1)], ids=["integer", "list", "mask", "two axes"])
def test_an_index_that_does_not_fit_is_refused(index):
    with pytest.raises(IndexError):
        TRACKED[index]


def test_every_field_is_concatenated():
    assert_has_rows(concatenated([TRACKED[2:], TRACKED[[]], TRACKED[0]]), [2, 3, 0])


def test_moved_segments_keep_their_other_fields():
    moved = TRACKED.with_endpoints((ENDS + 0.5).tolist())
    np.testing.assert_array_equal(moved.endpoints, ENDS + 0.5, strict=True)
    assert_has_rows(moved.with_endpoints(ENDS), [0, 1, 2, 3])


def test_moving_needs_ends_for_every_segment():
    with pytest.raises(ValueError, match="there are 4 segments, but endpoints for 3"):
        TRACKED.with_endpoints(ENDS[:3])


def test_each_piece_of_a_curve_has_its_segments_fields():
    pieces = BARREL.curves(TRACKED)
    assert len(pieces) > len(TRACKED)
    for (start, end), score, track_id in zip(ENDS, SCORES, IDS, strict=True):
        own = pieces[pieces.ids == track_id]
        np.testing.assert_allclose([own.endpoints[0, 0], own.endpoints[-1, 1]], [start, end], atol=0.01)
        assert (own.scores == score).all()
    assert_has_rows(PINHOLE.curves(TRACKED), [0, 1, 2, 3])


def test_fields_follow_when_views_are_joined():
    """One edge crosses from the view ahead into the view on the right. Another is far from any seam."""
    view_set = pinhole_views(FISHEYE, (480, 640), (480, 640), torch.device("cpu"))
    ahead, right, *others = view_set.views

    def seen_in(view, lines, scores, ids):
        points = np.array(lines) @ np.linalg.inv(view.pixel_to_ray)
        ends = points[..., :2] / points[..., 2:]
        return Tracked(ends.astype(np.float32), np.array(scores, np.float32), np.array(ids))

    left_part, right_part = [[0.5, 0.2, 1], [1.05, 0.2, 1]], [[0.95, 0.2, 1], [3, 0.2, 1]]
    apart = [[0, -0.3, 1], [0, 0.3, 1]]
    found = [seen_in(ahead, [left_part, apart], [0.8, 0.5], [1, 2]), seen_in(right, [right_part], [0.6], [3])]
    merged = view_set.merged(found + [TRACKED[[]]] * len(others))

    assert merged.ids.tolist() == [3, 2]  # The longer part absorbs the shorter.
    assert merged.scores == pytest.approx([0.685, 0.5], abs=0.01)
    whole = [left_part[0], right_part[1]]  # It runs the way that its longer part does.
    np.testing.assert_allclose(merged.endpoints, FISHEYE.pixels(np.array([whole, apart])), atol=0.01)


@pytest.mark.parametrize("ends", PLAIN_FORMS.values(), ids=PLAIN_FORMS)
@pytest.mark.parametrize("take", TAKERS.values(), ids=TAKERS)
def test_an_array_or_a_list_serves_as_segments(take, ends):
    expected = np.asarray(take(Segments(ENDS, SCORES)))
    assert np.isfinite(expected).all()
    result = take(ends)
    assert isinstance(result, np.ndarray)
    np.testing.assert_allclose(result, expected, atol=1e-4)


@pytest.mark.parametrize("nothing", [[], ENDS[:0], TRACKED[:0]], ids=["list", "array", "Segments"])
def test_no_segments_give_an_empty_result(nothing):
    assert lift_segments(nothing, WALL, PINHOLE).shape == (0, 2, 3)
    assert np.shape(BARREL.curves(nothing)) == (0, 2, 2)


@pytest.mark.parametrize(
    ("segments", "cause"),
    [
        (ENDS.reshape(-1, 4), r"\(4, 4\) float32"),
        (ENDS[0], r"\(2, 2\) float32"),
        (np.zeros((4, 2, 3)), r"\(4, 2, 3\) float64"),
        (ENDS > 0, r"\(4, 2, 2\) bool"),
        (None, r"\(\) object"),
        ([[[0, 0], [1, 1]], [[0, 0]]], "rows of unequal shapes"),
    ],
    ids=["table", "one segment", "3D", "not numbers", "None", "ragged"],
)
@pytest.mark.parametrize("take", TAKERS.values(), ids=TAKERS)
def test_another_shape_is_refused_with_the_cause(take, segments, cause):
    with pytest.raises(ValueError, match=rf"segments must be Segments or \(N, 2, 2\) numbers, not {cause}"):
        take(segments)
