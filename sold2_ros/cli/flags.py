"""Offers a dataclass of settings as command flags."""

import argparse
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.setting import specs

if TYPE_CHECKING:
    from sold2_ros.lines.detector import LineDetector


def add_flags(parser: argparse.ArgumentParser, title: str, settings: type, only: str | None = None) -> None:
    group = parser.add_argument_group(title)
    for name, spec in specs(settings).items():
        if only in (None, name):
            kind: dict[str, Any] = {"type": spec.kind, "choices": spec.choices or None}
            if spec.kind is bool:
                kind = {"action": argparse.BooleanOptionalAction}
            elif spec.limits:
                kind["metavar"] = "N"
            group.add_argument(f"--{name.replace('_', '-')}", help=f"{spec.help} Default: {spec.shown}.", **kind)


def add_detector_flags(parser: argparse.ArgumentParser) -> None:
    add_flags(parser, "detector", Setup)
    add_flags(parser, "settings (each changes the preset; the defaults shown are those of ridge)", Settings)


def detector_of(options: argparse.Namespace) -> "LineDetector":
    from sold2_ros.lines.detector import LineDetector

    setup, changes = Setup(**given(options, Setup)), given(options, Settings)
    detector = LineDetector(setup.model, setup.device, setup.settings())
    detector.settings = replace(detector.settings, **changes)
    return detector


def given(options: argparse.Namespace, settings: type) -> dict[str, Any]:
    """The settings of that dataclass which the user set, checked."""
    values = {name: getattr(options, name, None) for name in specs(settings)}
    values = {name: value for name, value in values.items() if value is not None}
    settings(**values)
    return values
