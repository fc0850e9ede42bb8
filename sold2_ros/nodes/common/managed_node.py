"""What both nodes share: the lifecycle, inputs and outputs, and diagnostics once a second."""

import time
from collections.abc import Callable, Iterable
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import Header

from sold2_ros.messages.cdr import Record, prepare_codec
from sold2_ros.nodes.common.adaptive_subscription import AdaptiveSubscription
from sold2_ros.nodes.common.parameters import Parameters, qos_overrides, unknown_parameters
from sold2_ros.nodes.common.running import message_class, refuse_impossible_transitions, steady_timer
from sold2_ros.nodes.common.settings import Startup, Timeouts
from sold2_ros.nodes.common.silence import why_silent
from sold2_ros.nodes.common.status import ERROR, WARN, Status, StatusLog, diagnostics_message
from sold2_ros.nodes.common.worker import Worker
from sold2_ros.runtime.threads import Threads

POLL_SECONDS = 0.25
STUCK_SECONDS = 30


class ManagedNode(LifecycleNode):
    """A subclass declares its parameters in its constructor, and fills in `prepare`, `start` and `statuses`."""

    def __init__(self, name: str, part: str) -> None:
        super().__init__(name)
        self.part = part
        self.inputs: dict[str, AdaptiveSubscription] = {}
        self.outputs: dict[str, Any] = {}
        self.workers: list[Worker] = []
        self.diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._startup = Parameters(self, Startup(), live=False).current()
        self._timeouts = Parameters(self, Timeouts())
        Parameters(self, Threads(), live=False).current().apply()
        self._log = StatusLog(self)
        self._active_since = 0.0
        self._failure: Exception | None = None
        self._named_unknown: set[str] = set()
        refuse_impossible_transitions(next(service for service in self.services if service.srv_type is ChangeState))
        steady_timer(self, POLL_SECONDS, self._follow_publishers)
        steady_timer(self, 1.0, self._report)

    @property
    def is_active(self) -> bool:
        return bool(self.inputs)

    def prepare(self) -> None:
        """Configure: do what is slow, start the `workers`, and `advertise`."""
        raise NotImplementedError

    def start(self) -> None:
        """Activate: forget what came before, and `subscribe`."""
        raise NotImplementedError

    def unload(self) -> None:
        """Clean up: free what `prepare` loaded."""

    def statuses(self) -> Iterable[Status]:
        raise NotImplementedError

    def begin(self) -> None:
        """Start, unless told not to. A failure is raised, where a lifecycle manager's would be answered."""
        self._name_unknown_parameters(skipping=("qos_overrides.",))  # Those are declared with their topics.
        if not self._startup.autostart:
            return
        for transition in (self.trigger_configure, self.trigger_activate):
            transition()
            if self._failure is not None:
                raise self._failure

    def advertise(self, name: str, kind: str, depth: int, is_latched: bool = False) -> None:
        prepare_codec(kind)
        topic = self.resolve_topic_name(f"~/{name}")
        options = qos_overrides(self, topic, "publisher")
        durability = DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE
        self.outputs[name] = self.create_publisher(
            message_class(kind),
            f"~/{name}",
            QoSProfile(depth=depth, durability=durability),
            qos_overriding_options=options,
        )

    def subscribe(
        self, name: str, kind: str, callback: Callable[[Record], None], depth: int, topic: str | None = None
    ) -> None:
        """To the topic that `name` resolves to, unless another is given."""
        prepare_codec(kind)
        if topic is None:
            topic = self.resolve_topic_name(name)
        self.inputs[name] = AdaptiveSubscription(self, kind, topic, callback, depth)

    def subscribed_outputs(self, names: Iterable[str]) -> set[str]:
        """Those of these outputs that have a subscriber."""
        return {name for name in names if self.outputs[name].get_subscription_count() > 0}

    def silence(self, name: str, comes_once: bool = False) -> str:
        """Sentences that say why an input is silent. There are none if it is not."""
        subscription = self.inputs[name]
        how_long = "yet"
        if subscription.last_heard is not None:
            seconds = time.monotonic() - subscription.last_heard
            if comes_once or seconds < self._timeouts.current().stale_after:
                return ""
            how_long = f"for {seconds:.0f} s"
        return f"Nothing on {subscription.topic} {how_long}. {why_silent(self, name, subscription)}"

    def on_configure(self, _: Any) -> TransitionCallbackReturn:
        return self._attempt(self.prepare, undo=self._release)

    def on_activate(self, _: Any) -> TransitionCallbackReturn:
        self._active_since = time.monotonic()
        result = self._attempt(self.start, undo=self._stop)
        self._name_unknown_parameters()
        return result

    def on_deactivate(self, _: Any) -> TransitionCallbackReturn:
        self._stop()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, _: Any) -> TransitionCallbackReturn:
        self._release()
        return TransitionCallbackReturn.SUCCESS

    def on_shutdown(self, state: Any) -> TransitionCallbackReturn:
        return self.on_cleanup(state)

    def destroy_node(self) -> None:
        self._release()
        super().destroy_node()

    def _attempt(self, step: Callable[[], None], undo: Callable[[], None]) -> TransitionCallbackReturn:
        self._failure = None
        try:
            step()
        except Exception as error:  # rclpy would swallow it without a word.
            self._failure = error
            undo()
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _stop(self) -> None:
        for worker in self.workers:
            worker.wait_until_idle()
        while self.inputs:
            _, subscription = self.inputs.popitem()
            subscription.close()

    def _release(self) -> None:
        self._stop()
        while self.workers:
            self.workers.pop().close()
        while self.outputs:
            _, publisher = self.outputs.popitem()
            self.destroy_publisher(publisher)
        self.unload()

    def _follow_publishers(self) -> None:
        for subscription in self.inputs.values():
            subscription.follow_publishers()

    def _name_unknown_parameters(self, skipping: tuple[str, ...] = ()) -> None:
        for name, sentence in unknown_parameters(self).items():
            if not name.startswith(skipping) and name not in self._named_unknown:
                self._named_unknown.add(name)
                self.get_logger().warning(sentence)

    def _report(self) -> None:
        for worker in self.workers:
            worker.raise_any_fault()
        statuses = self._current_statuses()
        header = Header(stamp=self.get_clock().now().to_msg())
        self.diagnostics.publish(diagnostics_message(self, header, statuses))
        is_starting = time.monotonic() - self._active_since < self._timeouts.current().stale_after
        for status in statuses:
            if not (is_starting and status.is_silence):
                self._log.note(status)

    def _current_statuses(self) -> list[Status]:
        if self._failure is not None:
            return [Status(self.part, ERROR, f"Could not start: {self._failure}")]
        if not self.is_active:
            return [Status(self.part, WARN, "Not active: it waits for a lifecycle transition.")]
        busy_seconds = max(worker.busy_seconds() for worker in self.workers)
        if busy_seconds > STUCK_SECONDS:
            return [Status(self.part, ERROR, f"Stuck on one input for {busy_seconds:.0f} s.")]
        return list(self.statuses())
