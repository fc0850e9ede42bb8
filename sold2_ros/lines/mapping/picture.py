"""Draws a wireframe from several sides."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sold2_ros.lines.images.overlay import PALETTE, SUBPIXEL_BITS

SIDE = 640  # Pixels, of each view.
MARGIN = 24
BACKGROUND = (32, 28, 26)
TEXT_COLOUR = (200, 200, 200)
# Degrees by which the viewer goes round the scene from where the camera stood, and looks down on it.
VIEWS = {"from the left": (30, 20), "from the right": (-30, 20), "from above": (0, 90)}
OUTLIER_PERCENT = 1  # Of the ends, on each side. So a few far lines do not shrink the rest.


def draw_map(endpoints: NDArray[Any], camera_rotation: NDArray[Any]) -> NDArray[np.uint8]:
    """Orthographic BGR views, coloured by height. A camera's rotation in the map says where up and ahead are."""
    origin = endpoints[0, 0] if len(endpoints) else 0
    lines = (endpoints - origin) @ _levelled(camera_rotation)
    colours = PALETTE[height_shades(endpoints, camera_rotation)]
    views = []
    for title, (around, down) in VIEWS.items():
        turn = Rotation.from_euler("yx", [-around, down], degrees=True).as_matrix()
        views.append(_view(lines @ turn.T, colours, title))
    return np.hstack(views)


def height_shades(endpoints: NDArray[Any], camera_rotation: NDArray[Any]) -> NDArray[Any]:
    """Each line's row of PALETTE, from blue for the lowest to red for the highest."""
    if len(endpoints) == 0:
        return np.empty(0, int)
    heights = -endpoints.mean(axis=1) @ _levelled(camera_rotation)[:, 1]
    limits = np.percentile(heights, [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT])
    return np.interp(heights, limits, (0, len(PALETTE) - 1)).astype(int)


def _levelled(camera_rotation: NDArray[Any]) -> NDArray[np.float64]:
    """Columns for right, down and ahead. Down is the axis of the map that is nearest to the camera's own."""
    camera_right, camera_down, _ = camera_rotation.T
    axis = np.abs(camera_down).argmax()
    down = np.eye(3)[axis] * np.sign(camera_down[axis])
    ahead = np.cross(camera_right, down)
    ahead /= np.linalg.norm(ahead)
    return np.column_stack([np.cross(down, ahead), down, ahead])


def _view(lines: NDArray[Any], colours: NDArray[Any], title: str) -> NDArray[np.uint8]:
    canvas = np.full((SIDE, SIDE, 3), BACKGROUND, np.uint8)
    if len(lines):
        low, high = np.percentile(lines[..., :2].reshape(-1, 2), [OUTLIER_PERCENT, 100 - OUTLIER_PERCENT], axis=0)
        pixels_per_metre = (SIDE - 2 * MARGIN) / max((high - low).max(), 1e-3)
        pixels = (lines[..., :2] - (low + high) / 2) * pixels_per_metre + SIDE / 2
        fixed_point = np.rint(pixels.clip(-1e6, 1e6) * 2**SUBPIXEL_BITS).astype(int).tolist()
        for row in np.argsort(-lines[:, :, 2].mean(axis=1)):  # Far lines first.
            start, end = fixed_point[row]
            cv2.line(canvas, start, end, colours[row].tolist(), 1, cv2.LINE_AA, SUBPIXEL_BITS)
        title += f", {SIDE / pixels_per_metre:.1f} m wide"
    cv2.putText(canvas, title, (8, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, TEXT_COLOUR, 1, cv2.LINE_AA)
    return canvas
