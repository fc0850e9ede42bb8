import cv2
import numpy as np
import pytest
import torch

from sold2_ros.training.crops import Crops
from sold2_ros.training.labels import label_photo, teacher_of
from sold2_ros.training.loss import BLANK_PENALTY, FULL_NOISE, NOISE_BONUS, map_loss
from sold2_ros.training.shapes import shapes_picture
from support.scenes import assert_finds, polygon_edges, polygon_picture

CPU = torch.device("cpu")


@pytest.mark.parametrize("teacher", ["lsd", "compact"])
def test_labels_are_the_true_edges_and_not_the_border(teacher):
    labels = label_photo(polygon_picture(), teacher_of(teacher, CPU), views=12, rng=np.random.default_rng(0))
    assert_finds(labels, polygon_edges(), ends=2, across=0.25)


def test_a_blank_photo_has_no_labels():
    blank = np.full((300, 300), 200, np.uint8)
    labels = label_photo(blank, teacher_of("lsd", CPU), views=4, rng=np.random.default_rng(0))
    assert len(labels) == 0


def grey_at(picture, point):
    return cv2.getRectSubPix(picture, (1, 1), tuple(point)).item()


def test_the_labels_of_shapes_lie_on_visible_edges():
    contrasts = []
    for seed in range(30):
        picture, segments = shapes_picture(np.random.default_rng(seed))
        for start, end in segments:
            middle = (start + end) / 2
            dx, dy = (end - start) / np.linalg.norm(end - start)
            normal = np.array([dy, -dx], float)
            is_inside = ((middle > 3) & (middle < 252)).all()
            if is_inside:
                contrasts.append(abs(grey_at(picture, middle + normal) - grey_at(picture, middle - normal)))
    assert len(contrasts) > 200
    assert np.mean(np.array(contrasts) > 8) > 0.98


@pytest.fixture(scope="module")
def batch():
    photos = [(polygon_picture(), polygon_edges().astype(np.float32))]
    return Crops(photos, shapes=0, seed=0, device=CPU).batch(step=0, pairs=32)


@pytest.mark.parametrize("shift", [(0, 1), (1, 0), (0, -1), (-1, 0)])
def test_crops_keep_their_targets_on_their_edges(batch, shift):
    gradient = np.hypot(*np.gradient(batch.images[:, 0].numpy(), axis=(1, 2)))
    heatmaps = batch.targets[:, 1].numpy()
    shifted = np.roll(heatmaps, shift, axis=(1, 2))
    assert (heatmaps * gradient).sum() > 1.05 * (shifted * gradient).sum()


def test_twins_that_agree_cost_less_than_twins_a_pixel_apart(batch):
    together = batch.targets.clamp(1e-3, 0.99).logit()
    apart = together.clone()
    apart[1::2] = apart[1::2].roll(1, dims=3)
    assert map_loss(apart, batch, consistency=0.99) > 1.3 * map_loss(together, batch, consistency=0.99)


def test_the_loss_asks_more_of_the_heatmap_in_noisy_crops_only(batch):
    exact = batch.targets.clamp(1e-3, 0.99).logit()
    raised = exact.clone()
    raised[:, 1] += NOISE_BONUS
    clean = batch._replace(noise=torch.zeros_like(batch.noise))
    noisy = batch._replace(noise=torch.full_like(batch.noise, FULL_NOISE))
    assert map_loss(exact, clean, consistency=0.0) < map_loss(raised, clean, consistency=0.0)
    assert map_loss(raised, noisy, consistency=0.0) < map_loss(exact, noisy, consistency=0.0)


def test_a_faint_false_line_costs_more_in_a_picture_that_has_no_lines(batch):
    photos = [(np.full((200, 200), 128, np.uint8), np.empty((0, 2, 2), np.float32))]
    blank = Crops(photos, shapes=0, seed=0, device=CPU).batch(step=0, pairs=8)
    assert blank.is_blank.all()
    assert not batch.is_blank.any()
    faint = torch.full_like(blank.targets, -3)
    stronger = faint.clone()
    stronger[:, 1] += BLANK_PENALTY
    unmarked = blank._replace(is_blank=~blank.is_blank, noise=torch.zeros_like(blank.noise))
    assert map_loss(faint, blank, consistency=0.0) > map_loss(faint, unmarked, consistency=0.0)
    torch.testing.assert_close(map_loss(faint, blank, consistency=0.0), map_loss(stronger, unmarked, consistency=0.0))
