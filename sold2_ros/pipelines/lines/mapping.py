"""Builds a line map from one camera's 3D lines, each frame once its pose has come."""

from collections import deque
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.trajectory import NANOSECONDS_PER_SECOND, Header
from sold2_ros.lines.mapping.line_map import LineMap
from sold2_ros.lines.mapping.picture import draw_map, height_shades
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.lines.tracking.tracker import TrackedSegments
from sold2_ros.messages import compose
from sold2_ros.messages.cdr import serialised
from sold2_ros.messages.markers import LINE_LIST, Layer, marker_array
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.messages.poses import frame_name, read_header
from sold2_ros.pipelines.lines.camera_poses import CameraPoses
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.outputs import ID_FIELD, RGBA_PALETTE
from sold2_ros.pipelines.lines.settings import Placement

POSE_WAIT = 5 * NANOSECONDS_PER_SECOND  # By the images' stamps.
MAX_WAITING = 300  # Frames.
END_FIELDS = ("x1", "y1", "z1", "x2", "y2", "z2")
# A float32 would round UTM coordinates to half a metre.
MAP_ROW = np.dtype([*((name, "<f8") for name in END_FIELDS), ID_FIELD, ("sightings", "<u4"), ("spread", "<f4")])


class _Frame(NamedTuple):
    header: Header
    ends: NDArray[Any]
    ids: NDArray[np.int64] | None


class StreamMap:
    """`fault` says why the last frame that was tried is not in the map. It is empty if that frame is."""

    def __init__(self, placement: Placement, settings: MapSettings) -> None:
        self.placement = placement
        self.lines = LineMap(**asdict(settings))
        self.poses = CameraPoses()
        self.fault = ""
        self.unplaced = 0  # Frames that were given up,
        self.last_refusal = ""  # and the fault of the last of them.
        self._waiting: deque[_Frame] = deque()
        self._last_stamp = 0
        self._first_rotation: NDArray[Any] = np.eye(3)

    def add_frame(self, detection: Detection, ends: NDArray[Any]) -> None:
        segments = detection.segments
        ids = segments.ids if isinstance(segments, TrackedSegments) else None
        self._waiting.append(_Frame(read_header(detection.marker_header), ends, ids))
        self.place_waiting()

    def place_waiting(self, poses_have_ended: bool = False) -> None:
        """Adds the frames whose poses have come, in order, and gives up those whose poses will not."""
        while self._waiting:
            try:
                self._place(self._waiting[0])
            except ValueError as error:
                self.fault = str(error)
                if not poses_have_ended and self._oldest_may_wait():
                    return
                self.unplaced += 1
                self.last_refusal = self.fault
            self._waiting.popleft()

    def clear(self) -> None:
        self.lines.clear()
        self._waiting.clear()

    def outputs(self, marker_width: float) -> Iterator[tuple[str, bytes]]:
        """The whole map, under the stamp of the last frame in it."""
        header = compose.header(self._last_stamp, frame_name(self.placement.map_frame))
        endpoints = self.lines.endpoints
        rows = np.empty(len(endpoints), MAP_ROW)
        for name, column in zip(END_FIELDS, endpoints.reshape(-1, len(END_FIELDS)).T, strict=True):
            rows[name] = column
        rows["id"] = self.lines.ids
        rows["sightings"] = self.lines.sightings
        rows["spread"] = self.lines.spreads
        yield "map_segments", serialised(compose.records(header, rows))

        colours = RGBA_PALETTE[height_shades(endpoints, self._first_rotation).repeat(2)]
        layer = Layer("map", LINE_LIST, marker_width, endpoints.reshape(-1, 3), colours)
        # A latched map may be older than any transform that RViz has, so RViz must use the newest.
        yield "map", marker_array(header, [layer], frame_locked=True)

    def picture(self) -> NDArray[np.uint8]:
        return draw_map(self.lines.endpoints, self._first_rotation)

    def _oldest_may_wait(self) -> bool:
        waited = self._waiting[-1].header.stamp - self._waiting[0].header.stamp
        if not 0 <= waited <= POSE_WAIT or len(self._waiting) > MAX_WAITING:
            return False
        # Poses come in order: once a later frame has its own, the oldest frame's is not coming.
        return not self._has_pose(self._waiting[len(self._waiting) // 2])

    def _has_pose(self, frame: _Frame) -> bool:
        try:
            self.poses.lookup(self.placement, frame.header)
        except ValueError:
            return False
        return True

    def _place(self, frame: _Frame) -> None:
        pose = self.poses.lookup(self.placement, frame.header)
        if self.lines.frames == 0:
            self._first_rotation = pose[:3, :3]
        self.lines.add(frame.ends, pose, frame.ids)
        self._last_stamp = frame.header.stamp
        self.fault = ""


def cloud_lines(cloud: Any) -> NDArray[Any]:
    """Reads the (M, 2, 3) ends of the `map_segments` output back."""
    return read_fields(cloud, END_FIELDS).reshape(-1, 2, 3)
