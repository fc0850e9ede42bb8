"""The line detector's output messages, serialised."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.lines.description.network import DESCRIPTOR_SIZE
from sold2_ros.lines.images.overlay import AXIS_PALETTE, ID_PALETTE, PALETTE, id_shades, shades
from sold2_ros.lines.segments import Segments
from sold2_ros.messages import compose
from sold2_ros.messages.cdr import serialised
from sold2_ros.messages.markers import LINE_LIST, Layer, marker_array
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.pipelines.lines.detection import Detection, colouring_ids
from sold2_ros.pipelines.lines.directions import Directions
from sold2_ros.pipelines.lines.settings import MarkerStyle

FIELDS = ("u1", "v1", "u2", "v2", "score")
FIELDS_3D = (*FIELDS, "x1", "y1", "z1", "x2", "y2", "z2")
RAY_FIELDS = ("ray_x1", "ray_y1", "ray_z1", "ray_x2", "ray_y2", "ray_z2")
# PointField has no 64-bit integer, and 32 bits could run out in weeks. A float64 is exact up to 2^53.
ID_FIELD = ("id", "<f8")
TRACK_ROW = np.dtype(
    [*((name, "<f4") for name in FIELDS), ("age", "<u4"), ID_FIELD, *((name, "<f4") for name in RAY_FIELDS)]
)
DESCRIPTOR_ROW = np.dtype([ID_FIELD, ("descriptor", "<f4", DESCRIPTOR_SIZE)])


def _rgba(bgr_palette: NDArray[Any]) -> NDArray[np.float32]:
    return np.column_stack([bgr_palette[:, ::-1] / 255, np.ones(len(bgr_palette))]).astype(np.float32)


RGBA_PALETTE = _rgba(PALETTE)
RGBA_ID_PALETTE = _rgba(ID_PALETTE)
RGBA_AXIS_PALETTE = _rgba(AXIS_PALETTE)


def segments_message(detection: Detection) -> bytes:
    return serialised(compose.table(detection.header, FIELDS, detection.segments.table()))


def tracks_message(detection: Detection) -> bytes:
    """The rays are NaN without a calibration."""
    tracks = detection.tracks()
    rays = detection.rays()
    rows = np.empty(len(tracks), TRACK_ROW)
    rows["id"] = tracks.ids
    rows["age"] = tracks.ages
    for name, column in zip(FIELDS, tracks.table().T, strict=True):
        rows[name] = column
    for number, name in enumerate(RAY_FIELDS):
        rows[name] = np.nan if rays is None else rays.reshape(-1, len(RAY_FIELDS))[:, number]
    return serialised(compose.records(detection.header, rows, is_dense=rays is not None))


def descriptors_message(detection: Detection) -> bytes:
    tracks = detection.tracks()
    rows = np.empty(len(tracks), DESCRIPTOR_ROW)
    rows["id"] = tracks.ids
    rows["descriptor"] = tracks.descriptors
    return serialised(compose.records(detection.header, rows))


def markers_message(detection: Detection, style: MarkerStyle) -> bytes:
    curves = detection.curves()
    return _markers_over_image(detection, curves, _colours(curves, style.colour_by), style)


def direction_markers_message(detection: Detection, directions: Directions, style: MarkerStyle) -> bytes:
    curves = directions.curves(detection.calibration)
    return _markers_over_image(detection, curves, RGBA_AXIS_PALETTE.take(curves.labels, axis=0), style)


def _markers_over_image(detection: Detection, curves: Segments, colours: NDArray[Any], style: MarkerStyle) -> bytes:
    """Lines on a plane ahead of the camera, which RViz's Camera display projects back onto the image."""
    projection = detection.calibration.projection
    if projection is None:
        height, width = detection.shape[:2]
        projection = Camera.from_field_of_view(style.assumed_fov, width, height)
    points = projection.on_plane(curves.endpoints.reshape(-1, 2), style.marker_distance)
    points += detection.calibration.position
    line_width = style.marker_width * style.marker_distance / projection.fx
    layer = _lines(points, colours, line_width)
    return marker_array(detection.marker_header, [layer], style.frame_locked)


def orientation_message(detection: Detection, rotation: NDArray[Any]) -> bytes:
    return serialised(compose.orientation(detection.header, rotation))


def overlay_message(detection: Detection, pixels: NDArray[Any], style: MarkerStyle) -> bytes:
    return serialised(compose.image(detection.header, detection.drawn_on(pixels, style.colour_by)))


def segments_3d_message(detection: Detection, ends: NDArray[Any]) -> bytes:
    return serialised(compose.table(detection.header, FIELDS_3D, table_3d(detection, ends)))


def markers_3d_message(detection: Detection, ends: NDArray[Any], style: MarkerStyle) -> bytes:
    is_lifted = np.isfinite(ends).all(axis=(1, 2))
    points = ends[is_lifted].reshape(-1, 3).astype(np.float32)  # Rounded as they are in segments_3d.
    layer = _lines(points, _colours(detection.segments[is_lifted], style.colour_by), style.marker_3d_width)
    return marker_array(detection.marker_header, [layer], style.frame_locked)


def table_3d(detection: Detection, ends: NDArray[Any]) -> NDArray[np.float32]:
    """A row of FIELDS_3D for each segment that was lifted."""
    table = np.column_stack([detection.segments.table(), ends.reshape(-1, 6)]).astype(np.float32)
    return table[np.isfinite(table).all(axis=1)]


def cloud_segments(cloud: Any) -> Segments:
    """Reads the `segments` output back."""
    table = read_fields(cloud, FIELDS)
    return Segments(table[:, :4].reshape(-1, 2, 2), table[:, 4])


def _colours(segments: Segments, colour_by: str) -> NDArray[np.float32]:
    ids = colouring_ids(segments, colour_by)
    if ids is None:
        return RGBA_PALETTE.take(shades(segments.scores), axis=0)
    return RGBA_ID_PALETTE.take(id_shades(ids), axis=0)


def _lines(points: NDArray[Any], colours: NDArray[Any], width: float) -> Layer:
    return Layer("lines", LINE_LIST, width, points, colours.repeat(2, axis=0))
