"""Where a frame's time goes on the CPU, and how far each step is from what the hardware could do."""

import math
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.inputs import SIZES, UNSHRUNK, Picture, at_size
from benchmarks.tables import print_heading, print_row
from benchmarks.timing import milliseconds
from sold2_ros import LineDetector, Settings
from sold2_ros.evaluation.scores import lengths
from sold2_ros.lines.detection import pipeline
from sold2_ros.lines.detection.ridges import SCANLINE_SPACINGS
from sold2_ros.lines.networks.inference import Int8Inference
from sold2_ros.lines.networks.weights import load_network

STAGES = ("refine_heatmap", "trace_ridges", "not_covered", "anchor_on_junctions", "verify", "refine_endpoints")
LAPS = 10
FEW = 3  # The frames that are timed at full size, for one lap.
CACHE_LINE = 64  # Bytes.
FLOAT_BYTES = 4
SCALAR_OPERATIONS_A_CYCLE = 4
INT8_SPEEDUP = 2  # Over float32, with AVX2.
WIDTH, HEIGHT = 640, 480  # For the floors.

# Prints the growth of peak memory and the page faults for each frame, in a process that has done nothing else.
MEMORY_SCRIPT = """
import resource, sys, numpy, sold2_ros
from benchmarks.processes import peak_mebibytes
width, height, max_side = map(int, sys.argv[1:])
frame = numpy.frombuffer(sys.stdin.buffer.read(), "uint8").reshape(height, width)
detector = sold2_ros.LineDetector(device="cpu", settings=sold2_ros.Settings(max_side=max_side))
detector(frame[:32, :32])
before = peak_mebibytes()
faults = []
for _ in range(12):
    detector(frame)
    faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
print(peak_mebibytes() - before, numpy.median(numpy.diff(faults)))
"""


class Work(NamedTuple):
    """What a stage must do for a frame, counted roughly."""

    bytes_moved: float
    scalar_operations: float


def time_each_stage(images: list[Picture]) -> None:
    print_heading("Size", "Network", *STAGES, "All, ms", "Extra MiB", "New pages a frame")
    for width, height in SIZES:
        _print_stages(f"{width}x{height}", at_size(images, width, height), Settings().max_side)
    for width, height in SIZES[2:]:
        _print_stages(f"{width}x{height}, full size", at_size(images[:FEW], width, height), UNSHRUNK)


def time_against_floors(images: list[Picture]) -> None:
    """A floor is the longer of a step's bytes at a copy's rate, and its operations at the best rate for their kind."""
    frames = at_size(images, WIDTH, HEIGHT)
    detector = LineDetector(device="cpu")
    copy_rate = _copied_bytes_a_ms()
    vector_rate = _vector_operations_a_ms()
    scalar_rate = _scalar_operations_a_ms()

    floors = {"network": _network_operations() / (INT8_SPEEDUP * vector_rate)}
    for name, work in _work_of_stages(detector, frames, vector_speedup=vector_rate / scalar_rate).items():
        floors[name] = max(work.bytes_moved / copy_rate, work.scalar_operations / scalar_rate)
    times = _stage_times(detector, frames)
    print_heading("Step", "ms", "Floor, ms", "Times the floor")
    for name, floor in floors.items():
        print_row(name, f"{times[name]:.2f}", f"{floor:.2g}", f"{times[name] / floor:.1f}")


def _print_stages(name: str, frames: list[Picture], max_side: int) -> None:
    times = _stage_times(LineDetector(device="cpu", settings=Settings(max_side=max_side)), frames)
    height, width = frames[0].shape
    command = [sys.executable, "-c", MEMORY_SCRIPT, str(width), str(height), str(max_side)]
    extra_mebibytes, new_pages = map(float, subprocess.check_output(command, input=frames[0].tobytes()).split())
    print_row(name, *(f"{ms:.2f}" for ms in times.values()), f"{extra_mebibytes:.0f}", f"{new_pages:.0f}")


def _copied_bytes_a_ms() -> float:
    source = torch.rand(HEIGHT, WIDTH)
    copy = torch.empty(HEIGHT, WIDTH)
    read_and_written = 2 * source.nbytes
    return read_and_written / milliseconds(copy.copy_, [source])


def _vector_operations_a_ms() -> float:
    """The rate of a wide convolution, at which torch comes nearest to the CPU's peak."""
    channels, rows, columns = 128, 120, 160
    features = torch.rand(1, channels, rows + 2, columns + 2).to(memory_format=torch.channels_last)
    filters = torch.rand(channels, channels, 3, 3).to(memory_format=torch.channels_last)
    operations = 2 * rows * columns * filters.numel()
    return operations / milliseconds(lambda batch: torch.conv2d(batch, filters), [features])


def _scalar_operations_a_ms() -> float:
    megahertz = float(re.findall(r"MHz\s*: ([\d.]+)", Path("/proc/cpuinfo").read_text())[0])
    return 1e3 * megahertz * SCALAR_OPERATIONS_A_CYCLE * torch.get_num_threads()


def _network_operations() -> int:
    with FlopCounterMode(display=False) as counter:
        load_network("compact")(torch.rand(1, 1, HEIGHT, WIDTH))
    return counter.get_total_flops()


def _work_of_stages(detector: LineDetector, frames: list[Picture], vector_speedup: float) -> dict[str, Work]:
    """A look-up along a line fetches a whole cache line."""
    found = [detector(frame).endpoints for frame in frames]
    segments = sum(len(lines) for lines in found) / len(frames)
    line_pixels = sum(lengths(lines).sum() for lines in found) / len(frames)
    pixels = WIDTH * HEIGHT
    scanned_pixels = sum(2 * pixels / spacing for spacing in SCANLINE_SPACINGS)  # Along rows, and along columns.
    anchor_steps = 16 * detector.settings.anchor_radius * segments  # Both ways from both ends, twice, in two maps.
    sorting = 10 * segments * math.log2(segments)
    return {
        "refine_heatmap": Work(3 * FLOAT_BYTES * pixels, 25 * pixels / vector_speedup),
        "trace_ridges": Work(
            FLOAT_BYTES * scanned_pixels + CACHE_LINE * line_pixels, 5 * scanned_pixels + 50 * line_pixels
        ),
        "not_covered": Work(CACHE_LINE * segments, sorting + 5 * segments * line_pixels / HEIGHT),
        "anchor_on_junctions": Work(CACHE_LINE * anchor_steps, 20 * anchor_steps),
        "verify": Work(CACHE_LINE * 2 * line_pixels, 50 * line_pixels),
        "refine_endpoints": Work(CACHE_LINE * line_pixels, 35 * line_pixels),
    }


def _stage_times(detector: LineDetector, frames: list[Picture]) -> dict[str, float]:
    """The milliseconds for each frame in the network, in each stage, and in all."""
    seconds = dict.fromkeys(["network", *STAGES, "all"], 0.0)

    def timed(name: str, call: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any, **keywords: Any) -> Any:
            start = time.perf_counter()
            result = call(*arguments, **keywords)
            seconds[name] += time.perf_counter() - start
            return result

        return run

    for frame in frames:  # To warm up.
        detector(frame)
    timed_frames = frames * LAPS if len(frames) > FEW else frames
    with ExitStack() as patches:
        patches.enter_context(patch.object(Int8Inference, "__call__", timed("network", Int8Inference.__call__)))
        for name in STAGES:
            patches.enter_context(patch.object(pipeline, name, timed(name, getattr(pipeline, name))))
        timed_detector = timed("all", detector)
        for frame in timed_frames:
            timed_detector(frame)
    never_called = [name for name, total in seconds.items() if total == 0]
    if never_called:
        raise SystemExit(f"The detector no longer calls {', '.join(never_called)} where this benchmark patches it.")
    return {name: 1e3 * total / len(timed_frames) for name, total in seconds.items()}
