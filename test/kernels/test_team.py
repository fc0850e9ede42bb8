import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import pytest
import torch

from sold2_ros.kernels import Int1d, cpu_kernel
from sold2_ros.kernels.team import own_team

TIMEOUT = 60


def helpers_of_a_team(size):
    threads = SimpleQueue()
    own_team(size).hand_out(lambda number: threads.put((number, threading.current_thread())))
    return dict(threads.get(timeout=TIMEOUT) for _ in range(size - 1))


def have_ended(helpers):
    for helper in helpers.values():
        helper.join(TIMEOUT)
    return not any(helper.is_alive() for helper in helpers.values())


def test_helpers_are_kept_until_their_number_changes_or_their_thread_ends():
    with ThreadPoolExecutor(1) as launcher:
        first, again, resized = launcher.map(helpers_of_a_team, [3, 3, 2])
        assert first == again
        assert (first.keys(), resized.keys()) == ({1, 2}, {1})
        assert have_ended(first)
        assert resized[1].is_alive()
    assert have_ended(resized)


@cpu_kernel
def _allocate(index: int, sizes: Int1d) -> None:
    sizes[index] = np.sort(np.sin(np.arange(sizes[index]))).size


@pytest.fixture
def two_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(threads)


def test_a_helpers_failure_reaches_the_caller(two_threads):
    _allocate[2](torch.tensor([1, 1]))
    slow_for_the_caller, too_much_for_the_helper = 1_000_000, 2**55
    with pytest.raises(MemoryError):
        _allocate[2](torch.tensor([slow_for_the_caller, too_much_for_the_helper]))
    sizes = torch.tensor([3, 4])
    _allocate[2](sizes)
    assert sizes.tolist() == [3, 4]


EXIT_DURING_A_JOB = """
import time
import torch
from sold2_ros.kernels.team import own_team

def free_tensors(_):
    end = time.monotonic() + 1
    while time.monotonic() < end:
        torch.zeros(100_000).numpy()

own_team(2).hand_out(free_tensors)
time.sleep(0.1)
"""


def test_a_program_exits_cleanly_while_a_helper_frees_tensors():
    process = subprocess.run([sys.executable, "-c", EXIT_DURING_A_JOB], capture_output=True, text=True, timeout=60)
    assert (process.returncode, process.stderr) == (0, "")
