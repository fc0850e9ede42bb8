"""SOLD² line detection and coarse-matching diagnostics for ROS 2. Nothing exported here needs ROS."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sold2_ros.clouds.loss import circle_loss
    from sold2_ros.clouds.measure import match_report
    from sold2_ros.clouds.overlap import patch_overlaps
    from sold2_ros.clouds.report import Level
    from sold2_ros.clouds.settings import Thresholds
    from sold2_ros.geometry.camera import Camera
    from sold2_ros.lines.detection.pipeline import segments_from_maps
    from sold2_ros.lines.detector import LineDetector
    from sold2_ros.lines.lifting.lift import lift_segments
    from sold2_ros.lines.mapping.line_map import LineMap
    from sold2_ros.lines.matching.matcher import LineMatcher
    from sold2_ros.lines.segments import Segments
    from sold2_ros.lines.settings import Settings
    from sold2_ros.lines.tracking.tracker import LineTracker
    from sold2_ros.lines.vanishing.manhattan import manhattan_frame

__version__ = "0.1.0"
__all__ = [
    "Camera",
    "Level",
    "LineDetector",
    "LineMap",
    "LineMatcher",
    "LineTracker",
    "Segments",
    "Settings",
    "Thresholds",
    "circle_loss",
    "lift_segments",
    "manhattan_frame",
    "match_report",
    "patch_overlaps",
    "segments_from_maps",
]

# Imported on first use: torch takes a second to load, and `sold2 --help` should not wait for it.
_MODULE_OF = {
    "Camera": "geometry.camera",
    "lift_segments": "lines.lifting.lift",
    "LineDetector": "lines.detector",
    "LineMatcher": "lines.matching.matcher",
    "LineTracker": "lines.tracking.tracker",
    "LineMap": "lines.mapping.line_map",
    "manhattan_frame": "lines.vanishing.manhattan",
    "Segments": "lines.segments",
    "Settings": "lines.settings",
    "segments_from_maps": "lines.detection.pipeline",
    "Level": "clouds.report",
    "Thresholds": "clouds.settings",
    "circle_loss": "clouds.loss",
    "match_report": "clouds.measure",
    "patch_overlaps": "clouds.overlap",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    try:
        module = import_module(f"{__name__}.{_MODULE_OF[name]}")
    except AttributeError as error:  # Python would take it to mean that we have no such name, and drop it.
        raise ImportError(f"cannot import {name} from {__name__}: {error}") from error
    return getattr(module, name)
