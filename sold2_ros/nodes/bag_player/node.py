"""The player itself: it waits for the nodes, and then publishes at the recorded pace."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import rclpy
from rcl_interfaces.srv import SetParameters
from rclpy.duration import Duration
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock

from sold2_ros.demo import ROOM
from sold2_ros.demo.bag import recording_path
from sold2_ros.messages.cdr import Record
from sold2_ros.nodes.common.parameters import Parameters
from sold2_ros.nodes.common.running import message_class, short_collections
from sold2_ros.nodes.common.stopping import StopSignal
from sold2_ros.nodes.common.tf import NO_TF2_MSGS, TF_DEPTH, has_tf2_msgs
from sold2_ros.recordings.recording import NODES, Recording
from sold2_ros.recordings.topics import INPUTS, MAIN_INPUTS, TF, TF_INPUTS, TF_STATIC, base_topic, camera_info_beside
from sold2_ros.setting import Checked, setting

ASK_AGAIN_SECONDS = 1.0
DRAIN_SECONDS = 2
NAP_SECONDS = 0.05
DEPTH = 10
TF_QOS = {
    TF: QoSProfile(depth=TF_DEPTH),
    TF_STATIC: QoSProfile(depth=TF_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL),
}

Stop = Callable[[], bool]


@dataclass(frozen=True)
class Playback(Checked):
    bag: str = setting(ROOM, f"A bag, a video, a folder of photos, or {ROOM} for a generated scene.")
    feeds: str = setting("both", "The node whose inputs are played.", choices=(*NODES, "both"))
    loop: bool = setting(False, "Start again at the end.")
    clock: bool = setting(False, "Publish the bag's time on /clock.")


class BagPlayer(Node):
    def __init__(self, namespace: str | None = None) -> None:
        super().__init__("bag_player", namespace=namespace)
        self.playback = Parameters(self, Playback(), live=False).current()
        self._clock_output = self.create_publisher(Clock, "/clock", 1) if self.playback.clock else None

    def recorded_topics(self, in_bag: Collection[str]) -> dict[str, str]:
        """By input, the bag's topic that its name asks for. The recording chooses for the others."""
        namespace = f"{self.get_namespace().rstrip('/')}/"
        known = {topic.strip("/") for recorded in in_bag for topic in (recorded, base_topic(recorded))}
        resolved = {name: self.resolve_topic_name(name) for name in INPUTS}
        if resolved["camera_info"] == camera_info_beside(resolved["image"]):
            del resolved["camera_info"]  # The launch file's guess. The bag may have it further up, or not at all.
        wanted = {}
        for name, topic in resolved.items():
            is_remapped = topic != self.resolve_topic_name(name, only_expand=True)
            if namespace != "/" and topic.strip("/") in known:  # The bag has it under its full name.
                wanted[name] = topic
            elif is_remapped:  # The bag may have been recorded with no namespace.
                wanted[name] = topic.removeprefix(namespace)
        return wanted

    def connect(self, topics: Mapping[str, str], stop: Stop) -> None:
        """Advertises each input and waits for its node. `topics` gives each input's topic in the recording."""
        self._outputs = {}
        for name in topics:
            if name in TF_INPUTS and not has_tf2_msgs():
                self.get_logger().warning(f"Not playing {topics[name]}. {NO_TF2_MSGS}.")
            else:
                self._outputs[name] = self.create_publisher(message_class(INPUTS[name]), name, TF_QOS.get(name, DEPTH))
        for node, main_input in MAIN_INPUTS.items():
            if main_input in topics:
                self._wait_for_subscriber(node, main_input, stop)
                # An image is played under another name, which would hide whether it is rectified.
                parameters = {"recorded_topic": topics["image"]} if main_input == "image" else {}
                self._set_parameters(node, parameters, stop)

    def drain(self) -> None:
        """Wait until the last messages have arrived."""
        for output in self._outputs.values():
            output.wait_for_all_acked(Duration(seconds=DRAIN_SECONDS))

    @short_collections()
    def play(self, records: Iterable[Record], stop: Stop, before_each: Callable[[Record], None] | None = None) -> None:
        """Publish at the recorded pace."""
        offset = None  # From the recording's clock to the steady one.
        for record in records:
            if offset is None:
                offset = time.monotonic() - record.time / 1e9
            _sleep_until(record.time / 1e9 + offset, stop)
            if stop():
                return
            if self._clock_output:
                self._clock_output.publish(Clock(clock=Time(nanoseconds=record.time).to_msg()))
            if before_each:
                before_each(record)
            if record.topic in self._outputs:
                self._publish(record)

    def _publish(self, record: Record) -> None:
        try:
            self._outputs[record.topic].publish(record.cdr)
        except RuntimeError as error:  # DDS may refuse a message on an overloaded computer. The next one can still go.
            self.get_logger().warning(f"Skipped a message on {record.topic}: {error}")

    def _wait_for_subscriber(self, node: str, name: str, stop: Stop) -> None:
        """A node subscribes once it is ready. RViz may do so long before."""
        topic = self.resolve_topic_name(name)
        while not stop():
            if any(subscriber.node_name == node for subscriber in self.get_subscriptions_info_by_topic(topic)):
                return
            time.sleep(NAP_SECONDS)

    def _set_parameters(self, node: str, values: Mapping[str, str], stop: Stop) -> None:
        """Asks until the node answers. That also shows that it has seen our publishers, even with nothing to set."""
        parameters = [Parameter(name, value=value).to_parameter_msg() for name, value in values.items()]
        client: Any = self.create_client(SetParameters, f"{node}/set_parameters")
        executor = SingleThreadedExecutor()
        while not stop():
            if client.service_is_ready():
                answer = client.call_async(SetParameters.Request(parameters=parameters))
                rclpy.spin_until_future_complete(self, answer, executor, ASK_AGAIN_SECONDS)
                if answer.done():
                    break
            time.sleep(NAP_SECONDS)
        self.destroy_client(client)


def _sleep_until(moment: float, stop: Stop) -> None:
    while (seconds_left := moment - time.monotonic()) > 0 and not stop():
        time.sleep(min(seconds_left, NAP_SECONDS))


def run(stop: StopSignal) -> None:
    player = BagPlayer()
    playback = player.playback
    stop.starting = False
    with recording_path(playback.bag) as path:
        nodes = NODES if playback.feeds == "both" else [playback.feeds]
        recording = Recording(path, nodes, wanted=player.recorded_topics, with_poses=True)
        player.connect(recording.topics, stop)
        player.get_logger().info(f"Playing {', '.join(recording.topics.values())} of {path}")
        player.play(recording, stop)
        if not stop():
            recording.report_losses()
        while playback.loop and not stop():
            time.sleep(NAP_SECONDS)
            player.play(recording, stop)
    if not stop():
        player.drain()
