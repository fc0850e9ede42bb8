from types import SimpleNamespace

import numpy as np
import pytest

from sold2_ros.lines.camera import Projection
from sold2_ros.messages.camera_info import image_projection

K = [510, 0, 321, 0, 505, 239, 0, 0, 1]
P = [500, 0, 319.5, -50, 0, 490, 239.5, 0, 0, 0, 1, 0]


def info(k=K, p=P, roi=(0, 0, 0, 0)):
    window = SimpleNamespace(**dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True)))
    return SimpleNamespace(width=640, height=480, k=k, p=p, roi=window)


def test_points_project_back_through_p_with_a_stereo_baseline():
    pixels = np.array([[0, 0], [100.5, 400]], np.float32)
    points = image_projection(info(), 640, 480).on_plane(pixels, 2.0)
    projected = np.column_stack([points, [1, 1]]) @ np.reshape(P, (3, 4)).T
    np.testing.assert_allclose(projected, np.column_stack([pixels, [1, 1]]) * 2, atol=1e-9)


def test_a_resized_or_cropped_image_moves_the_projection():
    assert image_projection(info(), 320, 240) == Projection(250, 245, 159.5, 119.5, -25, 0)
    assert image_projection(info(roi=(100, 50, 200, 100)), 200, 100) == Projection(500, 490, 219.5, 189.5, -50, 0)


def test_k_serves_where_p_is_empty():
    assert image_projection(info(p=[0] * 12), 640, 480) == Projection(510, 505, 321, 239)


@pytest.mark.parametrize("value", [0, np.nan])
def test_an_uncalibrated_camera_has_no_projection(value):
    assert image_projection(info(k=[value] * 9, p=[value] * 12), 640, 480) is None
