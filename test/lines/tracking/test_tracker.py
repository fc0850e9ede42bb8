import pickle

import cv2
import numpy as np
import pytest

from sold2_ros import LineTracker
from support.scenes import busy_picture, chessboard, lie_on, polygon_picture

PICTURE = busy_picture()


@pytest.fixture
def tracker(detector):
    return LineTracker(detector)


def shifted(picture, pixels):
    return np.roll(picture, pixels, axis=1)


def assert_keeps_ids(before, after, share, shift=0, zoom=1):
    _, rows, columns = np.intersect1d(before.ids, after.ids, return_indices=True)
    assert len(set(after.ids)) == len(after)
    assert len(rows) >= share * len(before)
    assert lie_on(before.endpoints[rows] + np.array([shift, 0]), after.endpoints[columns] / zoom).mean() >= 0.98


@pytest.mark.parametrize("picture", [PICTURE, chessboard(), polygon_picture()], ids=["busy", "chessboard", "polygons"])
def test_identical_frames_keep_every_id(tracker, picture):
    for age in range(4):
        lines = tracker(picture)
        assert lines.ids.tolist() == list(range(len(lines)))
        assert (lines.ages == age).all()


def test_a_moving_chessboard_keeps_its_ids(tracker):
    first = tracker(chessboard())
    for step in range(1, 5):
        last = tracker(shifted(chessboard(), 3 * step))
    assert_keeps_ids(first, last, 0.85, shift=12)


def test_missed_lines_are_taken_up_again_where_they_have_moved_to(tracker):
    for _ in range(3):
        first = tracker(PICTURE)
    for step in range(1, 7):
        given = first.endpoints + np.array([6 * step, 0])
        is_found = np.arange(len(first)) % 3 > 0 if step < 6 else np.ones(len(first), bool)
        last = tracker.track(tracker.matcher.describe(shifted(PICTURE, 6 * step), given[is_found]))
    is_in_view = given[..., 0].max(axis=1) < 600
    assert (last.ids == first.ids)[is_in_view].mean() > 0.98
    assert (last.ages[last.ids == first.ids] == 8).all()


def test_ids_last_through_a_split_and_a_merge(tracker):
    wholes = tracker(PICTURE)
    wholes = tracker(PICTURE)
    ends, middles = wholes.endpoints, wholes.endpoints.mean(axis=1)
    halves = np.concatenate([np.stack([ends[:, 0], middles], axis=1), np.stack([middles, ends[:, 1]], axis=1)])
    split = tracker.track(tracker.matcher.describe(PICTURE, halves))
    assert (split.ids.reshape(2, -1) == wholes.ids).any(axis=0).mean() > 0.97
    assert (tracker(PICTURE).ids == wholes.ids).mean() > 0.99
    assert (tracker.track(tracker.matcher.describe(PICTURE, halves)).ids == split.ids).mean() > 0.9


@pytest.mark.parametrize(
    "spoil",
    [np.zeros_like, lambda picture: cv2.blur(picture, (25, 9)), lambda _: busy_picture(1)],
    ids=["blank", "blurred", "covered"],
)
def test_ids_last_through_a_few_bad_frames(tracker, spoil):
    for _ in range(3):
        before = tracker(PICTURE)
    for step in range(1, 6):
        tracker(spoil(shifted(PICTURE, 4 * step)))
    assert_keeps_ids(before, tracker(shifted(PICTURE, 24)), 0.8, shift=24)


def test_a_cut_keeps_no_id_and_the_new_scene_is_tracked(tracker):
    before = tracker(PICTURE)
    other = busy_picture(1)
    after = tracker(other)
    assert after.ids.min() > before.ids.max()
    assert (after.ages == 0).all()
    assert (tracker(other).ids == after.ids).all()


def test_a_blank_frame_soon_after_the_start_or_a_cut_loses_no_id(tracker):
    blank, other = np.zeros_like(PICTURE), busy_picture(1)
    ids = [tracker(frame).ids.tolist() for frame in (blank, PICTURE, blank, PICTURE, other, other, blank, other)]
    assert ids[1] == ids[3] != ids[4] == ids[7]


def test_a_long_gap_and_a_reset_forget_but_reuse_no_id(tracker):
    first = tracker(PICTURE)
    for _ in range(16):
        tracker(np.zeros((32, 32), np.uint8))
    second = tracker(PICTURE)
    tracker.reset()
    assert first.ids.max() < second.ids.min() <= second.ids.max() < tracker(PICTURE).ids.min()


def test_a_change_of_size_keeps_only_right_ids(tracker):
    before = tracker(PICTURE)
    assert_keeps_ids(before, tracker(cv2.resize(PICTURE, (1280, 960))), 0.6, zoom=2)


def test_memory_is_bounded_while_lines_come_and_go(tracker):
    rng = np.random.default_rng(0)
    steady = tracker(PICTURE).endpoints
    sizes = []
    for _ in range(60):
        starts = rng.uniform(0, (640, 480), (200, 1, 2))
        passing = starts + rng.normal(0, 10, (200, 2, 2))
        tracker.track(tracker.matcher.describe(PICTURE, np.concatenate([steady, passing])))
        sizes.append(len(pickle.dumps(tracker._memories)))
    assert tracker.next_id > 8000
    assert max(sizes[30:]) <= max(sizes[:30])


def test_a_pickled_tracker_goes_on_and_results_are_the_callers_own(tracker):
    first = tracker(PICTURE)
    ids = first.ids.copy()
    tracker(PICTURE).ids[:] = -5
    first.descriptors[:] = 0
    assert (pickle.loads(pickle.dumps(tracker))(PICTURE).ids == ids).all()


def test_a_real_video_keeps_its_long_lines_for_a_second(tracker, data):
    frames = [tracker(cv2.imread(str(path))) for path in sorted(data.glob("robot/kitchen/rgb/*"))[:31]]
    first = frames[0][np.linalg.norm(np.diff(frames[0].endpoints, axis=1), axis=(1, 2)) > 30]
    assert np.isin(first.ids, frames[-1].ids).mean() > 0.5
