"""A stand-in for a camera's driver. Unlike our own programs, it loads no DDS profile."""

import sys
import time

import cv2
import rclpy
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, PointCloud2

from sold2_ros.demo import room
from sold2_ros.messages import cdr, compose

HERTZ = 30
FRAMES = 300
PROBE_STAMP = 0  # Of the frames that are sent only until the node first answers.
NODE_COMMAND = [sys.executable, "-m", "sold2_ros.nodes.process", "line_detector_node", "--ros-args"]


def film(transport: str, reliability: ReliabilityPolicy) -> list[float]:
    """The milliseconds that each answered frame took."""
    rclpy.init()
    camera = rclpy.create_node("camera")
    picture = room.render(0)
    qos = QoSProfile(depth=10, reliability=reliability)
    if transport == "compressed":
        message = compose.make("sensor_msgs/CompressedImage", None, "jpeg", cv2.imencode(".jpg", picture)[1])
        publisher = camera.create_publisher(CompressedImage, "image/compressed", qos)
    else:
        message = compose.image(None, picture)
        publisher = camera.create_publisher(Image, "image", qos)
    latencies = []
    has_answered = False

    def publish(stamp: int) -> None:
        message.header = compose.header(stamp, "camera")
        publisher.publish(cdr.serialised(message))

    def note(cloud: PointCloud2) -> None:
        nonlocal has_answered
        has_answered = True
        stamp = cloud.header.stamp.sec + cloud.header.stamp.nanosec / 1e9
        if stamp != PROBE_STAMP:
            latencies.append(1e3 * (time.time() - stamp))

    def spin_for(seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            rclpy.spin_once(camera, timeout_sec=left)

    camera.create_subscription(PointCloud2, "line_detector/segments", note, 100)
    deadline = time.monotonic() + 30
    while not has_answered and time.monotonic() < deadline:
        publish(PROBE_STAMP)
        spin_for(0.5)
    start = time.monotonic()
    for number in range(FRAMES):
        spin_for(start + number / HERTZ - time.monotonic())
        publish(time.time_ns())
    spin_for(2)
    rclpy.shutdown()
    return latencies
