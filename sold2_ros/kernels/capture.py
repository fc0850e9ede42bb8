"""Captures GPU work as a CUDA graph, which replays all of its launches in one call."""

import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

Work = Callable[[Tensor], Tensor]
Result = TypeVar("Result")

_capturing = threading.Lock()  # torch allows one capture at a time in a process.


class CapturedWork:
    """`work` on 8-bit images of one shape, from host to host through pinned memory.

    A graph holds addresses, not tensors. The caller must keep alive every other tensor that `work` reads.
    """

    @torch.inference_mode(False)  # Tensors made in inference mode could not be written to outside it.
    def __init__(self, work: Work, shape: tuple[int, ...], device: torch.device) -> None:
        self._device = device
        self._host_images = torch.zeros(shape, dtype=torch.uint8, pin_memory=True)
        self._images = self._host_images.to(device)
        self._graph, self._result = _captured(lambda: work(self._images), device)
        self._host_result = torch.empty(self._result.shape, dtype=self._result.dtype, pin_memory=True)

    def __call__(self, images: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The next call overwrites the result."""
        self._host_images.numpy()[:] = images
        self._images.copy_(self._host_images, non_blocking=True)
        self._graph.replay()
        self._host_result.copy_(self._result, non_blocking=True)
        torch.cuda.current_stream(self._device).synchronize()
        return self._host_result.numpy()


class ReplayedStep:
    """Runs and captures `step` on the first call, and replays it on later ones. Its inputs must keep their shapes."""

    def __init__(self, step: Callable[..., None], device: torch.device) -> None:
        self._step = step
        self._device = device
        self._inputs: list[Tensor] = []
        self._graph: torch.cuda.CUDAGraph | None = None

    def __call__(self, *inputs: Tensor) -> None:
        if self._graph is None:
            self._inputs = [tensor.clone() for tensor in inputs]
            self._graph, _ = _captured(lambda: self._step(*self._inputs), self._device)
        else:
            for own, given in zip(self._inputs, inputs, strict=True):
                own.copy_(given)
            self._graph.replay()


def _captured(work: Callable[[], Result], device: torch.device) -> tuple[torch.cuda.CUDAGraph, Result]:
    """Does the work once, and then records it. Returns the graph, and the result that each replay writes to."""
    graph = torch.cuda.CUDAGraph()
    with _capturing:
        # The default stream cannot be captured. `torch.cuda.graph` would stay on the new one after a failure.
        stream = torch.cuda.Stream(device)
        stream.wait_stream(torch.cuda.current_stream(device))
        with torch.cuda.stream(stream):
            work()  # Nothing may be loaded or tuned during a capture.
            stream.synchronize()
            return graph, _record(work, graph)


def _record(work: Callable[[], Result], graph: torch.cuda.CUDAGraph) -> Result:
    graph.capture_begin(capture_error_mode="thread_local")  # Other threads may go on using the GPU.
    try:
        result = work()
    except BaseException:
        with suppress(RuntimeError):  # Ending a broken capture fails too, which would hide the cause.
            graph.capture_end()
        raise
    graph.capture_end()
    return result
