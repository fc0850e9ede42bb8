"""Scores every pair in a bag, as the node would if it had all the time it needed."""

import math
from pathlib import Path

from tqdm import tqdm

from sold2_ros.matching.pairing import Pairing
from sold2_ros.matching.report import Report
from sold2_ros.matching.scan import Comparer
from sold2_ros.matching.settings import MatchSetup
from sold2_ros.messages.bags import decoded
from sold2_ros.messages.match_inputs import read_input
from sold2_ros.messages.recordings import Recording
from sold2_ros.messages.topics import Names


def score_bag(path: Path, wanted: Names, setup: MatchSetup, compare: Comparer) -> tuple[list[float], list[Report]]:
    """The sources' stamps, in seconds, and their reports."""
    recording = Recording(path, ["match_diagnostics"], wanted)
    pairing = Pairing(setup, is_published=lambda name: name in recording.topics)
    times, reports = [], []

    def score(now: float) -> None:
        for pair in pairing.pairs(now):
            times.append(pair.place.stamp / 1e9)
            reports.append(pair.scored(compare).report)

    for record in tqdm(recording, unit=" messages", delay=1, disable=None):
        pairing.add(record.topic, read_input(record.topic, decoded(record), setup), record.time / 1e9)
        score(record.time / 1e9)
    score(math.inf)
    if not reports:
        raise ValueError(f"{path} has no reference, and too few scans to compare one with an earlier one")
    return times, reports
