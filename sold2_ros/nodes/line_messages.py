"""Builds the line detector's three outputs."""

from typing import Any

import numpy as np
from cv_bridge import CvBridge
from geometry_msgs.msg import Point
from numpy.typing import NDArray
from rclpy.serialization import serialize_message
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from sold2_ros.lines.camera import Projection
from sold2_ros.lines.overlay import draw_overlay, score_colours
from sold2_ros.lines.segments import Segments
from sold2_ros.messages.markers import STAND_IN, MarkerStyle, with_points
from sold2_ros.messages.segments import cloud_fields

_BRIDGE = CvBridge()


def segments_message(header: Header, segments: Segments) -> PointCloud2:
    return PointCloud2(header=header, **cloud_fields(segments, PointField))


def markers_message(header: Header, segments: Segments, camera: Projection, style: MarkerStyle) -> bytes:
    """A serialised MarkerArray. Its one marker replaces the last frame's, so an empty one clears the view."""
    marker = Marker(header=header, ns="lines", type=Marker.LINE_LIST, frame_locked=style.frame_locked)
    marker.pose.orientation.w = marker.color.a = 1.0
    marker.scale.x = style.marker_width * style.marker_distance / camera.fx
    marker.points = [Point(**dict(zip("xyz", STAND_IN, strict=True)))]
    points = camera.on_plane(segments.endpoints.reshape(-1, 2), style.marker_distance)
    colours = np.column_stack([score_colours(segments.scores)[:, ::-1] / 255, np.ones(len(segments))])
    return with_points(serialize_message(MarkerArray(markers=[marker])), points, colours.repeat(2, axis=0))


def overlay_message(header: Header, image: NDArray[Any], segments: Segments) -> Image:
    # Naming the encoding to cv_bridge would call its compiled part, which crashes where NumPy is newer than it.
    message = _BRIDGE.cv2_to_imgmsg(draw_overlay(image, segments))
    message.header, message.encoding = header, "bgr8"
    return message
