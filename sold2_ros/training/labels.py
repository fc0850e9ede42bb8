"""Labels a photo with no person: the lines that a teacher finds again from many viewpoints.

This is SOLD²'s homographic adaptation, by default with OpenCV's LSD as the teacher.
Averaging keeps what recurs, and settles where it ends.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.evaluation.lsd import LSD_OFFSET, lsd_segments
from sold2_ros.geometry.homography import transformed
from sold2_ros.lines.detection.pipeline import segments_from_maps
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.networks.compact import JUNCTION_AREA
from sold2_ros.lines.settings import Settings
from sold2_ros.training.targets import draw_targets

Teacher = Callable[[NDArray[Any]], NDArray[np.float32]]

RIDGE_WIDTH = 1.1  # Broad enough to average, and narrow enough that lines 2 px apart stay two ridges.
MARGIN = 8  # Pixels.
TEACHER_MAX_SIDE = 4096  # A rotated view is larger than its photo, and must not be shrunk.
ZOOMS = (0.8, 1.35)
MAX_CORNER_SHIFT = 0.08  # As a share of the photo's size.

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
        return lambda picture: lsd_segments(picture) + np.float32(LSD_OFFSET)
    detector = LineDetector(name, str(device))
    detector.settings = replace(detector.settings, max_side=TEACHER_MAX_SIDE)
    return lambda picture: detector(picture).endpoints


def label_photo(
    photo: NDArray[np.uint8], teacher: Teacher, views: int, rng: np.random.Generator
) -> NDArray[np.float32]:
    """(N, 2, 2) segments for a grey photo."""
    # The mirrored margin moves the line that is found round each view off the photo.
    framed = cv2.copyMakeBorder(photo, MARGIN, MARGIN, MARGIN, MARGIN, cv2.BORDER_REFLECT)
    votes = np.zeros((2, *photo.shape), np.float32)
    for _ in range(views):
        homography, canvas_size = _random_view(framed.shape, rng)
        view = cv2.warpPerspective(framed, homography, canvas_size, flags=cv2.INTER_CUBIC)
        in_photo = transformed(teacher(view), np.linalg.inv(homography)) - MARGIN
        votes += draw_targets(in_photo, *photo.shape, RIDGE_WIDTH)
    junction_map, heatmap = votes / views
    return segments_from_maps(junction_map / JUNCTION_AREA, heatmap, CONSENSUS).endpoints


def _random_view(shape: tuple[int, ...], rng: np.random.Generator) -> tuple[NDArray[np.float64], tuple[int, int]]:
    """A random homography, and the size of the canvas that holds the whole image under it."""
    height, width = shape
    angle = rng.uniform(0, 360)
    zoom = rng.uniform(*ZOOMS)
    shifts = rng.uniform(-MAX_CORNER_SHIFT, MAX_CORNER_SHIFT, (4, 2)) * (width, height)

    corners = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    rotation = cv2.getRotationMatrix2D((0, 0), angle, zoom)[:, :2]
    moved = (corners + shifts) @ rotation.T
    moved -= moved.min(axis=0)
    homography = cv2.getPerspectiveTransform(corners, moved.astype(np.float32)).astype(float)
    canvas_width, canvas_height = np.ceil(moved.max(axis=0)).astype(int).tolist()
    return homography, (canvas_width, canvas_height)
