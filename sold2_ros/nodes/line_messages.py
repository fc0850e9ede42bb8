"""Builds the line detector's three outputs."""

from typing import Any

import numpy as np
from cv_bridge import CvBridge
from numpy.typing import NDArray
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from sold2_ros.lines.camera import Projection
from sold2_ros.lines.overlay import draw_overlay, score_colours
from sold2_ros.lines.segments import Segments
from sold2_ros.messages.markers import MarkerStyle
from sold2_ros.messages.point_cloud import cloud_fields
from sold2_ros.messages.segments import FIELDS
from sold2_ros.nodes.markers import Layer, marker_array

_BRIDGE = CvBridge()


def segments_message(header: Header, segments: Segments) -> PointCloud2:
    return PointCloud2(header=header, **cloud_fields(FIELDS, segments.table(), PointField))


def markers_message(header: Header, segments: Segments, camera: Projection, style: MarkerStyle) -> bytes:
    points = camera.on_plane(segments.endpoints.reshape(-1, 2), style.marker_distance)
    colours = np.column_stack([score_colours(segments.scores)[:, ::-1] / 255, np.ones(len(segments))])
    width = style.marker_width * style.marker_distance / camera.fx
    lines = Layer("lines", Marker.LINE_LIST, width, points, colours.repeat(2, axis=0))
    return marker_array(header, [lines], style.frame_locked)


def overlay_message(header: Header, image: NDArray[Any], segments: Segments) -> Image:
    # Naming the encoding to cv_bridge would call its compiled part, which crashes where NumPy is newer than it.
    message = _BRIDGE.cv2_to_imgmsg(draw_overlay(image, segments))
    message.header, message.encoding = header, "bgr8"
    return message
