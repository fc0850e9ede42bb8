import cv2
import numpy as np
import pytest
import torch

from sold2_ros.training.crops import Crops
from sold2_ros.training.labels import label_photo, teacher_of
from sold2_ros.training.loss import map_loss
from sold2_ros.training.shapes import shapes_picture
from support.scenes import assert_finds, polygon_edges, polygon_picture

CPU = torch.device("cpu")


@pytest.mark.parametrize("teacher", ["lsd", "compact"])
def test_labels_are_the_true_edges_and_not_the_border(teacher):
    assert_finds(
        label_photo(polygon_picture(), teacher_of(teacher, CPU), 12, np.random.default_rng(0)),
        polygon_edges(),
        ends=2,
        across=0.25,
    )


def test_a_blank_photo_has_no_labels():
    assert (
        len(label_photo(np.full((300, 300), 200, np.uint8), teacher_of("lsd", CPU), 4, np.random.default_rng(0))) == 0
    )


def test_the_labels_of_shapes_lie_on_visible_edges():
    contrasts = []
    for seed in range(20):
        picture, segments = shapes_picture(np.random.default_rng(seed))
        for start, end in segments:
            middle, normal = (start + end) / 2, (end - start)[::-1] * (1, -1) / np.linalg.norm(end - start)
            if ((middle > 3) & (middle < 252)).all():
                sides = [cv2.getRectSubPix(picture, (1, 1), tuple(middle + way * normal)).item() for way in (-1, 1)]
                contrasts.append(abs(sides[0] - sides[1]))
    assert len(contrasts) > 200
    assert np.mean(np.array(contrasts) > 8) > 0.98


@pytest.fixture(scope="module")
def batch():
    return Crops([(polygon_picture(), polygon_edges().astype(np.float32))], 0, 0, CPU).batch(0, 32)


def test_crops_keep_their_targets_on_their_edges(batch):
    gradient = np.hypot(*np.gradient(batch.images[:, 0].numpy(), axis=(1, 2)))

    def agreement(shift):
        return (np.roll(batch.targets[:, 1].numpy(), shift, axis=(1, 2)) * gradient).sum()

    assert all(agreement((0, 0)) > 1.05 * agreement(shift) for shift in [(0, 1), (1, 0), (0, -1), (-1, 0)])


def test_twins_that_agree_cost_less_than_twins_a_pixel_apart(batch):
    logits = batch.targets.clamp(1e-3, 0.99).logit()
    apart = logits.clone()
    apart[1::2] = apart[1::2].roll(1, dims=3)
    together, shifted = (float(map_loss(each, batch, 0.99)) for each in (logits, apart))
    assert shifted > 1.3 * together
