"""Describes segments, and matches those of two images."""

import os
import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.geometry.endpoints import as_endpoints
from sold2_ros.lines.description.describer import DescribedSegments, Describer
from sold2_ros.lines.description.network import DescriptorNet, load_descriptor
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.matching.guided import Limits
from sold2_ros.lines.matching.pipeline import Effort, match_segments
from sold2_ros.lines.segments import Segments
from sold2_ros.runtime.forks import fork_safe

# The cost of moving only breaks ties, so that two copies of a chessboard match square for square.
ANY_VIEWS = Effort(
    max_seeds=800, passes=2, cost_per_pixel=1e-5, limits=Limits(max_miss=10.0, min_score=0.15), tries_homography=True
)


@dataclass(frozen=True, eq=False)
class Matches:
    """Pairs of segments, best first. No segment is in two.

    `indices` is (K, 2): a row of the first image's segments, and one of the second's.
    `scores` is (K,), from 0 to 1: how alike the two look, less how far they are from where their neighbours put them.
    """

    indices: NDArray[np.int64]
    scores: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.scores)


class LineMatcher:
    """Finds the same lines in two images, at any rotation.

    It describes segments on the device of its `detector`. `descriptor` is the path of a weights file, if the bundled
    one is not wanted. A matcher can be copied and pickled, and on a CPU it works in a forked process.
    """

    @fork_safe
    def __init__(self, detector: LineDetector | None = None, descriptor: str | os.PathLike[str] | None = None) -> None:
        self._set_up(LineDetector() if detector is None else detector, load_descriptor(descriptor))

    def _set_up(self, detector: LineDetector, network: DescriptorNet) -> None:
        self.detector = detector
        self._network = network
        self._describer = Describer.proven_on(detector.device, network)

    def __getstate__(self) -> tuple[LineDetector, bytes]:
        """The weights go as bytes. As tensors, multiprocessing would move them into shared memory."""
        return self.detector, pickle.dumps(self._network)

    @fork_safe
    def __setstate__(self, state: tuple[LineDetector, bytes]) -> None:
        detector, network = state
        self._set_up(detector, pickle.loads(network))

    def describe(
        self,
        image: NDArray[Any],
        segments: Segments | ArrayLike | None = None,
        camera: Camera | None = None,
        mask: ArrayLike | None = None,
    ) -> DescribedSegments:
        """The image's segments with their descriptors. Given segments keep their rows and their ends."""
        if segments is None:
            segments = self.detector(image, camera, mask)
        elif mask is not None:
            raise ValueError("a mask is for detecting: given segments are all described, each in its own row")
        return self._describer(image, _as_segments(segments), camera, self.detector.settings.max_side)

    def match(self, first: DescribedSegments, second: DescribedSegments) -> Matches:
        """There are no matches if the two images share nothing."""
        for segments in (first, second):
            if not isinstance(segments, DescribedSegments):
                raise TypeError(f"match takes what describe returns, not {type(segments).__name__}")
        outcome = match_segments(first, second, ANY_VIEWS)
        if outcome is None:
            return Matches(np.empty((0, 2), np.int64), np.empty(0, np.float32))
        best_first = np.argsort(-outcome.scores, kind="stable")
        return Matches(outcome.pairs[best_first], outcome.scores[best_first].clip(0, 1).astype(np.float32))


def _as_segments(given: Segments | ArrayLike) -> Segments:
    """Plain ends get a score of 1."""
    with np.errstate(over="ignore"):
        endpoints = as_endpoints(given).astype(np.float32)
    if not np.isfinite(endpoints).all():
        row = np.argwhere(~np.isfinite(endpoints))[0, 0]
        raise ValueError(f"segment {row} has an end that is NaN or infinite")
    return Segments(endpoints, given.scores if isinstance(given, Segments) else np.ones(len(endpoints), np.float32))
