import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.sequences import read_sequence
from benchmarks.world import rotation_errors, york_urban_score
from sold2_ros import Camera, manhattan_frame
from sold2_ros.demo import room

PINHOLE = Camera(525, 520, 322, 236)
CAMERAS = {
    "pinhole": PINHOLE,
    "barrel": Camera(400, 400, 320, 240, (-0.25, 0.06, 0.001, -0.001, 0)),
    "rational": Camera(400, 400, 320, 240, (0.4, 0.02, 0, 0, 0, 0.7, 0.08, 0), "rational_polynomial"),
    "fisheye": Camera(190, 190, 320, 240, (0.01, 0, 0, 0), "equidistant"),
    "4K": Camera(3150, 3150, 1920, 1440),
}
SCENE = Rotation.from_euler("zyx", [25, -10, 95], degrees=True).as_matrix()


def segments_along(directions, camera=PINHOLE, noise=0.2):
    rng = np.random.default_rng(0)
    scale = camera.cx / 320
    middles = 3 * camera.rays(scale * rng.uniform((40, 40), (600, 440), (len(directions), 2)))
    ends = middles[:, None] + np.array([[-0.3], [0.3]]) * directions[:, None]
    return camera.pixels(ends) + rng.normal(0, noise * scale, (len(ends), 2, 2))


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first.T @ second).magnitude())


def random_directions(count):
    return Rotation.random(count, 1).as_matrix()[:, 0]


@pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
def test_axes_and_labels_through_each_lens(camera):
    axis_of_each = np.arange(90) % 3
    segments = segments_along(np.concatenate([SCENE.T[axis_of_each], random_directions(60)]), camera)
    frame = manhattan_frame(segments, camera)
    cosines = np.abs(SCENE.T @ frame.rotation)
    assert np.degrees(np.arccos(cosines.max(axis=1))).max() < 0.3
    np.testing.assert_allclose(frame.rotation.T @ frame.rotation, np.eye(3), atol=1e-9)
    assert np.linalg.det(frame.rotation) > 0
    assert np.mean(frame.labels[:90] == cosines.argmax(axis=1)[axis_of_each]) > 0.9
    assert np.mean(frame.labels[90:] == -1) > 0.8


def test_the_rooms_axes_are_ahead_left_and_up(detector):
    segments = detector(room.render(0.3))
    frame = manhattan_frame(segments, room.CAMERA)
    in_room = room.pose(0.3)[:3, :3] @ frame.rotation
    assert degrees_between(in_room, np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])) < 0.2
    assert (frame.labels >= 0).mean() > 0.9
    again = manhattan_frame(segments.endpoints, room.CAMERA)
    assert (again.rotation == frame.rotation).all()


def test_axes_keep_their_names_and_signs_through_a_whole_turn():
    frames = [None]
    turns = Rotation.from_rotvec(np.linspace(0, 2 * np.pi, 25)[:, None] * (0.6, 0.8, 0)).as_matrix()
    for turn in turns:
        frames.append(manhattan_frame(segments_along(np.tile((turn @ SCENE).T, (20, 1))), PINHOLE, frames[-1]))
        assert degrees_between(frames[-1].rotation, turn @ frames[1].rotation) < 0.5


def test_two_directions_are_enough_and_one_is_not():
    assert manhattan_frame(segments_along(np.tile(SCENE.T[:2], (10, 1))), PINHOLE) is not None
    for clutter in (0, 3, 40):
        directions = np.concatenate([np.tile(SCENE.T[2], (60, 1)), random_directions(40)[:clutter]])
        assert manhattan_frame(segments_along(directions), PINHOLE) is None


@pytest.mark.parametrize("count", [0, 1, 3, 6, 10, 30, 200, 2000])
def test_random_lines_give_none(count):
    rng = np.random.default_rng(count)
    for _ in range(20):
        assert manhattan_frame(rng.uniform(0, (640, 480), (count, 2, 2)), PINHOLE) is None


def test_unusable_segments_have_no_label():
    good = segments_along(np.tile(SCENE.T, (10, 1)))
    bad = [np.full((2, 2), value) for value in (np.nan, np.inf, 5, 1e300)]
    frame = manhattan_frame(np.concatenate([bad, good]), PINHOLE)
    assert frame.labels.tolist() == [-1] * 4 + manhattan_frame(good, PINHOLE).labels.tolist()
    assert manhattan_frame(np.tile(good[0], (20, 1, 1)), PINHOLE) is None
    with pytest.raises(ValueError, match="needs a Camera"):
        manhattan_frame(good, None)


def test_york_urban(detector, data):
    assert york_urban_score(data / "yorkurban", detector).score >= 0.69


def test_a_cluttered_desks_frame_is_right_or_withheld(detector, data):
    errors = rotation_errors(read_sequence(data / "robot/tum_fr1_rpy", step=2), detector)
    assert len(errors) == 0 or np.median(errors) <= 1.5
