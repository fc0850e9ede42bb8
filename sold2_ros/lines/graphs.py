"""Replays whole frames as CUDA graphs: one launch from pixels to candidates, with no wait between stages."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.lines.networks.inference import Inference
from sold2_ros.lines.pipeline import best_first, run_stages, scored_candidates
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.settings import Settings
from sold2_ros.lines.trial import PIXEL_TOLERANCE, trial_picture

KEPT = 8  # A fisheye takes five.
MIN_SIDE = 64
PIXELS_A_SEED = 64  # Room for about five times the seeds of a busy photo.

Mask = Tensor | None
Work = Callable[[Tensor], Tensor]
Replay = Callable[[NDArray[Any]], NDArray[np.float32]]
log = logging.getLogger(__name__)


def captured(work: Work, shape: tuple[int, ...], device: torch.device) -> Replay:
    """`work` on 8-bit images of one shape, from host to host through pinned memory."""
    staging = torch.zeros(shape, dtype=torch.uint8, pin_memory=True)
    images, graph, stream = staging.to(device), torch.cuda.CUDAGraph(), torch.cuda.Stream(device)
    stream.wait_stream(torch.cuda.current_stream(device))
    with torch.cuda.stream(stream):
        work(images)  # Nothing may be compiled or tuned during a capture.
    with torch.cuda.device(device), torch.cuda.graph(graph, stream=stream, capture_error_mode="thread_local"):
        tables = work(images)
    result = torch.empty(tables.shape, pin_memory=True)

    def replay(greys: NDArray[Any]) -> NDArray[np.float32]:
        staging.numpy()[:] = greys
        with torch.cuda.stream(stream):
            images.copy_(staging, non_blocking=True)
            graph.replay()
            result.copy_(tables, non_blocking=True)
        stream.synchronize()
        return result.numpy()

    return replay


class Frames:
    """From (B, H, W) grey images to their segments. With `capture`, a size and settings that recur get a graph."""

    def __init__(self, inference: Inference, capture: Callable[[Work, tuple[int, ...]], Replay] | None) -> None:
        self._inference, self._capture, self._lock = inference, capture, threading.Lock()
        self._replays: OrderedDict[Hashable, Replay | None] = OrderedDict()

    def __call__(self, greys: NDArray[Any], settings: Settings, seen: Mask = None) -> list[Segments]:
        """Lines are found only where `seen`, if that is given."""
        # Pairs have no graph, because junction NMS runs on the CPU.
        if not self._capture or settings.candidates != "ridge" or min(greys.shape[1:]) < MIN_SIDE:
            return self._step_by_step(greys, settings, seen)
        with self._lock:
            key = greys.shape, settings, id(seen)
            if key in self._replays and not self._replays[key]:
                self._replays[key] = self._proven_replay(greys.shape, settings, seen)
            replay = self._replays.setdefault(key)
            self._replays.move_to_end(key)
            if len(self._replays) > KEPT:
                self._replays.popitem(last=False)
            return (replay and _replayed(replay, greys)) or self._step_by_step(greys, settings, seen)

    def _step_by_step(self, greys: NDArray[Any], settings: Settings, seen: Mask) -> list[Segments]:
        return [run_stages(*maps, settings) for maps in _by_image(self._inference(greys), seen)]

    def _tables(self, settings: Settings, seen: Mask, images: Tensor) -> Tensor:
        capacity = images[0].numel() // PIXELS_A_SEED
        maps = _by_image(self._inference.on_device(images), seen)
        return torch.stack([scored_candidates(*each, settings, capacity) for each in maps])

    def _proven_replay(self, shape: tuple[int, ...], settings: Settings, seen: Mask) -> Replay | None:
        trial = np.stack([cv2.resize(trial_picture(), (shape[2], shape[1]))] * shape[0])
        try:
            assert self._capture
            replay = self._capture(partial(self._tables, settings, seen), shape)
            for found, wanted in zip(_replayed(replay, trial), self._step_by_step(trial, settings, seen), strict=True):
                if len(found) != len(wanted) or not np.allclose(found.table(), wanted.table(), 0, PIXEL_TOLERANCE):
                    raise RuntimeError("its segments differ from those found step by step")
        except Exception as error:  # Drivers, NVVM and cuDNN share no base class.
            log.warning("Running without CUDA graphs, which is slower: %s", error)
            self._capture = None
            return None
        return replay


def _by_image(maps: tuple[Tensor, Tensor], seen: Mask) -> Iterator[tuple[Tensor, Tensor]]:
    junction_maps, heatmaps = maps if seen is None else (each * seen for each in maps)
    return zip(junction_maps, heatmaps, strict=True)


def _replayed(replay: Replay, greys: NDArray[Any]) -> list[Segments]:
    """Nothing, if a frame had more seeds than the graph has room for."""
    tables = replay(greys)
    return [] if np.isnan(tables[:, 0, 4]).any() else [best_first(table, greys.shape[1:]) for table in tables]
