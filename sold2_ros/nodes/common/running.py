"""Small things that every node needs from rclpy, in each of its versions."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any, TypeVar

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.subscription import Subscription

from sold2_ros.nodes.common.stopping import StopSignal

POLL_SECONDS = 0.2
Callback = TypeVar("Callback")


def spin(node: Any, stop: StopSignal) -> None:
    """Start a ManagedNode and run it until `stop`."""
    try:
        node.begin()
        is_humble = not hasattr(Subscription, "CallbackType")
        executor = _HumbleExecutor() if is_humble else SingleThreadedExecutor()
        executor.add_node(node)
        stop.starting = False
        with short_collections():
            while not stop():
                executor.spin_once(POLL_SECONDS)
    finally:
        node.destroy_node()


@contextmanager
def short_collections() -> Iterator[None]:
    """A full garbage collection would otherwise walk all of torch and Numba, which takes as long as five frames."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()  # Or a node is never freed, and DDS leaves its shared memory behind.


def wants_message_info(callback: Callback) -> Callback:
    callback.wants_message_info = True  # type: ignore[attr-defined]
    return callback


class _HumbleExecutor(SingleThreadedExecutor):
    """Gives a callback the message's info, as later versions do by themselves."""

    def _take_subscription(self, subscription: Any) -> Any:
        with subscription.handle:
            return subscription.handle.take_message(subscription.msg_type, subscription.raw)

    async def _execute_subscription(self, subscription: Any, taken: Any) -> None:
        if taken is None:
            return
        message, info = taken
        if hasattr(subscription.callback, "wants_message_info"):
            subscription.callback(message, info)
        else:
            subscription.callback(message)


def refuse_impossible_transitions(change_state: Any) -> None:
    """Before Kilted, a request such as activating an active node raises in the executor, and so ends the node."""
    attempt = change_state.callback

    def answer(request: Any, response: Any) -> Any:
        try:
            return attempt(request, response)
        except RuntimeError:
            response.success = False
            return response

    change_state.callback = answer


def steady_timer(node: Node, seconds: float, callback: Callable[[], None]) -> None:
    """A timer that also runs while simulated time stands still."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def message_class(kind: str) -> Any:
    """The class of a type such as sensor_msgs/msg/Image."""
    package, _, name = kind.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), name)
