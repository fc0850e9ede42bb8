"""Scores detectors on photos: repeatability with no labels, and accuracy where there are some."""

import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sold2_ros.evaluation.changes import compressed, dimmed, random_homography, warped
from sold2_ros.evaluation.label_files import label_file, read_labels
from sold2_ros.evaluation.scores import (
    Detect,
    Lines,
    Ratio,
    end_gaps,
    found_again,
    found_whole,
    length_along,
    lengths,
    long_ones,
    side_gaps,
)
from sold2_ros.geometry.homography import transformed
from sold2_ros.lines.images.working_image import rescaled, working_image
from sold2_ros.recordings.pictures import Source

BORDER = 4  # Pixels. A segment counts only if both views hold it whole.

Figures = dict[str, float | None]  # None where there was nothing to measure.
log = logging.getLogger(__name__)


class Results(NamedTuple):
    figures: dict[str, Figures]  # By detector.
    middle_photo: NDArray[Any]  # An example to draw.


def evaluate_photos(sources: Sequence[Source], detectors: Mapping[str, Detect], max_side: int) -> Results:
    """Scores every detector on the same pixels: each readable photo, in grey, shrunk to `max_side`."""
    all_labels = [_labels_of(source) for source in sources]  # A bad file is refused before the first photo is scored.
    evaluations = {name: Evaluation(detect) for name, detect in detectors.items()}
    middle_photo = None
    for number, source in enumerate(tqdm(sources, unit="photo", disable=None)):
        try:
            image = source.read()
        except (OSError, ValueError) as error:
            log.warning("Skipped: %s", error)
            continue
        photo = working_image(image, max_side)
        labels = all_labels[number]
        if labels is not None:
            labels = rescaled(labels, image.shape, photo.shape)
        for evaluation in evaluations.values():
            evaluation.add(number, photo, labels)
        if middle_photo is None or number <= len(sources) // 2:
            middle_photo = photo
    if middle_photo is None:
        raise ValueError("no photo is readable")
    figures = {name: evaluation.figures() for name, evaluation in evaluations.items()}
    return Results(figures, middle_photo)


def _labels_of(source: Source) -> Lines | None:
    if source.file is None or not label_file(source.file).exists():
        return None
    return read_labels(label_file(source.file))


class Evaluation:
    """One detector's scores, summed over photos."""

    def __init__(self, detect: Detect) -> None:
        self._detect = detect
        self._sums: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
        self._seconds: list[float] = []

    def add(self, seed: int, photo: NDArray[Any], labels: Lines | None) -> None:
        """`seed` chooses how the photo is dimmed and warped. Give every detector the same one."""
        rng = np.random.default_rng(seed)
        height, width = photo.shape
        dim_photo = dimmed(photo, rng)
        homography = random_homography(width, height, rng)

        found = self._timed_detection(photo)
        found_in_warped = self._timed_detection(warped(photo, homography))

        self._count("segments", Ratio(len(long_ones(found)), 1))
        warped_back = transformed(found_in_warped, np.linalg.inv(homography))
        self._score_viewpoint(
            _inside_both_views(found, homography, width, height),
            _inside_both_views(warped_back, homography, width, height),
        )
        for name, changed_photo in (("rep_dark", dim_photo), ("rep_jpeg", compressed(dim_photo))):
            found_in_changed = self._timed_detection(changed_photo)
            repeatability, _ = found_again(found, found_in_changed, side_gaps(found, found_in_changed))
            self._count(name, repeatability)
        if labels is not None:
            self._count("precision", length_along(long_ones(found), labels))
            self._count("recall", length_along(long_ones(labels), long_ones(found)))
            self._count("whole", found_whole(labels, long_ones(found)))

    def figures(self) -> Figures:
        figures = {name: float(part / whole) if whole else None for name, (part, whole) in self._sums.items()}
        if "recall" in figures:
            figures["F"] = _f_score(figures["precision"], figures["recall"])
        figures["ms"] = 1e3 * float(np.median(self._seconds))
        return figures

    def _score_viewpoint(self, lines: Lines, others: Lines) -> None:
        """By SOLD²'s two distances: structural, between the ends, and orthogonal, across the line."""
        repeatability, error = found_again(lines, others, end_gaps(lines, others))
        self._count("rep_s", repeatability)
        self._count("loc_s", error)
        self._count("paired", Ratio(error.whole, 1))
        repeatability, error = found_again(lines, others, side_gaps(lines, others))
        self._count("rep_o", repeatability)
        self._count("loc_o", error)

    def _count(self, name: str, ratio: Ratio) -> None:
        self._sums[name] += ratio

    def _timed_detection(self, picture: NDArray[Any]) -> Lines:
        start = time.perf_counter()
        lines = self._detect(picture)
        self._seconds.append(time.perf_counter() - start)
        has_direction = lengths(lines) > 1
        return lines[has_direction].astype(float)


def _f_score(precision: float | None, recall: float | None) -> float:
    if not precision or not recall:
        return 0.0
    return 2 * precision * recall / (precision + recall)


def _inside_both_views(lines: Lines, homography: NDArray[np.float64], width: int, height: int) -> Lines:
    ends = np.hstack([lines, transformed(lines, homography)])
    far_corner = (width - 1 - BORDER, height - 1 - BORDER)
    is_inside = (ends >= BORDER) & (ends <= far_corner)
    return lines[is_inside.all(axis=(1, 2))]
