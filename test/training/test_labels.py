import cv2
import numpy as np

from sold2_ros.training.crops import Batches
from sold2_ros.training.labels import label_photo
from sold2_ros.training.shapes import shapes_picture
from support.scenes import assert_finds, polygon_edges, polygon_picture


def test_labels_are_the_true_edges_and_not_the_border():
    assert_finds(label_photo(polygon_picture(), 12, np.random.default_rng(0)), polygon_edges(), ends=2, across=0.25)


def test_a_blank_photo_has_no_labels():
    assert len(label_photo(np.full((300, 300), 200, np.uint8), 4, np.random.default_rng(0))) == 0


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


def test_crops_keep_their_targets_on_their_edges():
    images, targets = Batches([(polygon_picture(), polygon_edges().astype(np.float32))], 64, seed=0)[0]
    gradient = np.hypot(*np.gradient(images[:, 0], axis=(1, 2)))

    def agreement(shift):
        return (np.roll(targets[:, 1], shift, axis=(1, 2)) * gradient).sum()

    assert all(agreement((0, 0)) > 1.05 * agreement(shift) for shift in [(0, 1), (1, 0), (0, -1), (-1, 0)])
