"""The once-a-second summary of match_diagnostics_node."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass

from sold2_ros.matching.pairing import REFERENCE, REFERENCE_POINTS
from sold2_ros.matching.report import Report
from sold2_ros.setting import Checked, setting

STALE = 3
AVERAGED = ("loss", "auc", "pir")


@dataclass(frozen=True)
class Patience(Checked):
    stale_after: float = setting(3.0, "Seconds of silence on an input before /diagnostics goes STALE.", (0.1, 3600))


class Summary:
    """Times are in seconds of a steady clock."""

    def __init__(self, topic_of: Callable[[str], str]) -> None:
        self.heard: dict[str, float] = {}
        self.skipped = 0
        self._topic_of, self._pairs = topic_of, 0
        self._fresh: list[Report] = []
        self._shown: list[Report] = []

    def add(self, report: Report) -> None:
        self._pairs += 1
        self._fresh.append(report)

    def take(self, inputs: list[str], now: float, patience: Patience) -> tuple[int, str, dict[str, float]]:
        """The level, sentence and values since the last call: the worst report's, so that a brief fault shows."""
        fresh, self._fresh = self._fresh, []
        self._shown = fresh or self._shown[-1:]
        values: dict[str, float] = {"pairs": self._pairs, "skipped": self.skipped}
        if silent := [each for name in inputs if (each := self._silence(name, now, patience))]:
            return STALE, f"Nothing on {'; '.join(silent)}.", values
        if not self._shown:
            return STALE, "No pair has been scored yet.", values
        for name in AVERAGED:
            if known := [each.figures()[name] for each in self._shown if name in each.figures()]:
                values[name] = statistics.fmean(known)
        worst = max(reversed(self._shown), key=lambda each: each.level)
        return worst.level, worst.message, values

    def _silence(self, name: str, now: float, patience: Patience) -> str:
        if name not in self.heard:
            return f"{self._topic_of(name)} yet"
        silent_for = now - self.heard[name]
        is_stale = silent_for > patience.stale_after and name not in (REFERENCE, REFERENCE_POINTS)  # A map comes once.
        return f"{self._topic_of(name)} for {silent_for:.0f} s" if is_stale else ""
