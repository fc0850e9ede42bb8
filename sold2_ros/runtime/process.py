"""What our own executables tune in their process. The library calls none of it."""

import ctypes
import os
import platform

MEBIBYTE = 2**20
# About 50 microseconds. More gains 1%, but makes torch's work take 50% longer beside a busy program.
OPENMP_SPIN_COUNT = 3000

# The options of mallopt, from glibc's malloc.h.
M_TRIM_THRESHOLD = -1
M_TOP_PAD = -2
M_MMAP_THRESHOLD = -3


def tune_process() -> None:
    """Call it before torch and ONNX Runtime are imported, because they read their variables as they load."""
    _spin_briefly()
    _keep_freed_memory()
    # From 1.29 on, ONNX Runtime reports to Microsoft. setup.py asks for an older one, but colcon does not enforce that.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")


def _spin_briefly() -> None:
    """Have OpenMP's threads wait awake from one step to the next, but not for a core that another program holds."""
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", str(OPENMP_SPIN_COUNT))


def _keep_freed_memory() -> None:
    """Stop glibc from handing a frame's buffers back to the system, only to fault them in again for the next."""
    c_library, _ = platform.libc_ver()
    if c_library != "glibc":
        return
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(M_MMAP_THRESHOLD, 32 * MEBIBYTE)  # glibc's maximum, and just over the size of one map of a 4K frame.
    mallopt(M_TRIM_THRESHOLD, 512 * MEBIBYTE)
    mallopt(M_TOP_PAD, 64 * MEBIBYTE)  # The size of a thread's heap, which only this option keeps from being freed.
