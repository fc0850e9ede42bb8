import cv2
import numpy as np
import pytest
import torch

from sold2_ros.training.camera.compression import JPEG_ROUNDING, JPEG_STEPS, with_rounded_blocks
from sold2_ros.training.camera.degradation import degraded
from support.scenes import polygon_picture


def test_the_rounded_blocks_are_libjpegs():
    picture = polygon_picture(320, 240) + np.random.default_rng(0).integers(0, 12, (240, 320), np.uint8)
    _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 50])
    expected = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    greys = torch.from_numpy(picture).float()[None, None]
    found = with_rounded_blocks(greys, torch.from_numpy(JPEG_STEPS).float()[None], torch.tensor(JPEG_ROUNDING))
    assert np.abs(picture - expected.astype(int)).mean() > 2
    assert np.abs(found[0, 0].numpy() - expected).mean() < 0.4


@pytest.mark.parametrize("axis", [2, 3])
def test_no_fault_moves_an_edge(axis):
    images = torch.full((240, 1, 128, 128), 0.4)
    images.narrow(axis, 64, 64).fill_(0.6)
    seen, _ = degraded(images, np.zeros(240, bool), np.random.default_rng(0))
    torch.testing.assert_close(seen * 255, (seen * 255).round())
    profiles = seen.mean(dim=5 - axis)[:, 0, 54:74]
    profiles = (profiles - profiles[:, :1]) / (profiles[:, -1:] - profiles[:, :1])
    edges = 74 - profiles.sum(dim=1)
    assert edges.median() == pytest.approx(64, abs=0.1)
