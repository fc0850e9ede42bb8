import cv2
import numpy as np
import pytest

from sold2_ros.lines.images.working_image import as_uint8
from support.scenes import polygon_picture

NOISE = np.random.default_rng(0).normal(size=(240, 320))
RAMP = np.linspace(0, 1, 320) * np.ones((240, 1))


def with_patch(frame, where, value):
    frame = frame.copy()
    frame[where] = value
    return frame


def spoilt_copies(frame):
    """Each differs from the frame only in its top rows."""
    return {
        "zero row": with_patch(frame, np.s_[0], 0),
        "hot spot": with_patch(frame, np.s_[2:6, 50:54], 12_000),
        "cold spot": with_patch(frame, np.s_[2:6, 50:54], 100),
        "telemetry": with_patch(frame, np.s_[0], 60_000),
        "black border": with_patch(frame, np.s_[:20], 0),
    }


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_a_few_pixels_or_a_border_leave_the_rest_as_it_was(dtype):
    frame = (7800 + 2.0 * polygon_picture()).astype(dtype)
    for name, spoilt in spoilt_copies(frame).items():
        np.testing.assert_allclose(as_uint8(spoilt)[20:], as_uint8(frame)[20:], atol=1, err_msg=name)


def test_the_blended_rim_of_a_small_rectified_frame_does_not_count():
    frame = (7800 + 2.0 * polygon_picture(160, 120)).astype(np.uint16)
    shrunk = cv2.warpAffine(frame, cv2.getRotationMatrix2D((80, 60), 5, 0.8), (160, 120))
    assert np.ptp(as_uint8(shrunk)[30:90, 40:120]) > 240


def test_real_thermal_frames_keep_their_count(detector, format_2_detector, data):
    for path in sorted(data.glob("other_cameras/thermal_*.png"))[:2]:
        frame = np.rint(7800 + cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) / 255 * 300).astype(np.uint16)
        count = len(format_2_detector(frame))
        count_below = len(detector(as_uint8(frame)[20:]))
        assert min(count, count_below) > 400
        for name, spoilt in spoilt_copies(frame).items():
            assert len(format_2_detector(spoilt)) == pytest.approx(count, rel=0.05), name
            # The bundled model drops faint lines beside a white row, whatever the gain, so it is not shown that row.
            assert len(detector(as_uint8(spoilt)[20:])) == pytest.approx(count_below, rel=0.05), name


def largest_step(frames):
    """In grey levels, between one frame and the next."""
    pictures = np.array([as_uint8(frame) for frame in frames], int)
    return np.abs(np.diff(pictures, axis=0)).max()


def test_the_gain_follows_the_exposure_without_a_jump():
    picture = polygon_picture(64, 48) / 200
    exposures = np.geomspace(0.5, 60_000, 1200)  # Each is 1% more than the last.
    assert largest_step((picture * exposure).astype(np.uint16) for exposure in exposures) <= 8
    assert largest_step(picture * exposure for exposure in exposures) <= 8


def test_the_gain_follows_a_widening_band_without_a_jump():
    picture = polygon_picture(64, 48) / 200
    assert largest_step((7800 + picture * band).astype(np.uint16) for band in np.geomspace(50, 50_000, 700)) <= 8


def test_a_dim_frame_keeps_its_gain_when_a_few_pixels_pass_10_bits():
    frame = polygon_picture().astype(np.uint16) * 5
    np.testing.assert_array_equal(as_uint8(with_patch(frame, np.s_[:4, :4], 1100))[4:], as_uint8(frame)[4:])


@pytest.mark.parametrize(
    "wall",
    [
        (8000 + 3 * NOISE).astype(np.uint16),
        (30_000 + 1000 * RAMP + 50 * NOISE).astype(np.uint16),
        (293 + 0.05 * NOISE).astype(np.float32),
        np.rint(100 + 4 * RAMP) / 255,
    ],
    ids=["thermal", "shaded", "kelvin", "unit"],
)
def test_a_blank_wall_has_no_lines(detector, wall):
    assert len(detector(wall)) == 0


@pytest.mark.parametrize("line", [3000, 5000])
def test_one_thin_line_on_a_blank_wall_stays_visible(line):
    picture = as_uint8(with_patch(np.full((480, 640), 4000, np.uint16), np.s_[100, 100:300], line))
    assert abs(int(picture[100, 200]) - int(picture[0, 0])) > 100
