"""bag_player: replays one camera of a recording onto `image` and `camera_info`."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from rclpy.node import Node
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image

from sold2_ros.messages.bags import CAMERA_INFO, IMAGE, Record
from sold2_ros.messages.recordings import ROOM, camera_records, check_recording, opened_recording
from sold2_ros.nodes.parameters import Parameters
from sold2_ros.nodes.process import StopSignal
from sold2_ros.setting import Checked, setting

SETTLE_SECONDS = 0.5  # A subscriber learns of a match a little after the publisher does.
NAP_SECONDS = 0.05


@dataclass(frozen=True)
class Playback(Checked):
    bag: str = setting(ROOM, f"A bag, a folder of photos, or {ROOM} for a generated scene.")
    topic: str = setting("", "The bag's image topic. Empty takes its only camera.")
    loop: bool = setting(False, "Start again at the end.")
    clock: bool = setting(False, "Publish the bag's time on /clock.")


class BagPlayer(Node):
    def __init__(self, namespace: str | None = None) -> None:
        super().__init__("bag_player", namespace=namespace)
        self.playback = Parameters(self, Playback(), live=False).current()
        self._outputs = {
            IMAGE: self.create_publisher(Image, "image", 5),
            CAMERA_INFO: self.create_publisher(CameraInfo, "camera_info", 5),
        }
        self._clock_output = self.create_publisher(Clock, "/clock", 1) if self.playback.clock else None

    def wait_for_detector(self, stop: Callable[[], bool]) -> None:
        """The detector subscribes once it is warm; RViz may subscribe long before."""
        topic = self._outputs[IMAGE].topic_name
        while not stop():
            if any(each.node_name == "line_detector" for each in self.get_subscriptions_info_by_topic(topic)):
                time.sleep(SETTLE_SECONDS)
                return
            time.sleep(NAP_SECONDS)

    def play(
        self, records: Iterable[Record], stop: Callable[[], bool], before_each: Callable[[Record], None] | None = None
    ) -> None:
        """Publish at the recorded pace."""
        offset = None
        for record in records:
            offset = time.monotonic() - record.time / 1e9 if offset is None else offset
            while (wait := record.time / 1e9 + offset - time.monotonic()) > 0 and not stop():
                time.sleep(min(wait, NAP_SECONDS))
            if stop():
                return
            if self._clock_output:
                self._clock_output.publish(Clock(clock=Time(nanoseconds=record.time).to_msg()))
            if before_each:
                before_each(record)
            self._outputs[record.type].publish(record.cdr)


def run(stop: StopSignal) -> None:
    player = BagPlayer()
    playback = player.playback
    stop.starting = False
    with opened_recording(playback.bag) as path:
        check_recording(path, playback.topic)
        player.wait_for_detector(stop)
        player.get_logger().info(f"Playing {path}")
        player.play(camera_records(path, playback.topic), stop)
        while playback.loop and not stop():
            time.sleep(NAP_SECONDS)
            player.play(camera_records(path, playback.topic), stop)
    time.sleep(SETTLE_SECONDS)  # The last frame is still on its way.
