"""Offers a dataclass of settings as ROS parameters."""

from dataclasses import asdict, replace
from difflib import get_close_matches
from typing import Any, Generic, TypeVar

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node
from rclpy.parameter import Parameter

from sold2_ros.setting import specs

Group = TypeVar("Group", bound=Any)


class Parameters(Generic[Group]):
    """Declares a parameter for each setting. A bad value stops the start; later it is refused and the old one stays."""

    def __init__(self, node: Node, defaults: Group, live: bool = True) -> None:
        self._node, self._defaults, self._specs = node, defaults, specs(defaults)
        for name, default in asdict(defaults).items():
            # Dynamic typing lets a file say 1 for 1.0; the settings check type and range themselves.
            spec = self._specs[name]
            descriptor = ParameterDescriptor(
                description=spec.help, additional_constraints=spec.allowed, read_only=not live, dynamic_typing=True
            )
            node.declare_parameter(name, default, descriptor)
        self.current()
        node.add_on_set_parameters_callback(self._check)

    def current(self) -> Group:
        """Read from the node each time, since another group may still refuse a change that this one accepts."""
        return replace(self._defaults, **{name: self._node.get_parameter(name).value for name in self._specs})

    def _check(self, parameters: list["Parameter[Any]"]) -> SetParametersResult:
        try:
            replace(self.current(), **{each.name: each.value for each in parameters if each.name in self._specs})
        except ValueError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)


def warn_of_unknown_parameters(node: Node) -> None:
    """ROS drops a misspelt parameter without a word. It is no error: a wildcard file may serve other nodes too."""
    known = list(node.get_parameters_by_prefix(""))
    for name in node._parameter_overrides:  # rclpy has no public view of these.
        if name not in known:
            guess = "".join(f" Did you mean {each}?" for each in get_close_matches(name, known, 1))
            node.get_logger().warning(f"Ignoring the unknown parameter {name}.{guess}")
