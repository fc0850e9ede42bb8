"""The library leaves the program that imports it as it was, and works in that program's workers."""

import copy
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
import torch

from sold2_ros import Camera, LineDetector, Settings
from support.scenes import polygon_picture

BARREL = Camera(500, 500, 320, 240, (-0.25, 0.08))

UNCHANGED = """
import ctypes, os, random
import cv2, numpy, torch

class MallocInfo(ctypes.Structure):
    _fields_ = [(name, ctypes.c_int) for name in "arena ordblks smblks hblks hblkhd a b c d e".split()]

def maps_large_blocks_apart():
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = MallocInfo
    before = mallinfo().hblks
    block = numpy.empty(31 * 2**20, "uint8")  # A tuned allocator would take it from its heap.
    state.kept.append(block)  # Freeing it would itself raise glibc's threshold.
    return mallinfo().hblks > before

def state():
    generators = random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
    threads = torch.get_num_threads(), cv2.getNumThreads()
    return dict(os.environ), generators, threads, torch.is_grad_enabled(), maps_large_blocks_apart()

state.kept = []
before = state()
import sold2_ros
detector = sold2_ros.LineDetector(device="cpu")
detector.warm_up()
detector.batch([numpy.zeros((64, 64), "uint8")] * 4)
print([now == then for now, then in zip(state(), before)])
"""

IN_WORKERS = """
import multiprocessing, os, sys, numpy, torch
from sold2_ros import Camera, LineDetector
from support.scenes import polygon_picture

def count(_):
    fresh = LineDetector(device="cpu")
    return len(detector(picture)), len(fresh(picture, Camera(5000, 5000, 320, 240, (-2,)))), len(fresh.batch(pair)[1])

class Counts(torch.utils.data.Dataset):
    __len__ = lambda self: 1
    __getitem__ = lambda self, index: count(index)

torch.set_num_threads(2)
torch.ones(2000, 2000).sum()  # Starts OpenMP's threads, which a fork leaves behind.
picture = polygon_picture()
pair = [picture, picture]
detector = LineDetector(device="cpu")
print(*count(0))
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.apply(count, [0]))
    print(*map(len, pool.map(detector, 3 * [picture])))
print(*next(iter(torch.utils.data.DataLoader(Counts(), None, num_workers=1, multiprocessing_context="fork"))))
sys.stdout.flush()
if os.fork() == 0:
    print(*count(0))
else:
    assert os.wait()[1] == 0
"""


def output_of(script):
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GOMP", "ORT_"))}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True, timeout=300)


def test_no_variable_generator_thread_count_or_allocator_changes():
    assert output_of(UNCHANGED) == f"{[True] * 5}\n"


def test_forked_workers_use_the_parents_detector_and_their_own():
    assert output_of(IN_WORKERS) == "11 11 11\n" * 5


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_keeps_the_settings_and_finds_the_same_lines(duplicate):
    detector = LineDetector(settings=Settings(min_length=100))
    expected = detector(polygon_picture()).table()
    np.testing.assert_array_equal(duplicate(detector)(polygon_picture()).table(), expected)


def test_a_default_of_float64_changes_nothing(detector):
    expected = detector(polygon_picture(), BARREL).table()
    torch.set_default_dtype(torch.float64)
    try:
        in_float64 = LineDetector()
        in_float64.warm_up()
        found = in_float64(polygon_picture(), BARREL).table()
    finally:
        torch.set_default_dtype(torch.float32)
    np.testing.assert_array_equal(found, expected)
