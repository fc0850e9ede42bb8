"""From a camera's messages to lines, and to the messages that carry them."""

import time
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.detection.trial import trial_picture
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.lifting.lift import lift_segments
from sold2_ros.messages import compose
from sold2_ros.messages.camera_info import read_calibration
from sold2_ros.messages.cdr import Record, decoded, encoded
from sold2_ros.messages.image import pixels_of
from sold2_ros.pipelines.lines import outputs
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.masks import UserMask, both, without_fill
from sold2_ros.pipelines.lines.settings import Geometry, MarkerStyle, Region

FALLBACK_FRAME = "camera"
OUTPUTS_2D = ("segments", "tracks", "descriptors", "markers", "track_markers", "overlay")
OUTPUTS_3D = ("segments_3d", "markers_3d")
TRACK_OUTPUTS = ("tracks", "descriptors", "track_markers")
DIRECTION_OUTPUTS = ("orientation", "direction_markers")
COLOURED_OUTPUTS = ("markers", "markers_3d", "overlay")

Output = tuple[str, bytes]  # Its name, and the serialised message.


@dataclass(frozen=True)
class LinePipeline:
    """Its steps raise ValueError, naming the cause, for a message that they cannot use."""

    detector: LineDetector
    geometry: Geometry
    style: MarkerStyle
    user_mask: UserMask

    def detect(self, image: Record, camera_info: Record | None, topic: str) -> tuple[NDArray[Any], Detection]:
        """The image's pixels and its lines. `topic` is the camera's own name for it, which says if it is rectified."""
        message = decoded(image)
        pixels = pixels_of(message)
        height, width = pixels.shape[:2]
        info = None if camera_info is None else decoded(camera_info)
        is_rectified = self.geometry.is_rectified(topic)
        calibration = read_calibration(info, width, height, is_rectified)
        mask = self.user_mask.for_image(pixels.shape)
        if is_rectified:
            mask = both(mask, without_fill(pixels, read_calibration(info, width, height, is_rectified=False)))

        started = time.monotonic()
        segments = self.detector(pixels, calibration.camera, mask)
        detector_ms = 1e3 * (time.monotonic() - started)

        marker_header = _header_with_frame(message.header, info)
        return pixels, Detection(message.header, marker_header, pixels.shape, segments, calibration, detector_ms)

    def lift(self, detection: Detection, depth: Record) -> NDArray[np.float64]:
        """(N, 2, 3) ends in metres, which are NaN for a segment that is left out."""
        message = decoded(depth)
        calibration = detection.calibration
        if calibration.camera is None:
            raise ValueError(f"3D lines need a calibration, but {calibration.problem}")
        if self.geometry.check_depth_frame:
            _check_same_frame(detection.header, message.header)
        ends = lift_segments(detection.segments, pixels_of(message), calibration.camera, detection.shape)
        return calibration.in_frame(ends)

    def outputs_with_ids(self, wanted: Collection[str]) -> set[str]:
        """Those of the `wanted` outputs that need the frame to be tracked."""
        coloured = COLOURED_OUTPUTS if self.style.colour_by == "id" else ()
        return {*TRACK_OUTPUTS, *coloured}.intersection(wanted)

    def outputs_2d(self, pixels: NDArray[Any], detection: Detection, wanted: Collection[str]) -> Iterator[Output]:
        """The cheapest comes first, so that a node publishes it before it builds the next."""
        if "segments" in wanted:
            yield "segments", outputs.segments_message(detection)
        if "tracks" in wanted:
            yield "tracks", outputs.tracks_message(detection)
        if "descriptors" in wanted:
            yield "descriptors", outputs.descriptors_message(detection)
        if "markers" in wanted:
            yield "markers", outputs.markers_message(detection, self.style)
        if "track_markers" in wanted:
            yield "track_markers", outputs.markers_message(detection, replace(self.style, colour_by="id"))
        if "overlay" in wanted:
            yield "overlay", outputs.overlay_message(detection, pixels, self.style)

    def direction_outputs(self, detection: Detection, wanted: Collection[str]) -> Iterator[Output]:
        directions = detection.directions
        if directions is None:
            return
        if "orientation" in wanted and directions.rotation is not None:
            yield "orientation", outputs.orientation_message(detection, directions.rotation)
        if "direction_markers" in wanted:
            yield "direction_markers", outputs.direction_markers_message(detection, directions, self.style)

    def outputs_3d(self, detection: Detection, ends: NDArray[Any], wanted: Collection[str]) -> Iterator[Output]:
        if "segments_3d" in wanted:
            yield "segments_3d", outputs.segments_3d_message(detection, ends)
        if "markers_3d" in wanted:
            yield "markers_3d", outputs.markers_3d_message(detection, ends, self.style)

    def warm_up(self) -> None:
        """Compiles the kernels, and has rosbags write its code for each message type, so that no frame waits."""
        self.detector.warm_up()
        image = encoded(0, "", compose.image(compose.header(0, ""), trial_picture()))
        pixels, detection = replace(self, user_mask=UserMask(Region())).detect(image, camera_info=None, topic="")
        list(self.outputs_2d(pixels, detection, ("segments", "markers", "overlay")))


def _header_with_frame(header: Any, info: Any | None) -> Any:
    if header.frame_id:
        frame = header.frame_id
    elif info is not None and info.header.frame_id:
        frame = info.header.frame_id
    else:
        frame = FALLBACK_FRAME
    return compose.make("std_msgs/Header", header.stamp, frame)


def _check_same_frame(image_header: Any, depth_header: Any) -> None:
    image_frame = image_header.frame_id.lstrip("/")
    depth_frame = depth_header.frame_id.lstrip("/")
    if image_frame and depth_frame and image_frame != depth_frame:
        raise ValueError(
            f"depth is in the frame {depth_frame} and the image in {image_frame}: "
            "use depth that is registered to the image or, if it is, turn check_depth_frame off"
        )
