"""The processes that the launch files start."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import EmitEvent, GroupAction, OpaqueFunction
from launch.events.process import ProcessExited, ShutdownProcess
from launch.logging import get_logger
from launch_ros.actions import Node
from launch_ros.utilities import prefix_namespace

from sold2_ros.demo import ROOM, ROOM_MAP
from sold2_ros.errors import USER_ERRORS
from sold2_ros.nodes.launching.arguments import INPUTS, Arguments, argument_for, declarations, parameters_of
from sold2_ros.nodes.launching.parameter_files import check_addresses_any, overriding_file
from sold2_ros.nodes.launching.rviz import display_of
from sold2_ros.recordings.topics import base_topic, camera_info_beside, short_name

RESPAWN_SECONDS = 2.0


def description(*nodes: str) -> LaunchDescription:
    """Launches these nodes, and a player and RViz if asked."""

    def actions(context: LaunchContext) -> list[Action]:
        arguments = Arguments(context)
        try:
            return Processes(nodes, arguments).actions()
        except USER_ERRORS as error:
            if not arguments.is_nested:
                raise
            get_logger("sold2_ros").error(f"Not starting {' or '.join(nodes)}: {error}")  # Raising would end the robot.
            return []

    # The group keeps our defaults from becoming those of an including file's arguments of the same names.
    return LaunchDescription([GroupAction([*declarations(nodes), OpaqueFunction(function=actions)])])


class Processes:
    def __init__(self, nodes: Sequence[str], arguments: Arguments) -> None:
        self._nodes = nodes
        self._arguments = arguments
        self._selection = nodes[0] if len(nodes) == 1 else "both"  # As the player and the RViz layouts name it.
        self._namespace = arguments.text("namespace") if arguments.is_set("namespace") else None
        self._respawn = arguments.is_passed("respawn") and arguments.is_true("respawn")
        self._topics = self._input_topics()
        self._parameters = {node: self._given_parameters(node) for node in nodes}
        self._processes: list[Action] = []

    def actions(self) -> list[Action]:
        files = self._parameter_files()
        for node in self._nodes:
            overrides = [overriding_file(node, self._parameters[node])] if self._parameters[node] else []
            self._processes.append(self._executable(f"{node}_node", files + overrides, self._respawn))
        if self._arguments.is_set("bag"):
            self._processes.append(self._player())
        if self._arguments.is_true("rviz"):
            self._processes.append(self._rviz())
        return self._processes

    def _input_topics(self) -> dict[str, str]:
        topics = {}
        for node in self._nodes:
            for name in INPUTS[node]:
                if self._arguments.is_set(short_name(name)):
                    topics[name] = self._arguments.text(short_name(name))
                elif name == "camera_info":
                    topics[name] = camera_info_beside(topics["image"])
                else:
                    topics[name] = name
        return topics

    def _parameter_files(self) -> list[Path]:
        if not self._arguments.is_set("params_file"):
            return []
        file = Path(self._arguments.text("params_file")).expanduser().resolve(strict=True)
        namespace = prefix_namespace(self._arguments.pushed_namespace(), self._namespace)
        check_addresses_any(file, [prefix_namespace(namespace, node) for node in self._nodes])
        return [file]

    def _given_parameters(self, node: str) -> dict[str, Any]:
        parameters = self._clock_parameter()
        for name, spec in parameters_of(node).items():
            argument = argument_for(name, node, self._nodes)
            if self._arguments.is_passed(argument):
                parameters[name] = self._arguments.checked(argument, spec)
        if node == "line_detector":
            self._add_transports(parameters)
            if self._arguments.text("bag") == ROOM:
                parameters = ROOM_MAP | parameters
        return parameters

    def _add_transports(self, parameters: dict[str, Any]) -> None:
        for name in ("image", "depth"):
            topic = self._topics[name]
            if self._arguments.is_set("bag"):  # The player decompresses, whatever was asked for.
                parameters[f"{name}_transport"] = "raw"
            elif topic != base_topic(topic):  # A topic that ends in a transport asks for it.
                parameters.setdefault(f"{name}_transport", topic.rpartition("/")[2])

    def _clock_parameter(self) -> dict[str, Any]:
        if not self._arguments.is_set("use_sim_time"):
            return {}
        return {"use_sim_time": self._arguments.is_true("use_sim_time")}

    def _player(self) -> Action:
        playback = {
            "bag": self._arguments.text("bag"),
            "feeds": self._selection,
            "loop": self._arguments.is_true("loop"),
            "clock": self._arguments.is_true("use_sim_time"),
        }
        return self._executable("bag_player", [overriding_file("bag_player", playback)], respawn=False)

    def _executable(self, name: str, parameter_files: list[Path], respawn: bool) -> Action:
        return Node(
            package="sold2_ros",
            executable=name,
            namespace=self._namespace,
            parameters=parameter_files,
            remappings=list(self._topics.items()),
            output="screen",
            respawn=respawn,
            respawn_delay=RESPAWN_SECONDS,
            on_exit=None if respawn else self._stop_the_others_on_failure,
        )

    def _rviz(self) -> Action:
        layout = Path(get_package_share_directory("sold2_ros"), "config", f"{self._selection}.rviz")
        is_compressed = self._parameters.get("line_detector", {}).get("image_transport") == "compressed"
        display = display_of(layout, self._nodes, self._topics, is_compressed)
        return Node(
            package="rviz2",
            executable="rviz2",
            namespace=self._namespace,
            arguments=["-d", str(display.layout), "-f", self._arguments.text("fixed_frame")],
            parameters=[self._clock_parameter()],
            remappings=display.remappings,
            output="screen",
        )

    def _stop_the_others_on_failure(self, event: ProcessExited, context: LaunchContext) -> list[Action]:
        """Stops this file's other processes, or a player would wait for ever on the node that failed.

        Inside a robot's launch file with no bag, the other node keeps running.
        """
        is_on_a_robot = self._arguments.is_nested and not self._arguments.is_set("bag")
        if event.returncode == 0 or is_on_a_robot or context.is_shutdown:
            return []
        others = [process for process in self._processes if process is not event.action]
        return [EmitEvent(event=ShutdownProcess(process_matcher=lambda process: process in others))]
