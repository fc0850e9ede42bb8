"""The command line, beside the library call that it wraps."""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import cv2

from benchmarks.inputs import SIZES, Picture, at_size, in_colour
from benchmarks.matching import report, scan_pair
from benchmarks.processes import peak_mebibytes, proc_folder
from benchmarks.records import camera_records, scan_records
from benchmarks.tables import print_heading, print_row
from benchmarks.timing import mean_milliseconds
from sold2_ros import LineDetector
from sold2_ros.recordings import bags

FRAMES = (800, 400, 200, 100)  # For each of the sizes.
FILES = 400
PAIRS = {400: 600, 2000: 120}  # By the number of superpoints.
POLL_SECONDS = 0.05


class Cost(NamedTuple):
    ms: float
    peak_mebibytes: float


def time_commands(images: list[Picture]) -> None:
    print_heading("Command: each frame or pair", "ms", "The library, ms", "Share of its rate", "Peak MiB")
    detector = LineDetector()
    for (width, height), count in zip(SIZES, FRAMES, strict=True):
        _time_bag(f"{width}x{height}", detector, in_colour(at_size(images, width, height)), count)
    _time_folder(detector, at_size(images))
    for superpoints, count in PAIRS.items():
        _time_match(superpoints, count)


def _time_bag(name: str, detector: LineDetector, frames: list[Picture], count: int) -> None:
    with TemporaryDirectory() as folder:
        bag = Path(folder, "bag")
        bags.write_bag(bag, camera_records(frames, count, hertz=30))
        before = mean_milliseconds(detector, frames)
        cost = _run_detect(bag, count)
    _print_cost(f"`detect BAG`, {name}", cost, before, mean_milliseconds(detector, frames))


def _time_folder(detector: LineDetector, frames: list[Picture]) -> None:
    with TemporaryDirectory() as folder:
        for number in range(FILES):
            cv2.imwrite(f"{folder}/{number}.jpg", frames[number % len(frames)])
        before = mean_milliseconds(detector, frames)
        cost = _run_detect(Path(folder), FILES)
    _print_cost("`detect FOLDER` of JPEGs", cost, before, mean_milliseconds(detector, frames))


def _time_match(superpoints: int, count: int) -> None:
    """A short bag's time is taken from a long one's, which leaves out the start."""
    pair = scan_pair(superpoints)
    with TemporaryDirectory() as folder:
        short_bag, long_bag = Path(folder, "short"), Path(folder, "long")
        bags.write_bag(short_bag, scan_records(pair, 2, hertz=10))
        bags.write_bag(long_bag, scan_records(pair, 2 + count, hertz=10))
        before = mean_milliseconds(report, [pair])
        short = _run_match(short_bag)
        long = _run_match(long_bag)
    cost = Cost((long.ms - short.ms) / count, long.peak_mebibytes)
    _print_cost(f"`match BAG`, {superpoints:,} superpoints", cost, before, mean_milliseconds(report, [pair]))


def _run_detect(path: Path, count: int) -> Cost:
    """The time from each line of output to the next, once a quarter have come."""
    arrivals = []
    peak = 0.0
    with _start("detect", str(path), "--format", "jsonl", stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        for _ in process.stdout:
            arrivals.append(time.perf_counter())
            if len(arrivals) == 3 * count // 4:  # By the last line, the process may have gone.
                peak = peak_mebibytes(proc_folder(process.pid))
    if len(arrivals) != count:
        raise SystemExit(f"sold2 detect gave {len(arrivals)} results of {count}")
    settled = arrivals[count // 4 :]
    return Cost(1e3 * (settled[-1] - settled[0]) / (len(settled) - 1), peak)


def _run_match(path: Path) -> Cost:
    """The time from start to exit, since it prints only then."""
    peak = 0.0
    with _start("match", str(path), stdout=subprocess.DEVNULL) as process:
        start = time.perf_counter()
        while process.poll() is None:
            peak = max(peak, peak_mebibytes(proc_folder(process.pid)))
            time.sleep(POLL_SECONDS)
    if process.returncode:
        raise SystemExit("sold2 match failed")
    return Cost(1e3 * (time.perf_counter() - start), peak)


def _start(*arguments: str, stdout: int) -> "subprocess.Popen[bytes]":
    os.sync()  # Or writing the input to the disk would take a core.
    return subprocess.Popen([sys.executable, "-m", "sold2_ros.cli", *arguments], stdout=stdout)


def _print_cost(name: str, cost: Cost, library_ms_before: float, library_ms_after: float) -> None:
    """The library is timed on both sides of the command, in case the machine's speed drifts."""
    library_ms = (library_ms_before + library_ms_after) / 2
    print_row(name, f"{cost.ms:.1f}", f"{library_ms:.1f}", f"{library_ms / cost.ms:.0%}", f"{cost.peak_mebibytes:.0f}")
