"""Small things that every node needs from rclpy."""

import gc
from collections.abc import Callable
from importlib import import_module
from typing import Any

from rclpy.clock import Clock, ClockType
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from sold2_ros.nodes.process import StopSignal

POLL_SECONDS = 0.2


def spin(node: Node, stop: StopSignal) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    gc.freeze()  # A full collection would otherwise walk all of torch and Numba in the middle of a frame.
    stop.starting = False
    while not stop():
        executor.spin_once(POLL_SECONDS)
    node.destroy_node()


def steady_timer(node: Node, seconds: float, callback: Callable[[], None]) -> None:
    """A timer that also runs while simulated time stands still."""
    node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def message_class(kind: str) -> Any:
    """The class of a type such as sensor_msgs/msg/Image."""
    package, _, name = kind.rpartition("/")
    return getattr(import_module(package.replace("/", ".")), name)
