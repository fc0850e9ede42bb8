import platform
import subprocess
import sys

import pytest

SCRIPT = """
from sold2_ros.runtime.process import tune_process
tune_process()
import resource, numpy, sold2_ros
from concurrent.futures import ThreadPoolExecutor

def new_pages(_):
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    detector(frame)
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

detector = sold2_ros.LineDetector(device="cpu", settings=sold2_ros.Settings(max_side=1920))
frame = numpy.zeros((1080, 1920), "uint8")
on_main_thread = list(map(new_pages, range(15)))
on_worker = list(ThreadPoolExecutor(1).map(new_pages, range(15)))
print(int(numpy.median(on_main_thread)), int(numpy.median(on_worker)))
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc is told to keep memory")
def test_in_our_executables_large_frames_take_no_new_memory_on_the_main_thread_or_a_worker():
    on_main, on_worker = map(int, subprocess.check_output([sys.executable, "-c", SCRIPT]).split())
    assert max(on_main, on_worker) < 500  # One map alone is 2,000 pages.
