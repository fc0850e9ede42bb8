"""Shows segments to a person: a colour for each score or id, and pictures with the segments drawn on it."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.images.working_image import as_uint8
from sold2_ros.lines.segments import Segments

WEAK_SCORE = 0.3
# Blue for the weakest, through green and yellow, to red. The colour map's dark ends would vanish on a photo.
PALETTE = cv2.applyColorMap(np.linspace(40, 225, 256).astype(np.uint8), cv2.COLORMAP_TURBO).reshape(256, 3)
# Full hues. Each is far round the colour wheel from the one before, so lines that were numbered together differ.
ID_HSV = np.array([[(99 * shade % 256, 255, 255) for shade in range(256)]], np.uint8)
ID_PALETTE = cv2.cvtColor(ID_HSV, cv2.COLOR_HSV2BGR_FULL).reshape(256, 3)
UNMATCHED_COLOUR = (150, 150, 150)
# Red, green and blue for x, y and z, as in RViz. The label -1 takes the last row.
AXIS_PALETTE = np.array([(40, 40, 255), (40, 220, 40), (255, 120, 30), UNMATCHED_COLOUR], np.uint8)
SUBPIXEL_BITS = 4
SIDE_PER_THICKNESS = 800  # Lines are a pixel thick for this many pixels of the image's longer side.


def shades(scores: NDArray[np.float32]) -> NDArray[Any]:
    """Each score's row of PALETTE, which is 8-bit BGR."""
    return np.interp(scores, (WEAK_SCORE, 1), (0, 255)).astype(int)


def id_shades(ids: NDArray[np.int64]) -> NDArray[Any]:
    """Each id's row of ID_PALETTE."""
    return ids % len(ID_PALETTE)


def draw_overlay(image: NDArray[Any], segments: Segments, ids: NDArray[np.int64] | None = None) -> NDArray[Any]:
    """A BGR copy of the image, with the best segments on top. They are coloured by score, or by their `ids`."""
    canvas = _canvas(image)
    colours = PALETTE[shades(segments.scores)] if ids is None else ID_PALETTE[id_shades(ids)]
    _draw(canvas, segments.endpoints[::-1], colours[::-1])
    return canvas


def draw_directions(image: NDArray[Any], segments: Segments, labels: NDArray[np.int64]) -> NDArray[Any]:
    """A BGR copy of the image, with the segments in the colours of their Manhattan axes."""
    canvas = _canvas(image)
    _draw(canvas, segments.endpoints[::-1], AXIS_PALETTE[labels[::-1]])
    return canvas


def draw_matches(
    first_image: NDArray[Any], first: Segments, second_image: NDArray[Any], second: Segments, pairs: NDArray[np.int64]
) -> NDArray[Any]:
    """The images side by side. Both segments of a pair have one colour, and those of no pair are grey."""
    height = max(len(first_image), len(second_image))
    colours = ID_PALETTE[id_shades(np.arange(len(pairs)))]
    halves = []
    for image, segments, rows in ((first_image, first, pairs[:, 0]), (second_image, second, pairs[:, 1])):
        canvas = cv2.convertScaleAbs(_canvas(image), alpha=0.6)  # Dimmed, so that the hues can be told apart.
        unmatched = np.delete(segments.endpoints, rows, axis=0)
        _draw(canvas, unmatched, np.tile(UNMATCHED_COLOUR, (len(unmatched), 1)))
        _draw(canvas, segments.endpoints[rows], colours, boldness=2)
        halves.append(np.pad(canvas, ((0, height - len(canvas)), (0, 0), (0, 0))))
    return np.hstack(halves)


def _canvas(image: NDArray[Any]) -> NDArray[Any]:
    image = as_uint8(image)
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image[..., :3].copy()


def _draw(canvas: NDArray[Any], endpoints: NDArray[Any], colours: NDArray[Any], boldness: int = 1) -> None:
    thickness = boldness * max(round(max(canvas.shape[:2]) / SIDE_PER_THICKNESS), 1)
    fixed_point_ends = np.rint(endpoints * 2**SUBPIXEL_BITS).astype(int).tolist()
    for (start, end), colour in zip(fixed_point_ends, colours.tolist(), strict=True):
        cv2.line(canvas, start, end, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)
