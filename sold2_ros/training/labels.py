"""Labels a photo with no person: the lines that a teacher finds again in many views of it.

This is SOLD²'s homographic adaptation. Averaging keeps what recurs, and settles where it ends. The views are enlarged,
so the labels have finer lines than the teacher finds in the photo itself.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.geometry.homography import affine_homography, transformed
from sold2_ros.lines.detection.pipeline import segments_from_maps
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.networks.compact import JUNCTION_AREA
from sold2_ros.lines.settings import Settings
from sold2_ros.training.targets import draw_targets
from sold2_ros.training.twin_views import rotation_matrix

Teacher = Callable[[NDArray[Any]], NDArray[np.float32]]

RIDGE_WIDTH = 1.1  # Broad enough to average, and narrow enough that lines 2 px apart stay two ridges.
TEACHER_MAX_SIDE = 4096  # A view is larger than its photo, and must not be shrunk.
ZOOMS = (1.25, 1.7)
MAX_TILT = 6  # Degrees. More would fill the view's corners with pixels that cost time and show nothing.

# How the averaged maps become segments.
CONSENSUS = Settings(
    seed_threshold=0.4,
    ridge_threshold=0.3,
    refine_heatmap=False,
    line_threshold=0.35,
    anchor_radius=5,
    inlier_ratio=0.7,
    min_length=8,
)


def teacher_of(name: str, device: torch.device) -> Teacher:
    if name == "lsd":
        return lsd_segments
    detector = LineDetector(name, str(device))
    detector.settings = replace(detector.settings, max_side=TEACHER_MAX_SIDE)
    return lambda picture: detector(picture).endpoints


def label_photo(
    photo: NDArray[np.uint8], teacher: Teacher, views: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """(N, 2, 2) segments for a grey photo."""
    height, width = photo.shape
    votes = np.zeros((2, height, width), np.float32)
    for quarter_turns in range(views):
        to_view, size = _random_view(photo.shape, quarter_turns, rng)
        # Black round the photo would draw a frame.
        view = cv2.warpAffine(photo, to_view[:2], size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
        in_photo = transformed(teacher(view), np.linalg.inv(to_view))
        votes += draw_targets(in_photo, height, width, RIDGE_WIDTH)
    junction_map, heatmap = votes / views
    return segments_from_maps(junction_map / JUNCTION_AREA, heatmap, CONSENSUS).endpoints


def _random_view(
    shape: tuple[int, ...], quarter_turns: int, rng: np.random.Generator
) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """The 3x3 matrix of a turned, enlarged and perhaps mirrored view, and the size that holds the whole image."""
    height, width = shape
    angle = 90 * quarter_turns + rng.uniform(-MAX_TILT, MAX_TILT)
    mirror = np.diag([1, rng.choice([-1, 1])])
    linear = rng.uniform(*ZOOMS) * rotation_matrix(angle) @ mirror
    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]]) @ linear.T
    view_width, view_height = np.ceil(np.ptp(corners, axis=0)).astype(int).tolist()
    return affine_homography(np.column_stack([linear, -corners.min(axis=0)])), (view_width, view_height)
