"""Times a call beside its peer, and prints a Markdown table."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

SECONDS_EACH = 1.5


def milliseconds(call: Callable[[Any], object], inputs: Sequence[Any]) -> float:
    """The median time of a call, over all the inputs, after a call that is not counted."""
    call(inputs[0])
    times: list[float] = []
    while len(times) < max(len(inputs), 3) or sum(times) < SECONDS_EACH:
        start = time.perf_counter()
        call(inputs[len(times) % len(inputs)])
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def heading() -> None:
    print("| Path | ms | Peer | Peer's ms | Times as fast |\n|---|--:|---|--:|--:|", flush=True)


def row(path: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    compared = f"{peer} | {theirs:.1f} | {theirs / ours:.2f}" if theirs else "none | | "
    print(f"| {path} | {ours:.2f} | {compared} |", flush=True)
