"""A subscription that takes on the QoS of whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from sold2_ros.nodes.running import steady_timer

POLL_SECONDS = 0.25


class AdaptiveSubscription:
    """Keeps only the newest `depth` messages.

    No fixed QoS serves every camera: a reliable subscriber never connects to a best-effort one, and a best-effort
    subscriber loses most large frames. So this is reliable unless a publisher is not.
    """

    def __init__(
        self, node: Node, message_type: Any, topic: str, callback: Callable[[Any], None], depth: int = 1
    ) -> None:
        self._node, self._type, self._topic, self._callback = node, message_type, topic, callback
        self._depth = depth
        self.topic = node.resolve_topic_name(topic)
        self._subscribe(self._qos_of_publishers() or QoSProfile(depth=depth))
        steady_timer(node, POLL_SECONDS, self._follow_publishers)

    def poll(self) -> None:
        """Handle now a message that is waiting for the executor, as the executor itself would."""
        with self._subscription.handle:
            taken = self._subscription.handle.take_message(self._type, False)
        if taken:
            self._callback(taken[0])

    def _subscribe(self, qos: QoSProfile) -> None:
        self._qos = qos
        self._subscription = self._node.create_subscription(self._type, self._topic, self._callback, qos)

    def _follow_publishers(self) -> None:
        qos = self._qos_of_publishers()
        if qos and qos != self._qos:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(qos)

    def _qos_of_publishers(self) -> QoSProfile | None:
        offers = [each.qos_profile for each in self._node.get_publishers_info_by_topic(self.topic)]
        if not offers:
            return None
        qos = QoSProfile(depth=self._depth)
        if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        elif all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL  # A calibration or a map that is published once.
        return qos
