"""Orders each segment's ends by which of its sides is the brighter, as LSD does.

Going from the first end to the second, on the image as it is shown, the brighter side is on the left.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.geometry.camera import Camera
from sold2_ros.kernels import Byte2d, Float1d, Float3d, cpu_kernel, f32
from sold2_ros.lines.images.sampling import bilinear
from sold2_ros.lines.polylines import Polylines, polylines_of
from sold2_ros.lines.segments import Segments

SIDE_DISTANCE = f32(1.25)  # Pixels. Further out, the two edges of a thin line would see the same two sides.
PROBE_SPACING = f32(4)
MAX_PROBES = 16


def oriented(segments: Segments, grey: NDArray[Any], lens: Camera | None = None) -> Segments:
    """The segments of a grey image, each with its brighter side on the left."""
    backwards = is_backwards(grey, polylines_of(segments.endpoints, lens))
    return replace(segments, endpoints=turned_round(segments.endpoints, backwards))


def is_backwards(grey: NDArray[Any], polylines: Polylines) -> NDArray[np.bool_]:
    """Whether each segment has its brighter side on the right."""
    contrasts = np.empty(len(polylines.pieces), np.float32)
    _left_less_right[len(contrasts)](np.require(grey, requirements=["C", "W"]), polylines.pieces, contrasts)
    return polylines.sum_by_segment(contrasts) < 0


def turned_round(endpoints: NDArray[Any], is_turned: NDArray[np.bool_]) -> NDArray[Any]:
    """The segments, with the ends of the chosen ones swapped."""
    return np.where(is_turned[:, None, None], endpoints[:, ::-1], endpoints)


@cpu_kernel
def _left_less_right(index: int, grey: Byte2d, pieces: Float3d, contrasts: Float1d) -> None:
    """The difference in brightness between a piece's sides, integrated along it."""
    start_x, start_y = pieces[index, 0, 0], pieces[index, 0, 1]
    step_x, step_y = pieces[index, 1, 0] - start_x, pieces[index, 1, 1] - start_y
    length = math.sqrt(step_x * step_x + step_y * step_y)
    if not length > 0:
        contrasts[index] = 0
        return
    left_x, left_y = step_y * SIDE_DISTANCE / length, -step_x * SIDE_DISTANCE / length
    probes = int(min(length / PROBE_SPACING + 1, MAX_PROBES))
    total = f32(0)
    for probe in range(probes):
        share = f32((probe + 0.5) / probes)
        x, y = start_x + step_x * share, start_y + step_y * share
        total += bilinear(grey, x + left_x, y + left_y) - bilinear(grey, x - left_x, y - left_y)
    contrasts[index] = total * length / probes
