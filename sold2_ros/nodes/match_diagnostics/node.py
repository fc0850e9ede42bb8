"""The node itself: it hands its inputs to the matching pipeline, scores each pair and publishes the report."""

import statistics
import time
from collections import deque
from collections.abc import Iterator
from functools import partial

from std_msgs.msg import Header

from sold2_ros.clouds.comparer import Comparer, Comparison
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.settings import MatchSetup, Thresholds
from sold2_ros.clouds.trial import check_device
from sold2_ros.messages.cdr import Record
from sold2_ros.messages.types import DIAGNOSTIC_ARRAY, MARKER_ARRAY, POINT_CLOUD
from sold2_ros.nodes.common.managed_node import ManagedNode
from sold2_ros.nodes.common.parameters import Parameters
from sold2_ros.nodes.common.running import spin, steady_timer
from sold2_ros.nodes.common.status import LOG_EVERY_SECONDS, STALE, Status, diagnostics_message
from sold2_ros.nodes.common.stopping import StopSignal
from sold2_ros.nodes.common.summary import Outcome, Summary
from sold2_ros.nodes.common.tf import NO_TF2_MSGS, has_tf2_msgs, subscribe_to_tf
from sold2_ros.nodes.common.worker import Worker
from sold2_ros.pipelines.matching.outputs import matches_message, node_loss_message
from sold2_ros.pipelines.matching.pairing import REFERENCE, REFERENCE_POINTS, Pair
from sold2_ros.pipelines.matching.pipeline import MatchPipeline
from sold2_ros.pipelines.matching.pose_sources import ODOM, TRANSFORM
from sold2_ros.recordings.topics import MATCH_INPUTS, TF_INPUTS, TF_STATIC
from sold2_ros.runtime.device import choose_device

OUTPUTS = {"report": DIAGNOSTIC_ARRAY, "matches": MARKER_ARRAY, "node_loss": POINT_CLOUD}
CLOUD_DEPTH, POSE_DEPTH, OUTPUT_DEPTH = 10, 200, 10
BACKLOG_SECONDS = 1.0  # Scans that waited for one late pose become ready together. Older ones give way to new.
TICK_SECONDS = 0.1
PAIRS, SKIPPED = "pairs", "skipped"  # The events that /diagnostics counts.
LATCHED_INPUTS = (REFERENCE, REFERENCE_POINTS, TF_STATIC)
AVERAGED_FIGURES = ("loss", "auc", "pir", "rotation_error", "translation_error")


class MatchDiagnosticsNode(ManagedNode):
    """Callbacks only read and pair. A worker scores, so that odometry keeps flowing meanwhile."""

    def __init__(self) -> None:
        super().__init__("match_diagnostics", "coarse matching")
        self._setup = Parameters(self, MatchSetup(), live=False).current()
        self._scoring = Parameters(self, self._setup.scoring())
        self._thresholds = Parameters(self, Thresholds())
        steady_timer(self, TICK_SECONDS, self._queue_pairs)

    def prepare(self) -> None:
        self._device, _ = choose_device(self._setup.device, check_device)
        self._worker = Worker(self._score_backlog)
        self.workers.append(self._worker)
        self._worker.run_first(partial(check_device, self._device))
        for name, kind in OUTPUTS.items():
            self.advertise(name, kind, OUTPUT_DEPTH)

    def start(self) -> None:
        self._summary = Summary()
        self._pipeline = MatchPipeline(self._setup, self._is_published)
        self._backlog: deque[tuple[float, Pair]] = deque()  # Each with the time at which it became ready.
        self._subscribe_to_tf()
        for name, kind in MATCH_INPUTS.items():
            if name not in TF_INPUTS:
                depth = POSE_DEPTH if name in (TRANSFORM, ODOM) else CLOUD_DEPTH
                self.subscribe(name, kind, partial(self._on_input, name), depth)
        self.get_logger().info("Ready for clouds")

    def statuses(self) -> Iterator[Status]:
        period = self._summary.take()
        values: dict[str, float | str] = {"device": str(self._device)}
        for event in (PAIRS, SKIPPED):
            values[event] = period.totals[event]
        if silence := self._silences():
            yield Status(self.part, STALE, silence, values, is_silence=True)
        elif not period.outcomes:
            yield Status(self.part, STALE, "No pair has been scored yet.", values)
        else:
            for figure in AVERAGED_FIGURES:
                if measured := period.values_of(figure):
                    values[figure] = statistics.fmean(measured)
            worst = period.worst()
            yield Status(self.part, worst.level, worst.text, values)

    def _subscribe_to_tf(self) -> None:
        if self._setup.pose not in ("auto", "odom", "tf"):  # Odometry takes the sensor's mounting from TF.
            return
        if has_tf2_msgs() or self._setup.pose == "tf":
            subscribe_to_tf(self, self._on_input)
        else:
            self.get_logger().info(f"Not reading TF. {NO_TF2_MSGS}.")

    def _silences(self) -> str:
        names = self._pipeline.needed_inputs()
        sentences = [self.silence(name, comes_once=name in LATCHED_INPUTS) for name in names]
        return " ".join(sentence for sentence in sentences if sentence)

    def _is_published(self, name: str) -> bool:
        """A publisher that has spoken and left still counts: a map may be published once."""
        if name not in self.inputs:
            return False
        subscription = self.inputs[name]
        return subscription.last_heard is not None or self.count_publishers(subscription.topic) > 0

    def _on_input(self, name: str, record: Record) -> None:
        try:
            self._pipeline.add(name, record)
        except ValueError as error:
            self.get_logger().warning(f"Skipped: {error}", throttle_duration_sec=LOG_EVERY_SECONDS)
            return
        self._queue_pairs()

    def _queue_pairs(self) -> None:
        if not self.is_active:
            return
        now = time.monotonic()
        for pair in self._pipeline.pairs(now):
            self._backlog.append((now, pair))
            self._worker.wake()

    def _score_backlog(self) -> None:
        for _ in range(len(self._backlog)):  # Later pairs wake the worker again, so that one job never runs for ever.
            ready_since, pair = self._backlog.popleft()
            if self._backlog and time.monotonic() - ready_since > BACKLOG_SECONDS:
                self._summary.count(SKIPPED)
                continue
            compare = Comparer(self._scoring.current(), self._thresholds.current(), self._setup.pool, self._device)
            try:
                comparison = pair.score(compare)
            except Exception as error:  # Such as the GPU running out of memory: the next pair may fit.
                comparison = Comparison(Report(message=f"Not scored: {error!r}."))
            self._publish(pair, comparison)

    def _publish(self, pair: Pair, comparison: Comparison) -> None:
        header = Header(frame_id=pair.header.frame)
        header.stamp.sec, header.stamp.nanosec = divmod(pair.header.stamp, 10**9)
        report = comparison.report
        self._summary.add(PAIRS, Outcome(report.level, report.message, report.figures()))
        wanted = self.subscribed_outputs(OUTPUTS)
        if "report" in wanted:
            status = Status(self.part, report.level, report.message, report.figures())
            self.outputs["report"].publish(diagnostics_message(self, header, [status]))
        if "matches" in wanted:
            self.outputs["matches"].publish(matches_message(header, comparison, self._scoring.current().node_voxel))
        if "node_loss" in wanted:
            self.outputs["node_loss"].publish(node_loss_message(header, comparison))


def run(stop: StopSignal) -> None:
    spin(MatchDiagnosticsNode(), stop)
