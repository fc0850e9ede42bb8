"""Draws what several detectors find in one photo."""

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.evaluation.changes import compressed, dimmed
from sold2_ros.evaluation.scores import Detect, long_ones
from sold2_ros.lines.images.overlay import draw_overlay
from sold2_ros.lines.segments import Segments

DRAWN_SCORE = 0.7  # LSD gives no scores, so all segments are drawn in one colour.
TITLE_HEIGHT = 28
BORDER = 2
TITLE_ORIGIN = (6, 20)
FONT_SCALE = 0.6
WHITE = (255, 255, 255)


def comparison_picture(photo: NDArray[Any], detectors: Mapping[str, Detect]) -> NDArray[Any]:
    """A column for each detector: its long segments in the photo, and below that in a dim JPEG copy."""
    rows = []
    for picture in (photo, compressed(dimmed(photo, np.random.default_rng(0)))):
        panels = [_panel(picture, name, detect) for name, detect in detectors.items()]
        rows.append(np.hstack(panels))
    return np.vstack(rows)


def _panel(picture: NDArray[Any], name: str, detect: Detect) -> NDArray[Any]:
    lines = long_ones(detect(picture)).astype(np.float32)
    scores = np.full(len(lines), DRAWN_SCORE, np.float32)
    overlay = draw_overlay(picture, Segments(lines, scores))
    panel = cv2.copyMakeBorder(overlay, TITLE_HEIGHT, BORDER, BORDER, BORDER, cv2.BORDER_CONSTANT)
    title = f"{name}: {len(lines)}"
    return cv2.putText(panel, title, TITLE_ORIGIN, cv2.FONT_HERSHEY_SIMPLEX, FONT_SCALE, WHITE, lineType=cv2.LINE_AA)
