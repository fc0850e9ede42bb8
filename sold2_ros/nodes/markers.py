"""Builds marker arrays from NumPy arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from sold2_ros.messages.markers import STAND_IN, with_points


class Layer(NamedTuple):
    """One marker. It replaces the last of its name, so one without points clears the view."""

    name: str
    type: int
    size: float  # Metres.
    points: NDArray[Any]
    colours: NDArray[Any]  # RGBA from 0 to 1: one for all, or one for each point.


def marker_array(header: Header, layers: Sequence[Layer], frame_locked: bool = False) -> bytes:
    """A serialised MarkerArray."""
    markers = [Marker(header=header, ns=each.name, type=each.type, frame_locked=frame_locked) for each in layers]
    for marker, layer in zip(markers, layers, strict=True):
        marker.pose.orientation.w = marker.color.a = 1.0
        marker.scale.x = float(layer.size)
        marker.scale.y = marker.scale.x if layer.type == Marker.POINTS else 0.0
        marker.points = [Point(**dict(zip("xyz", STAND_IN, strict=True)))]
    cdr = serialize_message(MarkerArray(markers=markers))
    for layer in layers:
        cdr = with_points(cdr, layer.points, np.broadcast_to(layer.colours, (len(layer.points), 4)))
    return cdr
