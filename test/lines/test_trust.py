"""What a robot relies on in the bundled model."""

import cv2
import numpy as np
import pytest

from sold2_ros.demo import room
from sold2_ros.evaluation.evaluate import Evaluation
from sold2_ros.evaluation.label_files import read_labels
from sold2_ros.evaluation.scores import end_gaps, found_again, length_along, long_ones, side_gaps
from sold2_ros.recordings.photos import read_photo
from support.scenes import assert_finds, polygon_edges, polygon_picture

Y, X = np.mgrid[:480, :640]
NOTHING_THERE = {  # Grey levels, and the noise on them.
    "capped lens": (1, 2),
    "capped lens at high gain": (6, 12),
    "wall": (170, 0),
    "noisy wall": (170, 3),
    "vignetted wall": (200 - ((X - 320) ** 2 + (Y - 240) ** 2) / 2000, 1),
    "clean ramp": (40 + X / 4, 0),
    "banded ramp": (100 + X / 50 + Y / 90, 0),
    "steep ramp": (X / 5 + Y / 4, 2),
    "noise": (128, 25),
    "heavy noise": (128, 80),
}


def exposed(levels, noise=0, seed=0):
    return np.rint(levels + np.random.default_rng(seed).normal(0, noise, (480, 640))).clip(0, 255).astype(np.uint8)


def share_again(one, other, gaps=side_gaps):
    (paired, count), _ = found_again(one, other, gaps(one, other))
    return paired / count


@pytest.fixture(scope="module")
def scene():
    return cv2.cvtColor(room.render(0.2), cv2.COLOR_BGR2GRAY)


@pytest.fixture(scope="module")
def photos(data):
    return [
        (read_photo(path), read_labels(path.with_suffix(".txt"))) for path in sorted(data.glob("yorkurban/*.jpg"))[::5]
    ]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", NOTHING_THERE)
def test_a_frame_with_nothing_in_it_has_at_most_two_segments(detector, name, seed):
    assert len(detector(exposed(*NOTHING_THERE[name], seed))) <= 2


@pytest.mark.parametrize("size", [(631, 467), (960, 540), (1920, 1080)])
def test_noise_is_not_drawn_out_into_lines_by_the_padding(detector, size):
    assert len(detector(np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8))) <= 2


@pytest.mark.parametrize("size", [(640, 480), (631, 467), (1283, 723)])
@pytest.mark.parametrize("lift", [-100, 0, 55])
def test_no_line_runs_along_the_border_or_the_padding(detector, size, lift):
    ends = detector(cv2.add(polygon_picture(*size), lift)).endpoints
    assert len(ends) >= 8
    assert (ends > 10).all()
    assert (ends < np.array(size) - 10).all()


@pytest.mark.parametrize("gain", [0.25, 0.5, 1.1])
def test_exposure_hardly_changes_the_lines(detector, scene, gain):
    assert share_again(detector(scene).endpoints, detector(exposed(scene * gain)).endpoints) > 0.95


def test_a_bright_window_changes_nothing_away_from_it(detector, scene):
    dim = exposed(scene * 0.3)
    lit = np.where((X < 120) & (Y < 100), np.uint8(255), dim)

    def away_from_the_window(picture):
        ends = detector(picture).endpoints
        is_away = (ends[..., 0] > 180) | (ends[..., 1] > 160)
        return ends[is_away.all(axis=1)]

    before, after = away_from_the_window(dim), away_from_the_window(lit)
    assert len(before) > 50
    assert share_again(before, after, end_gaps) > 0.98


def test_a_still_camera_gives_steady_lines(detector, scene):
    first, *others = (detector(exposed(scene, 2, seed)).endpoints for seed in range(5))
    for other in others:
        (paired, count), (gap, pairs) = found_again(first, other, side_gaps(first, other))
        assert paired / count > 0.97
        assert gap / pairs < 0.15
        assert share_again(first, other, end_gaps) > 0.9


@pytest.mark.parametrize("size", [(320, 240), (640, 480), (1280, 720), (1920, 1080)])
def test_a_noisy_picture_of_any_size_gives_its_edges(detector, size):
    noise = np.random.default_rng(0).normal(0, 4, size[::-1])
    found = detector((polygon_picture(*size) + noise).astype(np.uint8))
    shrink = max(size[0] / detector.settings.max_side, 1)
    assert_finds(found.endpoints, polygon_edges(*size), ends=3 * shrink, across=0.5 * shrink)


def precision_by_score(detector, photos):
    lengths = np.zeros((3, 2))  # For each third by score: the length that is on a label, and the whole length.
    for photo, labels in photos:
        thirds = np.array_split(long_ones(detector(photo).endpoints), 3)
        lengths += [length_along(third, labels) for third in thirds]
    return lengths[:, 0] / lengths[:, 1]


def test_scores_rank_labelled_lines_above_the_others(detector, format_2_detector, photos):
    best, middle, worst = earlier = precision_by_score(format_2_detector, photos)
    assert best > middle + 0.05 > worst + 0.2
    # The bundled model's worst third is nearer its middle one only by being more precise.
    best, middle, worst = bundled = precision_by_score(detector, photos)
    assert best > middle + 0.05 > worst + 0.1
    assert (bundled > earlier).all()


def test_the_scores_on_real_photos_hold(detector, photos):
    evaluation = Evaluation(lambda photo: detector(photo).endpoints)
    for number, (photo, labels) in enumerate(photos):
        evaluation.add(number, photo, labels)
    figures = evaluation.figures()
    floors = {"F": 0.75, "rep_s": 0.65, "rep_o": 0.9, "rep_dark": 0.8}
    assert {name: figures[name] for name in floors if figures[name] < floors[name]} == {}
