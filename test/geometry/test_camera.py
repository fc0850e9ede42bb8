import cv2
import numpy as np
import pytest

from sold2_ros import Camera, Segments
from support.rgbd import pixel_grid
from support.scenes import assert_finds

CAMERAS = {
    "plumb_bob": Camera(400, 395, 325, 236, (-0.32, 0.11, 0.002, -0.001, -0.015)),
    "rational": Camera(
        300, 300, 318, 243, (0.5, -0.05, 0.0005, -0.0003, -0.002, 0.85, 0.05, -0.015), "rational_polynomial"
    ),
    "fisheye": Camera(190, 190, 321, 238, (-0.01, 0.02, -0.012, 0.002), "equidistant"),
}
EVERY_CAMERA = pytest.mark.parametrize("camera", CAMERAS.values(), ids=CAMERAS)
POSTER_GREY = 200
WALL_GREY = 70


@EVERY_CAMERA
def test_projection_is_opencvs(camera):
    points = np.random.default_rng(0).uniform((-0.7, -0.7, 1), (0.7, 0.7, 1), (200, 1, 3))
    k = np.array([[camera.fx, 0, camera.cx], [0, camera.fy, camera.cy], [0, 0, 1]], float)
    project = cv2.fisheye.projectPoints if camera.model == "equidistant" else cv2.projectPoints
    no_turn = no_shift = np.zeros(3)
    expected, _ = project(points, no_turn, no_shift, k, np.array(camera.distortion))
    np.testing.assert_allclose(camera.pixels(points), expected, atol=0.001)


@pytest.mark.parametrize("camera", [*CAMERAS.values(), Camera(300, 300, 320, 240, (-0.4,))], ids=[*CAMERAS, "folding"])
def test_every_pixel_has_a_ray_that_leads_back_to_it(camera):
    pixels = pixel_grid()[::7, ::9]
    np.testing.assert_allclose(camera.pixels(camera.rays(pixels)), pixels, atol=0.02)


@EVERY_CAMERA
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300, 0])
def test_a_point_that_is_nowhere_spoils_no_other(camera, value):
    pixels = np.array([[value, value], [100, 50]])
    rays = camera.rays(pixels)
    rays[0] = value
    np.testing.assert_allclose(camera.pixels(rays)[1], pixels[1], atol=0.02)
    assert np.isfinite(camera.pixels(rays)[0]).all() == np.isfinite(value)
    np.testing.assert_array_equal(camera.curves([pixels, [[5, 5], [7, 7]]])[-1], [[5, 5], [7, 7]])


@EVERY_CAMERA
def test_rays_are_not_taken_for_pixels(camera):
    with pytest.raises(ValueError, match=r"shape \(\.\.\., 2\), not \(4, 3\)"):
        camera.rays(np.ones((4, 3)))


def poster(camera):
    """A rectangle that fills much of the view, and its edges. For the fisheye it is 150 degrees wide."""
    half = np.array([3.8, 1.5] if camera.model == "equidistant" else [0.85, 0.58])
    rays = camera.rays(pixel_grid(2))
    is_inside = (np.abs(rays[..., :2]) < half * rays[..., 2:]).all(axis=-1)
    fine = np.where(is_inside, POSTER_GREY, WALL_GREY).astype(np.uint8)
    picture = cv2.resize(fine, (640, 480), interpolation=cv2.INTER_AREA)
    corners = np.column_stack([half * [[-1, -1], [1, -1], [1, 1], [-1, 1]], np.ones(4)])
    return picture, camera.pixels(np.stack([corners, np.roll(corners, 1, axis=0)], axis=1))


@EVERY_CAMERA
def test_a_straight_edge_is_one_segment(detector, camera):
    picture, edges = poster(camera)
    assert len(detector(picture)) >= 8
    assert_finds(detector(picture, camera).endpoints, edges, ends=4, across=1)


@EVERY_CAMERA
def test_the_brighter_side_is_on_the_left_through_a_lens(detector, camera):
    picture, _ = poster(camera)
    for shown, is_anticlockwise in ((picture, True), (255 - picture, False)):
        starts, ends = (detector(shown, camera).endpoints - (camera.cx, camera.cy)).swapaxes(0, 1)
        turns = starts[:, 1] * ends[:, 0] - starts[:, 0] * ends[:, 1]
        assert list(turns > 0) == [is_anticlockwise] * 4


def test_the_calibration_follows_the_working_size(detector):
    camera = CAMERAS["plumb_bob"]
    picture, edges = poster(camera)
    found = detector(cv2.resize(picture, None, fx=2, fy=2), camera.cropped_and_resized(0, 0, 2, 2))
    assert_finds(found.endpoints, edges * 2 + 0.5, ends=6, across=1.5)


@EVERY_CAMERA
def test_the_rim_of_a_view_is_no_line(detector, camera):
    ramp = np.add.outer(np.arange(480) / 8, np.arange(640) / 8) + np.random.default_rng(0).normal(60, 3, (480, 640))
    assert len(detector(ramp.astype(np.uint8), camera)) == 0


@EVERY_CAMERA
def test_curves_run_along_the_edge(camera):
    picture, edges = poster(camera)
    pieces = camera.curves(Segments(edges.astype(np.float32), np.ones(4, np.float32))).endpoints
    middles = pieces.mean(axis=1)[None]
    assert len(pieces) > 12
    greys = cv2.remap(cv2.blur(picture, (3, 3)), middles, None, cv2.INTER_LINEAR)
    on_the_edge = (POSTER_GREY + WALL_GREY) / 2
    assert np.abs(greys - on_the_edge).max() < 30  # 0.7 px


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((0, 1, 0, 0), "focal lengths over 0"),
        ((1, -1, 0, 0), "focal lengths over 0"),
        ((1, 1, 0, 0, [np.nan]), "NaN"),
        ((1, 1, 0, 0, [1], "omni"), "'omni' is not one of"),
        ((1, 1, 0, 0, [1] * 6), "plumb_bob has 5 coefficients, not 6"),
    ],
)
def test_a_bad_camera_names_the_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        Camera(*arguments)


def test_an_absurd_lens_is_refused_before_it_takes_memory(detector):
    with pytest.raises(ValueError, match="no real lens has the distortion"):
        detector(np.zeros((480, 640), np.uint8), Camera(1e4, 1e4, 320, 240, (0, 0, 100, 100)))
