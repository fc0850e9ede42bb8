import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice

import pytest
import torch

from sold2_ros.runtime.parallel import ITEMS_AHEAD_PER_WORKER, MAX_WORKERS, parallel_map


@pytest.fixture(autouse=True)
def three_threads():
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(threads)


def test_items_are_worked_on_together_with_a_thread_each_and_come_in_order():
    together = threading.Barrier(3, timeout=60)

    def work(item):
        together.wait()
        return item, torch.get_num_threads()

    assert list(parallel_map(work, range(12))) == [(item, 1) for item in range(12)]
    with ThreadPoolExecutor(1) as later:
        assert torch.get_num_threads() == later.submit(torch.get_num_threads).result() == 3


@pytest.mark.parametrize("items", [0, 1, 2])
def test_too_few_items_get_every_thread(items):
    assert list(parallel_map(lambda _: torch.get_num_threads(), range(items))) == [3] * items


def test_a_map_inside_a_map_stays_on_its_worker():
    torch.set_num_threads(2 * MAX_WORKERS)  # Each worker then has cores that it could share out again.

    def stays(_):
        return set(parallel_map(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}

    assert all(parallel_map(stays, range(MAX_WORKERS)))


def test_it_reads_only_a_little_ahead():
    items = count()
    assert list(islice(parallel_map(str, items), 2)) == ["0", "1"]
    assert next(items) <= 2 + 3 * ITEMS_AHEAD_PER_WORKER


@pytest.mark.parametrize("readable", [0, 2, 20])
def test_what_was_read_before_a_failure_is_not_lost(readable):
    def damaged():
        yield from range(readable)
        raise OSError("cut short")

    results = parallel_map(abs, damaged())
    assert list(islice(results, readable)) == list(range(readable))
    with pytest.raises(OSError, match="cut short"):
        next(results)


def test_a_failure_of_the_work_comes_in_its_place():
    results = parallel_map(lambda item: 6 // item, [3, 2, 1, 0, 6])
    assert list(islice(results, 3)) == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_batch_as_the_first_call_leaves_later_threads_their_cores():
    script = """
import numpy, sold2_ros, torch
from concurrent.futures import ThreadPoolExecutor
torch.set_num_threads(3)
sold2_ros.LineDetector(device="cpu").batch([numpy.zeros((64, 64), "uint8")] * 6)
print(torch.get_num_threads(), ThreadPoolExecutor(1).submit(torch.get_num_threads).result())
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["3", "3"]
