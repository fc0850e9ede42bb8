"""The settings that lie between a camera's messages and the detector. They import nothing heavy."""

import re
from dataclasses import dataclass
from pathlib import Path

from sold2_ros.lines.mapping.settings import check_map_name
from sold2_ros.recordings.topic_names import says_rectified
from sold2_ros.setting import Checked, setting


@dataclass(frozen=True)
class Transports(Checked):
    image_transport: str = setting("raw", "compressed reads image/compressed.", choices=("raw", "compressed"))
    depth_transport: str = setting(
        "raw", "compressedDepth reads depth/compressedDepth.", choices=("raw", "compressedDepth")
    )


@dataclass(frozen=True)
class Description(Checked):
    descriptor: str = setting("", "The path of a line descriptor's weights file. Empty takes the bundled one.")


@dataclass(frozen=True)
class Region(Checked):
    """Where lines are wanted. With both settings, that is where both say so."""

    mask: str = setting("", "An image file of the images' size: white where lines are wanted, and black elsewhere.")
    roi: str = setting("", "The rectangle in which lines are wanted, in the image's pixels: x,y,width,height.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.roi:
            self.rectangle()

    def rectangle(self) -> tuple[int, int, int, int]:
        numbers = re.fullmatch(",".join([r" *(\d{1,9}) *"] * 4), self.roi)
        if numbers is None:
            raise ValueError(f"roi must be four whole numbers, x,y,width,height, not {self.roi!r}")
        left, top, width, height = map(int, numbers.groups())
        if width == 0 or height == 0:
            raise ValueError(f"roi must have a width and a height over 0, unlike {self.roi!r}")
        return left, top, width, height


@dataclass(frozen=True)
class Geometry(Checked):
    image_is: str = setting(
        "auto",
        "Whether the image still has its distortion. auto: rectified if the topic says rect or undistort.",
        choices=("auto", "raw", "rectified"),
    )
    depth_tolerance: float = setting(0.02, "Seconds by which the stamps of an image and its depth may differ.", (0, 10))
    check_depth_frame: bool = setting(True, "Refuse depth in another frame than the image's, as not registered.")

    def is_rectified(self, topic: str) -> bool:
        if self.image_is == "auto":
            return says_rectified(topic)
        return self.image_is == "rectified"


@dataclass(frozen=True)
class Origin(Checked):
    recorded_topic: str = setting(
        "", "The topic that replayed images were recorded from, for image_is to judge by. The bag player sets it."
    )

    def topic_of(self, subscribed_topic: str) -> str:
        """The camera's own name for its images."""
        return self.recorded_topic if self.recorded_topic else subscribed_topic


@dataclass(frozen=True)
class MarkerStyle(Checked):
    marker_distance: float = setting(1.0, "Metres from the camera to the plane that the markers lie on.", (0.02, 100))
    marker_width: float = setting(2.0, "The markers' width, in pixels of the image.", (0.1, 100))
    marker_3d_width: float = setting(0.01, "The 3D markers' width, in metres.", (0.0001, 10))
    frame_locked: bool = setting(False, "Have RViz move the markers with the camera's frame between images.")
    assumed_fov: float = setting(60.0, "The horizontal field of view, in degrees, without a calibration.", (1, 170))
    colour_by: str = setting(
        "score", "What the colours of markers, markers_3d and overlay show.", choices=("score", "id")
    )


@dataclass(frozen=True)
class Placement(Checked):
    map_frame: str = setting("", "The fixed frame in which 3D lines are fused into a map. Empty makes no map.")
    map_poses: str = setting("tf", "Where the camera's poses in map_frame come from.", choices=("tf", "odom"))


@dataclass(frozen=True)
class MapOutput(Checked):
    map_rate: float = setting(2.0, "The most times a second that the map is published.", (0.01, 30))
    map_line_width: float = setting(0.01, "The width of the map's markers, in metres.", (0.0001, 10))
    map_file: str = setting("", "The .ply or .obj file that save_map replaces. Empty: a new line_map_DATE_TIME.ply.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.map_file:
            check_map_name(Path(self.map_file))
