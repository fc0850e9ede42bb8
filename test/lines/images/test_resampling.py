import cv2
import numpy as np
import pytest

from sold2_ros.lines.images.resampling import Resampler


@pytest.mark.parametrize("shape", [(48, 64), (1, 9), (9, 1), (1, 1)])
def test_a_view_is_opencvs_inside_the_image_and_beyond_it(shape):
    rng = np.random.default_rng(0)
    grey = rng.integers(0, 256, shape, np.uint8)
    ys, xs = (rng.uniform(-3, side + 3, (70, 131)).astype(np.float32) for side in shape)
    expected = cv2.remap(grey, *cv2.convertMaps(xs, ys, cv2.CV_16SC2), cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    np.testing.assert_array_equal(Resampler(xs, ys, shape)(grey), expected)


def test_a_place_that_is_nowhere_reads_a_corner():
    grey = np.array([[10, 20], [30, 40]], np.uint8)
    places = np.array([[np.nan, np.inf, -np.inf, 1e30]], np.float32)
    assert Resampler(places, places, grey.shape)(grey).tolist() == [[10, 40, 10, 40]]
