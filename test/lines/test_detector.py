import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import torch

from sold2_ros import LineDetector, Settings, segments_from_maps
from sold2_ros.errors import DeviceError
from support.scenes import assert_finds, polygon_edges, polygon_picture

NO_GPU = pytest.mark.skipif(torch.cuda.is_available(), reason="this machine has a GPU")


@pytest.mark.parametrize("size", [(640, 480), (320, 240), (501, 333), (1920, 1080), (3000, 4000)])
def test_answers_in_the_pixels_of_the_input(detector, size):
    shrink = max(max(size) / detector.settings.max_side, 1)
    found = detector(polygon_picture(*size))
    assert_finds(found.endpoints, polygon_edges(*size), ends=3 * shrink, across=0.5 * shrink)


def test_the_paper_settings_find_the_same_edges():
    assert_finds(LineDetector(settings=Settings.paper())(polygon_picture()).endpoints, polygon_edges())


def test_maps_are_at_the_working_size_and_give_the_same_segments(detector):
    junction_map, heatmap = detector.maps(polygon_picture(1920, 1080))
    assert junction_map.shape == heatmap.shape == (540, 960)
    picture = polygon_picture(501, 333)
    from_maps, found = segments_from_maps(*detector.maps(picture)), detector(picture)
    np.testing.assert_array_equal(from_maps.scores, found.scores)
    # Maps do not say which side is the brighter, so their ends may come in either order.
    is_same = (from_maps.endpoints == found.endpoints).all(axis=(1, 2))
    is_swapped = (from_maps.endpoints[:, ::-1] == found.endpoints).all(axis=(1, 2))
    assert (is_same | is_swapped).all()


@pytest.mark.parametrize(
    "convert",
    [
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR),
        lambda grey: cv2.cvtColor(grey, cv2.COLOR_GRAY2BGRA),
        lambda grey: grey[..., None],
        lambda grey: grey / 255,
        lambda grey: grey.astype(np.float32),
        lambda grey: grey.astype(np.uint16) * 4,
        lambda grey: grey.astype(">u2") + 7000,
        lambda grey: grey[::-1].copy()[::-1],
        lambda grey: np.broadcast_to(grey[..., None], (*grey.shape, 3)),
    ],
    ids=["bgr", "bgra", "channel", "unit", "float", "10-bit", "thermal", "flipped", "read-only"],
)
def test_any_form_of_one_picture_gives_its_lines(detector, convert):
    assert_finds(detector(convert(polygon_picture())).endpoints, polygon_edges())


@pytest.mark.parametrize("shape", [(1, 1), (1, 1, 3), (1, 5000), (3, 2), (480, 640), (481, 643)])
@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_blank_frame_has_no_lines(detector, shape, grey):
    assert detector(np.full(shape, grey, np.uint8)).endpoints.shape == (0, 2, 2)


def test_a_batch_gives_each_images_own_segments(detector):
    pictures = [polygon_picture(), polygon_picture()[::-1], polygon_picture(1920, 1080), polygon_picture(320, 240)]
    for picture, found in zip(pictures, detector.batch(pictures), strict=True):
        np.testing.assert_array_equal(found.table(), detector(picture).table())


@pytest.mark.parametrize("shape", [(48, 64), (48, 64, 1), (48, 64, 3), (48, 64, 4)])
def test_one_image_is_no_batch(detector, shape):
    with pytest.raises(ValueError, match=r"batch takes several images, but \(48, 64.*\) is the shape of one"):
        detector.batch(np.zeros(shape, np.uint8))


@pytest.mark.parametrize("count", [0, 1, 3])
def test_a_stack_of_images_is_a_batch(detector, count):
    grey = polygon_picture(320, 240)
    for picture in (grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)):
        found = detector.batch(np.repeat(picture[None], count, axis=0))
        assert [len(segments) for segments in found] == [len(detector(picture))] * count


def test_threads_may_share_a_detector(detector):
    pictures = [polygon_picture(320 + 16 * number, 240) for number in range(6)]
    with ThreadPoolExecutor(3) as pool:
        for number, found in enumerate(pool.map(detector, pictures)):
            assert_finds(found.endpoints, polygon_edges(320 + 16 * number, 240))


@pytest.mark.parametrize(
    ("image", "error", "cause"),
    [
        (None, TypeError, "NumPy array of numbers, not NoneType"),
        (np.zeros((0, 4), np.uint8), ValueError, r"not \(0, 4\)"),
        (np.zeros((3, 48, 64), np.uint8), ValueError, r"not \(3, 48, 64\)"),
    ],
)
def test_bad_images_are_refused_with_the_cause(detector, image, error, cause):
    with pytest.raises(error, match=cause):
        detector(image)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"inlier_ratio": 1.5}, "inlier_ratio must be a number from 0 to 1, not 1.5"),
        ({"inlier_ratio": float("nan")}, "not nan"),
        ({"max_junctions": 2.5}, "max_junctions must be a whole number"),
        ({"max_junctions": True}, "not True"),
        ({"refine_endpoints": "no"}, "must be true or false"),
        ({"candidates": "all"}, "must be ridge or pairs"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(change, cause):
    with pytest.raises(ValueError, match=cause):
        Settings(**change)


@NO_GPU
def test_cuda_without_a_gpu_is_an_error_and_auto_says_why(caplog):
    with pytest.raises(DeviceError, match=r"cannot use device 'cuda': torch .*CUDA"):
        LineDetector(device="cuda")
    with caplog.at_level(logging.INFO):
        assert LineDetector().device.type == "cpu"
    assert "Running on cpu: torch" in caplog.text


def test_an_unknown_device_is_refused():
    with pytest.raises(ValueError, match="device must be auto, cpu, cuda or cuda:N, not 'gpu'"):
        LineDetector(device="gpu")


def test_a_dependency_that_fails_to_import_is_not_hidden(monkeypatch):
    def import_with_an_old_coverage(name):
        raise AttributeError("module 'coverage' has no attribute 'types'")

    monkeypatch.setattr("sold2_ros.import_module", import_with_an_old_coverage)
    with pytest.raises(ImportError, match="module 'coverage' has no attribute 'types'") as raised:
        from sold2_ros import LineDetector  # noqa: F401
    assert isinstance(raised.value.__cause__, AttributeError)


def test_detection_needs_no_ros_and_no_training_code_and_keeps_the_thread_count():
    script = """
import sys, numpy, torch, sold2_ros
torch.set_num_threads(1)
sold2_ros.LineDetector()(numpy.zeros((8, 8), 'uint8'))
print(torch.get_num_threads(), {'rclpy', 'cv_bridge', 'rosbags', 'kornia', 'sold2_ros.training'} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "1 set()\n"
