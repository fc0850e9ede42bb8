"""Lifts segments to 3D with a registered depth image.

Depth is at its worst on an edge, so a plane is fitted to a strip on each side and extended to the segment.
The work is in inverse depth, which is linear across a plane, and in which a stereo sensor's noise is uniform.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.geometry.endpoints import as_endpoints
from sold2_ros.kernels import Float2d, Float3d, cpu_kernel, f32, scalar
from sold2_ros.lines.lifting.paths import station_pixels
from sold2_ros.lines.lifting.plane_fit import Plane, PlaneFit, fit_plane, is_inlier, tolerance
from sold2_ros.lines.lifting.strips import (
    HOLE,
    SAMPLE_ALONG,
    SAMPLES,
    SAMPLES_PER_STATION,
    STATION_ALONG,
    STATIONS,
    Depth,
    Floats,
    Strip,
    inverse_depth_at,
    pixel_beside,
    sample_strip,
    tangent_at,
)

METRES_PER_MILLIMETRE = np.float32(0.001)
MIN_RAY_Z = 0.1  # Of a unit ray. Depth along z says nothing about what lies beside the camera.
NOMINAL_WIDTH = 640  # In a wider depth image, edges are as many times thicker, and so are the strips.
MAX_ERROR = 0.015  # The standard error of an end's depth, as a share of it.
CREASE_SIGMAS = 2  # Two planes that agree this well along a segment meet there.
SHADOW_START = 2  # Pixels from the segment.
SHADOW_END = 40
MAX_NEARER_SHARE = 0.25  # Of the stations: at how many something may be nearer than the line.


class Line(NamedTuple):
    """The inverse depth at a segment's two ends, and its standard error."""

    at_start: float
    at_end: float
    error: float


def lift_segments(
    segments: ArrayLike, depth: NDArray[Any], camera: Camera, image_shape: tuple[int, ...] | None = None
) -> NDArray[np.float32]:
    """(N, 2, 3) ends in the camera's frame, in metres, or NaN for a segment without enough valid depth.

    `depth` is along z: uint16 millimetres or float metres. Give the `image_shape` if the depth has another size.
    """
    metres = _in_metres(depth)
    depth_camera = camera if image_shape is None else _depth_camera(camera, image_shape, depth.shape)

    rays = camera.rays(as_endpoints(segments))
    at_unit_depth = rays / np.maximum(rays[..., 2:], MIN_RAY_Z)
    paths = station_pixels(at_unit_depth, depth_camera)

    strip_scale = max(depth.shape[1] / NOMINAL_WIDTH, 1.0)
    inverse_depths = np.full((len(paths), 2), np.nan, np.float32)
    _lift[len(paths)](metres, paths, strip_scale, inverse_depths)
    is_beside_camera = (rays[..., 2] < MIN_RAY_Z).any(axis=1)
    inverse_depths[is_beside_camera] = np.nan
    return (at_unit_depth / inverse_depths[..., None]).astype(np.float32)


def _in_metres(depth: NDArray[Any]) -> Depth:
    if depth.ndim != 2 or depth.size == 0 or not (depth.dtype.kind == "f" or depth.dtype == np.uint16):
        raise ValueError(f"depth must be (H, W) uint16 millimetres or float metres, not {depth.shape} {depth.dtype}")
    if depth.dtype == np.uint16:
        return np.multiply(depth, METRES_PER_MILLIMETRE, order="C")
    return np.require(depth, np.float32, ["C", "W"])


def _depth_camera(camera: Camera, image_shape: tuple[int, ...], depth_shape: tuple[int, ...]) -> Camera:
    """The image's camera at the depth's size."""
    height, width = image_shape[:2]
    depth_height, depth_width = depth_shape
    x_scale, y_scale = depth_width / width, depth_height / height
    if not math.isclose(x_scale, y_scale, rel_tol=0.01):
        raise ValueError(f"depth is {depth_width}x{depth_height}, so not registered to a {width}x{height} image")
    return camera.cropped_and_resized(0, 0, x_scale, y_scale)


@cpu_kernel
def _lift(index: int, depth: Float2d, paths: Float3d, strip_scale: float, inverse_depths: Float2d) -> None:
    """Writes the inverse depths of one segment's ends, if the depth image settles them."""
    path = paths[index]
    length = math.hypot(path[-1, 0] - path[0, 0], path[-1, 1] - path[0, 1])
    if not length > 0:
        return
    left_strip = sample_strip(depth, path, -strip_scale)
    right_strip = sample_strip(depth, path, strip_scale)
    left = fit_plane(left_strip, length)
    right = fit_plane(right_strip, length)
    if not left.is_valid and not right.is_valid:
        return

    line = _line_between(left, right)
    is_precise = line.error < MAX_ERROR * min(line.at_start, line.at_end)
    if not is_precise:
        return
    if _has_occluder(left_strip, left.plane, line) or _has_occluder(right_strip, right.plane, line):
        return
    if not left.is_valid and not _is_background(depth, path, -strip_scale, line):
        return
    if not right.is_valid and not _is_background(depth, path, strip_scale, line):
        return
    inverse_depths[index, 0] = line.at_start
    inverse_depths[index, 1] = line.at_end


@scalar
def _line_between(left_fit: PlaneFit, right_fit: PlaneFit) -> Line:
    """At a crease, both planes place the line. At an occluding edge, the nearer one does."""
    left, right = _line_on(left_fit), _line_on(right_fit)
    if not right_fit.is_valid:
        return left
    if not left_fit.is_valid:
        return right

    start_gap = left.at_start - right.at_start
    end_gap = left.at_end - right.at_end
    is_crease = max(abs(start_gap), abs(end_gap)) < CREASE_SIGMAS * math.hypot(left.error, right.error)
    if is_crease:
        left_weight = f32(right.error**2 / (left.error**2 + right.error**2))  # Each side counts by 1 / its variance.
        at_start = right.at_start + left_weight * start_gap
        at_end = right.at_end + left_weight * end_gap
        return Line(at_start, at_end, min(left.error, right.error))
    is_left_nearer = start_gap + end_gap > 0
    return left if is_left_nearer else right


@scalar
def _line_on(fit: PlaneFit) -> Line:
    return Line(fit.plane.at_start, fit.plane.at_start + fit.plane.change, fit.error)


@scalar
def _on_line(line: Line, along: float) -> float:
    return line.at_start + (line.at_end - line.at_start) * along


@scalar
def _has_occluder(strip: Strip, plane: Plane, line: Line) -> bool:
    """Whether something nearer runs beside the line. The edge may be that thing's: a pole too thin to fit."""
    is_occluder = np.empty(SAMPLES, np.bool_)
    for sample in range(SAMPLES):
        on_line = _on_line(line, SAMPLE_ALONG[sample])
        limit = f32(2) * tolerance(on_line)
        is_nearer = strip.inverse_depth[sample] > on_line + limit
        is_occluder[sample] = is_nearer & (not is_inlier(plane, strip, sample, limit))
    occluded_stations = 0
    for station in range(STATIONS):
        is_occluded = False
        for step in range(SAMPLES_PER_STATION):
            is_occluded |= is_occluder[station * SAMPLES_PER_STATION + step]
        occluded_stations += is_occluded
    return occluded_stations > MAX_NEARER_SHARE * STATIONS


@scalar
def _is_background(depth: Depth, path: Floats, side: float, line: Line) -> bool:
    """Whether the first depth on a side with no plane is no nearer than the line.

    Then the holes there are the sensor's shadow. Otherwise they may be a dark object in front, whose edge this is.
    """
    background_stations = 0
    for station in range(STATIONS):
        on_line = _on_line(line, STATION_ALONG[station])
        tangent = tangent_at(path, station)
        for offset in range(SHADOW_START, SHADOW_END):
            column, row = pixel_beside(tangent, side * f32(offset))
            inverse_depth = inverse_depth_at(depth, column, row)
            if inverse_depth != HOLE:
                background_stations += inverse_depth < on_line + tolerance(on_line)
                break
    return background_stations > (1 - MAX_NEARER_SHARE) * STATIONS
