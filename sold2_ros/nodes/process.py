"""The executables: each starts a node, and exits 0 on SIGINT or SIGTERM."""

import logging
import os
import sys
from importlib import import_module
from typing import Any

from sold2_ros.errors import USER_ERRORS
from sold2_ros.nodes.common.stopping import StopSignal
from sold2_ros.nodes.dds_profile import make_room_for_large_messages
from sold2_ros.runtime.process import tune_process


def line_detector_node() -> int:
    return _run("line_detector")


def match_diagnostics_node() -> int:
    return _run("match_diagnostics")


def bag_player() -> int:
    return _run("bag_player")


def _run(name: str) -> int:
    """Calls `run` in the `node.py` of the folder with that name, with ROS up."""
    stop = StopSignal()
    tune_process()
    # torch keeps 1,024 convolution plans, twice over. As image sizes change, they pin down ever more of the heap.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "1")
    try:
        import rclpy
        from rclpy.signals import SignalHandlerOptions

        module = import_module(f"sold2_ros.nodes.{name}.node")
    except ImportError as error:
        print(f"{name}: {import_advice(error)}", file=sys.stderr)
        return 1
    try:
        make_room_for_large_messages()
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:  # ROS could not read its arguments or a parameter file.
        print(f"{name}: {error}", file=sys.stderr)
        return 1
    logger = rclpy.logging.get_logger(name)
    library_log = logging.getLogger("sold2_ros")
    library_log.setLevel(logging.INFO)
    library_log.addHandler(_ToRosLog(logger))
    try:
        module.run(stop)
    except USER_ERRORS as error:
        logger.fatal(str(error))
        return 1
    finally:
        rclpy.try_shutdown()
        stop.ignore_further_signals()
    return 0


class _ToRosLog(logging.Handler):
    """The library logs through Python, for instance that it is compiling."""

    def __init__(self, ros_logger: Any) -> None:
        super().__init__()
        self._ros_logger = ros_logger

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            self._ros_logger.warning(record.getMessage())
        else:
            self._ros_logger.info(record.getMessage())


def import_advice(error: ImportError) -> str:
    return (
        f"{error}. The interpreter is {sys.executable}. It needs both ROS 2 and this package's dependencies: "
        "see Install in the README."
    )


if __name__ == "__main__":  # For where the scripts are not on the path: python -m sold2_ros.nodes.process EXECUTABLE
    sys.exit(_run(sys.argv[1].removesuffix("_node")))
