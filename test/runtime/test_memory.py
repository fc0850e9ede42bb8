import platform
import subprocess
import sys

import pytest

TUNING = """
from sold2_ros.runtime.process import tune_process
tune_process()
"""
ONE_CORE = """
import torch
torch.set_num_threads(1)
"""
SCRIPT = """
import resource, sys, numpy, sold2_ros
from concurrent.futures import ThreadPoolExecutor

def new_pages(_):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    detector(frame)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

detector = sold2_ros.LineDetector(device="cpu", settings=sold2_ros.Settings(max_side=1920))
frame = numpy.zeros(list(map(int, sys.argv[1:])), "uint8")
on_main_thread = list(map(new_pages, range(15)))
on_worker = list(ThreadPoolExecutor(1).map(new_pages, range(15)))
print(int(numpy.median(on_main_thread)), int(numpy.median(on_worker)))
"""

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="these are glibc's ways with memory")


def most_new_pages(script, height, width):
    """In a typical frame, on the main thread or on a worker."""
    output = subprocess.check_output([sys.executable, "-c", script, str(height), str(width)])
    return max(map(int, output.split()))


def test_in_our_executables_large_frames_take_no_new_memory():
    assert most_new_pages(TUNING + SCRIPT, 1080, 1920) < 500  # One map alone is 2,000 pages.


def test_in_any_program_a_cameras_frames_take_no_new_memory():
    """On one core, where the heap has the same layout at every frame."""
    assert most_new_pages(ONE_CORE + SCRIPT, 480, 640) < 150  # One map alone is 300 pages.
