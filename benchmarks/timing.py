"""Times a call beside its peer, and prints a Markdown table."""

import re
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

SECONDS_EACH = 1.0


def milliseconds(call: Callable[[Any], object], inputs: Sequence[Any], pause: float = 0) -> float:
    """The median time of a call, over all the inputs, after two that are not counted: a GPU captures on the second."""
    call(inputs[0]), call(inputs[0])
    times: list[float] = []
    while len(times) < max(len(inputs), 3) or sum(times) + pause * len(times) / 3 < SECONDS_EACH:
        if pause:  # As between a camera's frames, when caches cool and threads fall asleep.
            time.sleep(pause)
        start = time.perf_counter()
        call(inputs[len(times) % len(inputs)])
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def mean_milliseconds(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """For comparing rates, where every input counts."""
    return milliseconds(lambda every: list(map(call, every)), [inputs]) / len(inputs)


def peak_mebibytes(process: Path = Path("/proc/self")) -> float:
    """0 for a process that is ending."""
    return sum(map(int, re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text()))) / 1024


def cells(*texts: str) -> None:
    print(f"| {' | '.join(texts)} |", flush=True)


def heading(*names: str) -> None:
    names = names or ("Path", "ms", "Peer", "Peer's ms", "Times as fast")
    print(f"\n| {' | '.join(names)} |\n|---|{'--:|' * (len(names) - 1)}", flush=True)


def row(path: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    cells(path, f"{ours:.2f}", *((peer, f"{theirs:.1f}", f"{theirs / ours:.2f}") if theirs else ("none", "", "")))
