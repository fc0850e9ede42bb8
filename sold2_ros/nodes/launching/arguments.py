"""The launch arguments: which there are, and what the user gave."""

from collections.abc import Sequence
from typing import Any

from launch import LaunchContext
from launch.actions import DeclareLaunchArgument
from launch.logging import get_logger

from sold2_ros.clouds.settings import MatchSetup, Scoring, Thresholds
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.nodes.common.settings import Startup, Timeouts
from sold2_ros.nodes.launching.inclusion import current_inclusion
from sold2_ros.pipelines.lines.settings import (
    Description,
    Geometry,
    MapOutput,
    MarkerStyle,
    Origin,
    Placement,
    Region,
    Transports,
)
from sold2_ros.recordings.topics import CAMERA_INPUTS, MATCH_INPUTS, POSE_INPUTS, short_name
from sold2_ros.runtime.threads import Threads
from sold2_ros.setting import Spec, specs

UNSET = ""  # A launch argument is always text.
TRUTH_VALUES = {"true": True, "1": True, "false": False, "0": False}  # As launch's own conditions read them.
COMMON = {
    "namespace": (UNSET, "The namespace of the nodes."),
    "params_file": (UNSET, "A YAML file of parameters. Launch arguments override it."),
    "respawn": (UNSET, "Set to true to start a node again whenever it ends."),
    "use_sim_time": (UNSET, "Follow /clock, which bag:= then publishes."),
    "bag": (UNSET, "A bag, a video or a folder of photos to replay into the nodes. 'room' is a generated scene."),
    "loop": ("false", "Replay the bag again and again."),
    "rviz": ("false", "Open RViz with a ready layout."),
    "fixed_frame": ("camera_optical_frame", "RViz's fixed frame: the data's frame_id, or one that TF links to it."),
}
INPUTS = {"line_detector": CAMERA_INPUTS | POSE_INPUTS, "match_diagnostics": MATCH_INPUTS}
OWN_SETTINGS = {
    "line_detector": (
        Setup,
        Description,
        Transports,
        Settings,
        Region,
        Geometry,
        Origin,
        MarkerStyle,
        Placement,
        MapSettings,
        MapOutput,
    ),
    "match_diagnostics": (MatchSetup, Scoring, Thresholds),
}
SHARED_SETTINGS = (Startup, Threads, Timeouts)  # One argument sets these for both nodes.


def declarations(nodes: Sequence[str]) -> list[DeclareLaunchArgument]:
    arguments = {}
    for node in nodes:
        for name in INPUTS[node]:
            default = "camera_info beside the image topic" if name == "camera_info" else name
            text = f"The topic for {name}, in the bag too if one plays. Unset: {default}."
            arguments[short_name(name)] = (UNSET, text)
    arguments |= COMMON
    for node in nodes:
        for name, spec in parameters_of(node).items():
            text = f"{spec.help} Unset: as in params_file, or {spec.shown}."
            arguments[argument_for(name, node, nodes)] = (UNSET, text)
    return [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]


def parameters_of(node: str) -> dict[str, Spec]:
    return _specs_of(*OWN_SETTINGS[node], *SHARED_SETTINGS)


def argument_for(parameter: str, node: str, nodes: Sequence[str]) -> str:
    """The second node's parameters get `match_` where the first has one of the same name."""
    first_node = nodes[0]
    if node != first_node and parameter in _specs_of(*OWN_SETTINGS[first_node]):
        return f"match_{parameter}"
    return parameter


def _specs_of(*groups: type) -> dict[str, Spec]:
    return {name: spec for group in groups for name, spec in specs(group).items()}


class Arguments:
    """The values of one launch."""

    def __init__(self, context: LaunchContext) -> None:
        self._values = dict(context.launch_configurations)
        self.is_nested, self._passed = current_inclusion(context)

    def text(self, name: str) -> str:
        return str(self._values[name])

    def is_set(self, name: str) -> bool:
        return self.text(name) != UNSET

    def is_passed(self, name: str) -> bool:
        """Whether it was set for our file. A robot's own `model` or `radius` has another meaning."""
        if self.is_set(name) and name not in self._passed:
            get_logger("sold2_ros").info(f"Not using {name}:={self.text(name)}, which was not passed to the include.")
        return self.is_set(name) and name in self._passed

    def is_true(self, name: str) -> bool:
        return self.is_set(name) and self.checked(name, Spec(False, ""))

    def checked(self, name: str, spec: Spec) -> Any:
        """The value in its setting's type. Raises ValueError if the setting does not allow it."""
        return spec.checked(name, _parsed(self.text(name), spec.kind))

    def pushed_namespace(self) -> str | None:
        """What an including file has set with PushRosNamespace."""
        return self._values.get("ros_namespace")


def _parsed(text: str, kind: type) -> Any:
    """Text that is not of the type stays text, for its setting to refuse."""
    if kind is bool:
        return TRUTH_VALUES.get(text.lower(), text)
    try:
        return kind(text)
    except ValueError:
        return text
