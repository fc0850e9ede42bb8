"""match_diagnostics_node: point features in, a report on how well they match out."""

import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from sold2_ros.device import choose_device
from sold2_ros.matching.pairing import ODOM, TRANSFORM, Pair, Pairing
from sold2_ros.matching.report import Report
from sold2_ros.matching.scan import Comparer, Comparison
from sold2_ros.matching.settings import MatchSetup, Thresholds
from sold2_ros.matching.trial import prove_device
from sold2_ros.messages.match_inputs import read_input
from sold2_ros.messages.topics import MATCH_INPUTS
from sold2_ros.nodes.adaptive_subscription import AdaptiveSubscription
from sold2_ros.nodes.match_messages import diagnostics_message, matches_message, node_loss_message
from sold2_ros.nodes.match_summary import Patience, Summary
from sold2_ros.nodes.parameters import Parameters, warn_of_unknown_parameters
from sold2_ros.nodes.process import StopSignal
from sold2_ros.nodes.running import message_class, spin, steady_timer

CLOUD_DEPTH, POSE_DEPTH, OUTPUT_DEPTH = 10, 200, 10
BACKLOG_SECONDS = 1.0  # Scans that waited for one late pose become ready together; older ones give way to new.
TICK_SECONDS = 0.1


class MatchDiagnosticsNode(Node):
    """Callbacks only read and pair. A worker scores, so that odometry keeps flowing meanwhile."""

    def __init__(self) -> None:
        super().__init__("match_diagnostics")
        self._setup = Parameters(self, MatchSetup(), live=False).current()
        self._scoring = Parameters(self, self._setup.scoring())
        self._thresholds = Parameters(self, Thresholds())
        self._patience = Parameters(self, Patience())
        warn_of_unknown_parameters(self)
        self._device, reason = choose_device(self._setup.device, prove_device)

        self._reports = self.create_publisher(DiagnosticArray, "~/report", OUTPUT_DEPTH)
        self._matches = self.create_publisher(MarkerArray, "~/matches", OUTPUT_DEPTH)
        self._node_loss = self.create_publisher(PointCloud2, "~/node_loss", OUTPUT_DEPTH)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_DEPTH)
        self._status_name = f"{self.get_fully_qualified_name().lstrip('/')}: coarse matching"
        self._summary = Summary(self.resolve_topic_name)
        self._pairing = Pairing(self._setup, self._is_published)
        self._backlog: deque[tuple[float, Pair]] = deque()
        self._worker = ThreadPoolExecutor(1)
        self._worker.submit(prove_device, self._device).result()  # A thread's first report is slow.
        self._scoring_now: tuple[Pair, Future[Comparison]] | None = None
        self._scored = self.create_guard_condition(self._advance)
        for name, kind in MATCH_INPUTS.items():
            depth = POSE_DEPTH if name in (TRANSFORM, ODOM) else CLOUD_DEPTH
            AdaptiveSubscription(self, message_class(kind), name, partial(self._on_input, name), depth)
        steady_timer(self, TICK_SECONDS, self._advance)
        steady_timer(self, 1.0, self._summarise)
        self.get_logger().info(f"Ready for features, on {self._device}: {reason}")

    def destroy_node(self) -> None:
        self._worker.shutdown()
        super().destroy_node()

    def _is_published(self, name: str) -> bool:
        """A publisher that has spoken and left still counts: a map may be published once."""
        return name in self._summary.heard or self.count_publishers(self.resolve_topic_name(name)) > 0

    def _on_input(self, name: str, message: Any) -> None:
        self._summary.heard[name] = now = time.monotonic()
        self._pairing.add(name, read_input(name, message, self._setup), now)
        self._advance()

    def _advance(self) -> None:
        """Publish what the worker has finished, and give it the next pair."""
        now = time.monotonic()
        self._backlog.extend((now, pair) for pair in self._pairing.pairs(now))
        while len(self._backlog) > 1 and now - self._backlog[0][0] > BACKLOG_SECONDS:
            self._backlog.popleft()
            self._summary.skipped += 1
        if self._scoring_now and self._scoring_now[1].done():
            self._publish(*self._scoring_now)
            self._scoring_now = None
        if self._backlog and not self._scoring_now:
            _, pair = self._backlog.popleft()
            compare = Comparer(self._scoring.current(), self._thresholds.current(), self._setup.pool, self._device)
            self._scoring_now = pair, self._worker.submit(pair.scored, compare)
            self._scoring_now[1].add_done_callback(lambda _: self._scored.trigger())

    def _publish(self, pair: Pair, scored: "Future[Comparison]") -> None:
        error = scored.exception()  # Such as the GPU running out of memory: the next pair may fit.
        comparison = Comparison(Report(message=f"Not scored: {error!r}.")) if error else scored.result()
        report = comparison.report
        header = Header(frame_id=pair.place.frame)
        header.stamp.sec, header.stamp.nanosec = divmod(pair.place.stamp, 10**9)
        self._summary.add(report)
        self._reports.publish(
            diagnostics_message(header, self._status_name, report.level, report.message, report.figures())
        )
        if self._matches.get_subscription_count():
            self._matches.publish(matches_message(header, comparison, self._scoring.current().node_voxel))
        if self._node_loss.get_subscription_count():
            self._node_loss.publish(node_loss_message(header, comparison))

    def _summarise(self) -> None:
        summary = self._summary.take(self._pairing.inputs(), time.monotonic(), self._patience.current())
        header = Header(stamp=self.get_clock().now().to_msg())
        self._diagnostics.publish(diagnostics_message(header, self._status_name, *summary))


def run(stop: StopSignal) -> None:
    spin(MatchDiagnosticsNode(), stop)
