"""Replays whole frames as CUDA graphs: one launch from pixels to candidates, with no wait between stages."""

import logging
import threading
from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import Array
from sold2_ros.kernels.capture import Work
from sold2_ros.lines.detection.masking import clear_outside
from sold2_ros.lines.detection.pipeline import SCORE_COLUMN, best_first, run_stages, scored_candidates
from sold2_ros.lines.detection.trial import have_same_segments, trial_picture
from sold2_ros.lines.networks.inference import FloatInference, Inference
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.settings import Settings

MAX_GRAPHS = 8  # A fisheye takes up to five.
MIN_SIDE = 64
PIXELS_PER_SEED = 64  # Room for about five times the seeds of a busy photo.

Greys = NDArray[Any]  # (B, H, W), in 8 bits.
Replay = Callable[[Greys], NDArray[np.float32]]
Capture = Callable[[Work, tuple[int, ...], torch.device], Replay]
log = logging.getLogger(__name__)


class FrameKind(NamedTuple):
    """What a graph is fixed to. The pixels and the mask are its inputs."""

    shape: tuple[int, ...]
    settings: Settings
    has_mask: bool


class State(Enum):
    """Where a kind of frame stands. All but CAPTURED run step by step."""

    UNSUITED = auto()  # It cannot have a graph.
    NEW = auto()  # A capture takes the time of many frames, and this kind may never come again.
    RECURRING = auto()  # It has come before, so it is captured now.
    CAPTURED = auto()


class GraphCache:
    """Finds the segments of grey images, with a graph for each kind of frame that recurs."""

    def __init__(self, inference: Inference, capture: Capture, is_enabled: bool) -> None:
        self.is_enabled = is_enabled  # Until a capture fails.
        self._inference = inference
        self._capture = capture
        self._recent_kinds: list[FrameKind] = []  # The newest is last.
        self._graphs: dict[FrameKind, FrameGraph] = {}
        self._lock = threading.Lock()  # A graph has one set of buffers.

    def segments(self, greys: Greys, settings: Settings, mask: Tensor | None = None) -> list[Segments]:
        """Lines are found only where the (H, W) `mask` is true."""
        if not self.is_enabled:
            return step_by_step(self._inference, greys, settings, mask)
        kind = FrameKind(greys.shape, settings, has_mask=mask is not None)
        with self._lock:
            state = self.state(kind)
            if state is not State.UNSUITED:
                self._remember(kind)
            if state is State.RECURRING:
                state = self._try_to_capture(kind, mask)
            if state is State.CAPTURED:
                try:
                    return self._graphs[kind].segments(greys, mask)
                except TooManySeedsError:
                    log.debug("Running a busy frame step by step")
        return step_by_step(self._inference, greys, settings, mask)

    def state(self, kind: FrameKind) -> State:
        # Pairs have no graph, because junction NMS runs on the CPU.
        if not self.is_enabled or kind.settings.candidates != "ridge" or min(kind.shape[1:]) < MIN_SIDE:
            return State.UNSUITED
        if kind in self._graphs:
            return State.CAPTURED
        return State.RECURRING if kind in self._recent_kinds else State.NEW

    def _remember(self, kind: FrameKind) -> None:
        if kind in self._recent_kinds:
            self._recent_kinds.remove(kind)
        self._recent_kinds.append(kind)
        if len(self._recent_kinds) > MAX_GRAPHS:
            oldest = self._recent_kinds.pop(0)
            self._graphs.pop(oldest, None)

    def _try_to_capture(self, kind: FrameKind, mask: Tensor | None) -> State:
        count, height, width = kind.shape
        trial = np.stack([cv2.resize(trial_picture(), (width, height))] * count)
        assert isinstance(self._inference, FloatInference)  # As it is on every GPU.
        try:
            graph = FrameGraph(self._inference, kind, self._capture)
            expected = step_by_step(self._inference, trial, kind.settings, mask)
            if not all(map(have_same_segments, graph.segments(trial, mask), expected)):
                raise RuntimeError("a graph's segments differ from those found step by step")
        except Exception as error:  # The driver's errors, torch's and cuDNN's share no base class.
            log.warning("Running without CUDA graphs, which is slower: %s", error)
            self.is_enabled = False
            self._graphs.clear()
            return State.UNSUITED
        self._graphs[kind] = graph
        return State.CAPTURED


class TooManySeedsError(Exception):
    """A frame has more seeds than a graph's lists have room for."""


class FrameGraph:
    """The graph of one kind of frame."""

    @torch.inference_mode(False)  # Or the mask could not be written to outside inference mode.
    def __init__(self, inference: FloatInference, kind: FrameKind, capture: Capture) -> None:
        _, height, width = kind.shape
        capacity = height * width // PIXELS_PER_SEED
        # The graph reads a copy of its own, because a caller's mask may be freed at any time.
        own_mask = torch.ones(height, width, dtype=torch.bool, device=inference.device) if kind.has_mask else None

        def candidate_tables(images: Tensor) -> Tensor:
            pairs = _maps_by_image(inference.on_device(images), own_mask)
            return torch.stack([scored_candidates(*maps, kind.settings, capacity) for maps in pairs])

        self._mask = own_mask
        self._replay = capture(candidate_tables, kind.shape, inference.device)

    def segments(self, greys: Greys, mask: Tensor | None) -> list[Segments]:
        if self._mask is not None and mask is not None:
            self._mask.copy_(mask)
        tables = self._replay(greys)
        first_scores = tables[:, 0, SCORE_COLUMN]
        if np.isnan(first_scores).any():
            raise TooManySeedsError("a frame has more seeds than its graph has room for")
        return [best_first(table, greys.shape[1:]) for table in tables]


def step_by_step(inference: Inference, greys: Greys, settings: Settings, mask: Tensor | None) -> list[Segments]:
    """With no graph: the host waits to learn each list's length."""
    return [run_stages(*maps, settings) for maps in _maps_by_image(inference(greys), mask)]


def _maps_by_image(maps: tuple[Array, Array], mask: Tensor | None) -> list[tuple[Array, Array]]:
    pairs = list(zip(*maps, strict=True))
    if mask is not None:
        for junction_map, heatmap in pairs:
            clear_outside(mask, junction_map, heatmap)
    return pairs
