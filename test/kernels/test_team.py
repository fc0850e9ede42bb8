import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import numpy as np
import pytest
import torch

from sold2_ros.kernels import Int1d, cpu_kernel
from sold2_ros.kernels.team import own_team, share_out

TIMEOUT = 60


def helpers_of_a_team(size):
    torch.get_num_threads()  # A thread's first call into torch would undo the setting.
    threads = SimpleQueue()
    torch.set_num_threads(size)
    own_team().hand_out(lambda number: threads.put((number, threading.current_thread())))
    return dict(threads.get(timeout=TIMEOUT) for _ in range(size - 1))


def have_ended(helpers):
    for helper in helpers.values():
        helper.join(TIMEOUT)
    return not any(helper.is_alive() for helper in helpers.values())


def test_helpers_are_kept_until_their_number_changes_or_their_thread_ends(use_threads):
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


def test_a_helpers_failure_reaches_the_caller(use_threads):
    use_threads(2)
    _allocate[2](torch.tensor([1, 1]))
    slow_for_the_caller, too_much_for_the_helper = 1_000_000, 2**55
    with pytest.raises(MemoryError):
        _allocate[2](torch.tensor([slow_for_the_caller, too_much_for_the_helper]))
    sizes = torch.tensor([3, 4])
    _allocate[2](sizes)
    assert sizes.tolist() == [3, 4]


def test_shared_out_items_run_at_once_and_their_results_keep_their_order(use_threads):
    use_threads(3)
    all_three = threading.Barrier(3, timeout=TIMEOUT)

    def squared_together(number):
        all_three.wait()
        return number * number

    assert share_out(squared_together, range(6)) == [0, 1, 4, 9, 16, 25]
    assert share_out(squared_together, []) == []


@pytest.mark.parametrize("fails_on_caller", [True, False])
def test_a_shared_out_items_failure_reaches_the_caller(use_threads, fails_on_caller):
    use_threads(2)
    caller, both = threading.current_thread(), threading.Barrier(2, timeout=TIMEOUT)

    def fail_on_one_thread(_):
        both.wait()
        if (threading.current_thread() is caller) == fails_on_caller:
            raise MemoryError

    with pytest.raises(MemoryError):
        share_out(fail_on_one_thread, "ab")
    assert share_out(str.upper, "ab") == ["A", "B"]


EXIT_DURING_A_JOB = """
import time
import torch
from sold2_ros.kernels.team import own_team

def free_tensors(_):
    end = time.monotonic() + 1
    while time.monotonic() < end:
        torch.zeros(100_000).numpy()

torch.set_num_threads(2)
own_team().hand_out(free_tensors)
time.sleep(0.1)
"""


def test_a_program_exits_cleanly_while_a_helper_frees_tensors():
    process = subprocess.run([sys.executable, "-c", EXIT_DURING_A_JOB], capture_output=True, text=True, timeout=60)
    assert (process.returncode, process.stderr) == (0, "")
