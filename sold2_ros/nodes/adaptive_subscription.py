"""A subscription that takes on the QoS of whoever publishes."""

from collections.abc import Callable
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

POLL_SECONDS = 0.25


class MatchingSubscription:
    """Keeps only the newest message.

    No fixed QoS serves every camera: a reliable subscriber never connects to a best-effort one, and a best-effort
    subscriber loses most large frames. So this is reliable unless a publisher is not.
    """

    def __init__(self, node: Node, message_type: Any, topic: str, callback: Callable[[Any], None]) -> None:
        self._node, self._type, self._topic, self._callback = node, message_type, topic, callback
        self.topic = node.resolve_topic_name(topic)
        self._subscribe(self._qos_of_publishers() or QoSProfile(depth=1))
        # A steady clock, because simulated time stands still until a bag plays.
        node.create_timer(POLL_SECONDS, self._follow_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME))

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
        qos = QoSProfile(depth=1)
        if any(each.reliability == ReliabilityPolicy.BEST_EFFORT for each in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        elif all(each.durability == DurabilityPolicy.TRANSIENT_LOCAL for each in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL  # A calibration that is published once.
        return qos
