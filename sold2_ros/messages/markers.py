"""How line markers look, and a fast way to fill one: a Python object for each point costs more than the detector."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sold2_ros.setting import Checked, setting

STAND_IN = (-1.25e300, 2.5e300, -3.75e300)  # A point that no other field of a marker holds.
_COUNT_BYTES = 4


@dataclass(frozen=True)
class MarkerStyle(Checked):
    marker_distance: float = setting(1.0, "Metres from the camera to the plane that the markers lie on.", (0.02, 100))
    marker_width: float = setting(2.0, "The markers' width, in pixels of the image.", (0.1, 100))
    frame_locked: bool = setting(False, "Have RViz move the markers with the camera's frame between images.")
    assumed_fov: float = setting(60.0, "The horizontal field of view, in degrees, without a calibration.", (1, 170))


def with_points(template: bytes, points: NDArray[np.float64], colours: NDArray[np.floating]) -> bytes:
    """Fill the first marker that has the stand-in as its one point and no colours, with (N, 3) points and (N, 4) RGBA.

    The middleware wrote the template, so the other fields suit its ROS distribution. No padding comes between
    the two lists and their counts, and each entry is a multiple of 8 bytes, so what follows stays aligned.
    """
    stand_in, count = np.array(STAND_IN).tobytes(), np.uint32(len(points)).tobytes()
    before, _, after = template.partition(stand_in)
    lists = (count, points.astype(np.float64).tobytes(), count, colours.astype(np.float32).tobytes())
    return b"".join([before[:-_COUNT_BYTES], *lists, after[_COUNT_BYTES:]])
