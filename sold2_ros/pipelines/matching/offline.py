"""Runs the matching pipeline over a bag. Unlike the node, it skips no pair."""

import math
from collections.abc import Iterator

from tqdm import tqdm

from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.pipelines.matching.pairing import Pair
from sold2_ros.pipelines.matching.pipeline import MatchPipeline
from sold2_ros.recordings.recording import Recording
from sold2_ros.runtime.parallel import parallel_map


def score_recording(recording: Recording, setup: MatchSetup, compare: Comparer) -> tuple[list[float], list[Report]]:
    """The sources' stamps, in seconds, and their reports."""

    def score(pair: Pair) -> tuple[float, Report]:
        return pair.header.stamp / 1e9, pair.score(compare).report

    scored = list(parallel_map(score, _pairs(recording, setup)))
    if not scored:
        recording.report_losses()
        raise ValueError("the bag has no reference, and too few scans to compare one with an earlier one")
    return [stamp for stamp, _ in scored], [report for _, report in scored]


def _pairs(recording: Recording, setup: MatchSetup) -> Iterator[Pair]:
    pipeline = MatchPipeline(setup, is_published=lambda name: name in recording.topics)
    for record in tqdm(recording, unit=" messages", delay=1, disable=None):
        try:
            pipeline.add(record.topic, record)
        except ValueError as error:
            recording.skip(record.topic, error)
        yield from pipeline.pairs(now=record.time / 1e9)
    yield from pipeline.pairs(now=math.inf)
