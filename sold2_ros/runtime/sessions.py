"""Runs an ONNX graph on as many cores as torch has on the calling thread."""

import os
from typing import Any

import onnxruntime
import torch
from numpy.typing import NDArray


class Sessions:
    """A graph with one input and one output. A session's threads are fixed, so each count of them has its own."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._by_process_and_threads: dict[tuple[int, int], onnxruntime.InferenceSession] = {}

    def run(self, values: NDArray[Any]) -> NDArray[Any]:
        threads = torch.get_num_threads()
        key = os.getpid(), threads  # A fork leaves the threads behind.
        if key not in self._by_process_and_threads:
            self._by_process_and_threads[key] = _session(self._graph, threads)
        (output,) = self._by_process_and_threads[key].run(None, {"input": values})
        return output


def _session(graph: bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would keep a plan for every image size that it has seen.
    # The threads wait awake from one layer to the next, but leave the cores to others between runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
