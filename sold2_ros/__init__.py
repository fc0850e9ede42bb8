"""SOLD² line detection and coarse-matching diagnostics for ROS 2. Nothing exported here needs ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sold2_ros.threads import spin_briefly

if TYPE_CHECKING:
    from sold2_ros.lines.camera import Camera
    from sold2_ros.lines.depth import lift_segments
    from sold2_ros.lines.detector import LineDetector
    from sold2_ros.lines.pipeline import segments_from_maps
    from sold2_ros.lines.segments import Segments
    from sold2_ros.lines.settings import Settings
    from sold2_ros.matching.loss import circle_loss
    from sold2_ros.matching.measure import match_report
    from sold2_ros.matching.overlap import patch_overlaps
    from sold2_ros.matching.report import Level
    from sold2_ros.matching.settings import Thresholds

spin_briefly()

__version__ = "0.1.0"
__all__ = [
    "Camera",
    "Level",
    "LineDetector",
    "Segments",
    "Settings",
    "Thresholds",
    "circle_loss",
    "lift_segments",
    "match_report",
    "patch_overlaps",
    "segments_from_maps",
]

# Imported on first use: torch takes a second to load, and `sold2 --help` should not wait for it.
_HOMES = {
    "Camera": "lines.camera",
    "lift_segments": "lines.depth",
    "LineDetector": "lines.detector",
    "Segments": "lines.segments",
    "Settings": "lines.settings",
    "segments_from_maps": "lines.pipeline",
    "Level": "matching.report",
    "Thresholds": "matching.settings",
    "circle_loss": "matching.loss",
    "match_report": "matching.measure",
    "patch_overlaps": "matching.overlap",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
