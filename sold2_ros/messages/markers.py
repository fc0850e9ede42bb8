"""Serialises marker arrays straight from NumPy arrays: a Python object for each point costs more than the detector."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.messages import compose
from sold2_ros.messages.bags import serialised

LINE_LIST, POINTS = 5, 8
STAND_IN = (-1.25e300, 2.5e300, -3.75e300)  # A point that no other field of a marker holds.
_COUNT_BYTES = 4


class Layer(NamedTuple):
    """One marker. It replaces the last of its name, so one without points clears the view."""

    name: str
    type: int
    size: float  # Metres.
    points: NDArray[Any]
    colours: NDArray[Any]  # RGBA from 0 to 1: one for all, or one for each point.


def marker_array(header: Any, layers: Sequence[Layer], frame_locked: bool = False) -> bytes:
    markers = [_marker(header, layer, frame_locked) for layer in layers]
    cdr = serialised(compose.make("visualization_msgs/MarkerArray", markers))
    for layer in layers:
        cdr = _with_points(cdr, layer.points, np.broadcast_to(layer.colours, (len(layer.points), 4)))
    return cdr


def _marker(header: Any, layer: Layer, frame_locked: bool) -> Any:
    make, no_bytes = compose.make, np.empty(0, np.uint8)
    return make(
        "visualization_msgs/Marker",
        header=header,
        ns=layer.name,
        id=0,
        type=layer.type,
        action=0,
        pose=make(
            "geometry_msgs/Pose", make("geometry_msgs/Point", 0, 0, 0), make("geometry_msgs/Quaternion", 0, 0, 0, 1)
        ),
        scale=make("geometry_msgs/Vector3", layer.size, layer.size if layer.type == POINTS else 0, 0),
        color=make("std_msgs/ColorRGBA", 0, 0, 0, 1),
        lifetime=make("builtin_interfaces/Duration", 0, 0),
        frame_locked=frame_locked,
        points=[make("geometry_msgs/Point", *STAND_IN)],
        colors=[],
        texture_resource="",
        texture=make("sensor_msgs/CompressedImage", compose.header(0, ""), "", no_bytes),
        uv_coordinates=[],
        text="",
        mesh_resource="",
        mesh_file=make("visualization_msgs/MeshFile", "", no_bytes),
        mesh_use_embedded_materials=False,
    )


def _with_points(template: bytes, points: NDArray[Any], colours: NDArray[Any]) -> bytes:
    """Fill the first marker that still has the stand-in with (N, 3) points and (N, 4) RGBA.

    No padding comes between the two lists and their counts, and each entry is a multiple of 8 bytes,
    so what follows stays aligned.
    """
    stand_in, count = np.array(STAND_IN).tobytes(), np.uint32(len(points)).tobytes()
    before, _, after = template.partition(stand_in)
    lists = (count, points.astype(np.float64).tobytes(), count, colours.astype(np.float32).tobytes())
    return b"".join([before[:-_COUNT_BYTES], *lists, after[_COUNT_BYTES:]])
