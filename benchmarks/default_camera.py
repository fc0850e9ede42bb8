"""python -m benchmarks.default_camera: the node on one thread, fed by a colour camera with default DDS settings."""

import subprocess

import numpy as np
from rclpy.qos import ReliabilityPolicy

from benchmarks.camera import FRAMES, NODE_COMMAND, film
from benchmarks.tables import print_heading, print_row
from sold2_ros.nodes.bag_player.replay import keep_to_this_machine


def time_camera(reliability: ReliabilityPolicy) -> None:
    with subprocess.Popen([*NODE_COMMAND, "-p", "threads:=1"]) as node:
        try:
            latencies = film("raw", reliability)
        finally:
            node.terminate()
    figures = [f"{ms:.1f}" for ms in np.percentile(latencies, [50, 99])] if latencies else ["", ""]
    print_row(reliability.name.lower(), f"{len(latencies)} of {FRAMES}", *figures)


if __name__ == "__main__":
    keep_to_this_machine()
    print_heading("Camera: ms", "Answered", "Latency", "99% within")
    time_camera(ReliabilityPolicy.RELIABLE)
    time_camera(ReliabilityPolicy.BEST_EFFORT)
