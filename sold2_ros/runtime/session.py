"""Runs an ONNX graph on the calling thread."""

from functools import partial
from typing import Any

import onnxruntime
from numpy.typing import NDArray

from sold2_ros.runtime.forks import cache_per_process


class Session:
    """A graph with one input and one output. Several threads may run it at once."""

    def __init__(self, graph: bytes) -> None:
        # A fork may copy a session while another thread holds the lock on its memory.
        self._in_this_process = cache_per_process(partial(_start, graph))

    def run(self, values: NDArray[Any]) -> NDArray[Any]:
        (output,) = self._in_this_process().run(None, {"input": values})
        return output


def _start(graph: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A pool of its own would compete with the kernels' threads for the cores.
    options.enable_mem_pattern = False  # It would keep a plan for every image size that it has seen.
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
