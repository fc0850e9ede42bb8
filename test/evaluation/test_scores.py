import numpy as np
import pytest

from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.evaluation.scores import Ratio, end_gaps, found_again, found_whole, length_along, side_gaps

LINE = np.array([[[0.0, 0], [100, 0]]])
NO_LINES = np.empty((0, 2, 2))


def shifted(lines, x=0, y=0):
    return lines + np.array([x, y])


def test_length_counts_what_is_near_and_parallel():
    beside_its_second_half = [[50, 1.9], [200, 1.9]]
    across_it = [[20, -50], [20, 50]]
    assert length_along(LINE, np.array([beside_its_second_half, across_it])) == Ratio(50, 100)
    assert length_along(LINE, shifted(LINE, y=2.1)) == Ratio(0, 100)
    assert length_along(LINE, NO_LINES) == Ratio(0, 100)


def test_gaps_ignore_which_way_a_segment_runs():
    assert end_gaps(LINE, np.array([[[103.0, 4], [0, 1]]])).item() == 5 + 1
    assert side_gaps(LINE, shifted(LINE[:, ::-1], x=20, y=1)).item() == pytest.approx(1 + 1)


def test_segments_that_overlap_by_less_than_half_are_far_apart():
    assert side_gaps(LINE, shifted(LINE, x=60)).item() > 5


def test_pairs_are_one_to_one():
    twins = np.concatenate([LINE, shifted(LINE, y=1)])
    repeatability, error = found_again(twins, LINE, end_gaps(twins, LINE))
    assert repeatability == Ratio(2, 3)
    assert error == Ratio(0, 1)


def test_a_short_segment_is_a_partner_but_is_not_counted():
    short = LINE / 10
    repeatability, error = found_again(LINE, short, side_gaps(LINE, short))
    assert repeatability == Ratio(1, 1)
    assert error == Ratio(0, 1)


def test_nothing_is_found_again_among_no_lines():
    repeatability, error = found_again(LINE, NO_LINES, side_gaps(LINE, NO_LINES))
    assert repeatability == Ratio(0, 1)
    assert error == Ratio(0, 0)


def test_a_long_edge_is_whole_if_one_line_covers_nine_tenths():
    labels = np.array([[[0, y], [length, y]] for y, length in [(0, 200), (10, 200), (20, 200), (30, 100)]], float)
    lines = np.array([[[15, 1], [200, 1]], [[0, 10], [100, 10]], [[100, 10], [200, 10]], [[0, 23], [200, 23]]], float)
    assert found_whole(labels, lines) == (1, 3)
    assert found_whole(labels, lines[:0]) == (0, 3)


def test_lsd_has_pixel_centres_at_integers():
    offsets = []
    for column in range(100, 105):  # LSD's error repeats every five pixels.
        picture = np.full((200, 200), 50, np.uint8)
        picture[:, column:] = 200
        offsets.append(lsd_segments(picture)[..., 0].mean() - (column - 0.5))
    assert abs(np.mean(offsets)) < 0.03
