"""Declares a setting once, for the dataclass, the ROS parameter, the command flag and the docs."""

from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, TypeVar

T = TypeVar("T", bool, int, float, str)


@dataclass(frozen=True)
class Spec:
    """What a setting means and which values it takes."""

    default: bool | int | float | str
    help: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def kind(self) -> type:
        return type(self.default)

    @property
    def allowed(self) -> str:
        if self.limits:
            return f"{self.limits[0]:g} to {self.limits[1]:g}"
        return " or ".join(self.choices) or {bool: "true or false", str: "text"}[self.kind]

    @property
    def shown(self) -> str:
        """The default, as a person would write it."""
        return f"{self.default:.3g}" if self.kind is float else str(self.default).lower() or "empty"

    def checked(self, name: str, value: Any) -> Any:
        """Return `value` as this setting's own type, so that 1 serves for 1.0, or raise ValueError."""
        if self.limits:
            number = isinstance(value, Integral if self.kind is int else Real) and not isinstance(value, bool)
            valid = number and self.limits[0] <= value <= self.limits[1]
        else:
            valid = isinstance(value, self.kind) and (not self.choices or value in self.choices)
        if not valid:
            noun = {int: "a whole number from ", float: "a number from "}.get(self.kind, "")
            raise ValueError(f"{name} must be {noun}{self.allowed}, not {value!r}")
        return self.kind(value)


def setting(default: T, help: str, limits: tuple[float, float] | None = None, choices: tuple[str, ...] = ()) -> T:
    """A dataclass field that carries its own help and range."""
    return field(default=default, metadata={"spec": Spec(default, help, limits, choices)})


def specs(settings: Any) -> dict[str, Spec]:
    """The settings of a dataclass, by name."""
    return {each.name: each.metadata["spec"] for each in fields(settings)}


class Checked:
    """Base of a frozen dataclass of settings: no instance holds a bad value."""

    def __post_init__(self) -> None:
        for name, spec in specs(self).items():
            object.__setattr__(self, name, spec.checked(name, getattr(self, name)))
