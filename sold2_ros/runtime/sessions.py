"""Runs an ONNX graph on as many cores as torch has on the calling thread."""

import ctypes
import os
from typing import Any

import onnxruntime
import torch
from numpy.typing import NDArray


class Sessions:
    """A graph with one input and one output. A session's threads are fixed, so each count of them has its own."""

    def __init__(self, graph: bytes) -> None:
        self._graph = graph
        self._by_process_and_threads: dict[tuple[int, int], _Session] = {}

    def run(self, values: NDArray[Any]) -> NDArray[Any]:
        threads = torch.get_num_threads()
        key = os.getpid(), threads  # A fork leaves the threads behind.
        if key not in self._by_process_and_threads:
            self._by_process_and_threads[key] = _Session(self._graph, threads)
        return self._by_process_and_threads[key].run(values)


class _Session:
    # Held here, because the modules' names may be gone when `__del__` runs at exit.
    _current_process = staticmethod(os.getpid)
    _keep_for_ever = ctypes.pythonapi.Py_IncRef
    _as_argument = ctypes.py_object

    def __init__(self, graph: bytes, threads: int) -> None:
        self._process = os.getpid()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It would keep a plan for every image size that it has seen.
        # The threads wait awake from one layer to the next, but leave the cores to others between runs.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def run(self, values: NDArray[Any]) -> NDArray[Any]:
        (output,) = self._session.run(None, {"input": values})
        return output

    def __del__(self) -> None:
        """A forked process must never free its parent's session, which would wait for threads that are not there."""
        if self._current_process() != self._process:
            self._keep_for_ever(self._as_argument(self._session))
