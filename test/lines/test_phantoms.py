"""A camera's faults, and the gap between a bar's edges, are no lines."""

import cv2
import numpy as np
import pytest

from sold2_ros.recordings.photos import read_photo

Y, X = np.mgrid[:480, :640]


def in_eight_bits(levels):
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def smooth_wall(rng):
    slope_x, slope_y = rng.uniform(-0.1, 0.1, 2)
    lamp_x, lamp_y = rng.uniform(0, 480, 2)
    lamp = rng.uniform(-40, 40) * np.exp(-((X - lamp_x) ** 2 + (Y - lamp_y) ** 2) / 200**2)
    return rng.uniform(80, 180) + slope_x * (X - 320) + slope_y * (Y - 240) + lamp


@pytest.mark.parametrize("quality", [15, 20, 30, 40, 50])
@pytest.mark.parametrize("noise", [0, 1, 3])
def test_a_wall_through_jpeg_has_at_most_ten_segments(detector, quality, noise):
    for seed in range(4):
        rng = np.random.default_rng([seed, quality])
        wall = in_eight_bits(smooth_wall(rng) + rng.normal(0, noise, X.shape))
        _, encoded = cv2.imencode(".jpg", wall, [cv2.IMWRITE_JPEG_QUALITY, quality])
        cropped = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)[seed:, seed:]
        assert len(detector(cropped)) <= 10
        assert len(detector(255 - cropped)) <= 10


@pytest.mark.parametrize("stripes", [(1, 640), (480, 1)], ids=["columns", "rows"])
@pytest.mark.parametrize("noise", [0, 0.5, 1, 2])
def test_a_thermal_sensors_stripes_give_at_most_ten_segments(detector, stripes, noise):
    for seed in range(4):
        rng = np.random.default_rng(seed)
        frame = rng.uniform(30, 220) + rng.normal(0, 1, stripes) + rng.normal(0, noise, X.shape)
        assert len(detector(in_eight_bits(frame))) <= 10


@pytest.mark.parametrize("width", [1, 2, 3, 4, 5, 6, 8, 12])
@pytest.mark.parametrize(("background", "bar"), [(220, 20), (20, 220), (120, 150)])
def test_a_bar_gives_at_most_four_segments(detector, width, background, bar):
    for top in range(40, 44):
        picture = np.full((96, 480), background, np.uint8)
        picture[top : top + width, top : top + 400] = bar
        assert 1 <= len(detector(picture)) <= 4
        assert 1 <= len(detector(picture.T)) <= 4


def test_a_real_desks_edge_has_no_rungs(detector, data):
    ends = detector(read_photo(data / "other_cameras/desk_edge.png")).endpoints
    is_near = (np.abs(ends.mean(axis=1) - (470, 285)) < (30, 15)).all(axis=1)
    is_short = np.linalg.norm(ends[:, 1] - ends[:, 0], axis=1) < 10
    assert (is_near & is_short).sum() <= 1
