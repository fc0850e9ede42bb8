"""The Manhattan frame: the three orthogonal directions that a built scene's edges follow."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from sold2_ros.geometry.camera import Camera
from sold2_ros.geometry.endpoints import as_endpoints
from sold2_ros.lines.vanishing.arcs import arcs_of
from sold2_ros.lines.vanishing.search import polished, search
from sold2_ros.lines.vanishing.support import is_supported

MIN_SEGMENTS = 6
LABEL_SINE = np.sin(np.radians(2))
LABEL_PIXELS = 0.5  # A short segment's direction is less exact, so its ends may miss by this much instead.
NO_AXIS = -1
RENAMINGS = Rotation.create_group("O").as_matrix().round()  # The 24 right-handed ways to name and sign three axes.
UPRIGHT = np.array([[0.0, -1, 0], [0, 0, -1], [1, 0, 0]])  # In the optical frame: x ahead, y left and z up.


@dataclass(frozen=True, eq=False)
class ManhattanFrame:
    """`rotation` has the three directions as its columns, in the optical frame, and is right-handed.

    `labels` has each segment's column, or -1 for a segment that follows none.
    """

    rotation: NDArray[np.float64]
    labels: NDArray[np.int64]


def manhattan_frame(
    segments: ArrayLike, camera: Camera, previous: ManhattanFrame | None = None
) -> ManhattanFrame | None:
    """The scene's directions, or None if the segments do not settle them.

    The axes are named and signed to lie nearest to those of `previous`, or else to x ahead, y left and z up.
    """
    endpoints = as_endpoints(segments)
    if not isinstance(camera, Camera):
        raise ValueError(f"a Manhattan frame needs a Camera, not {type(camera).__name__}")
    arcs, rows = arcs_of(endpoints, camera)
    if len(rows) < MIN_SEGMENTS:
        return None
    candidates = search(arcs)
    best = candidates.scores.argmax()
    axes, score = candidates.axes[best], candidates.scores[best]
    if score == 0:  # All the segments lie on one line.
        return None
    rotation = _named_like(polished(arcs, axes).T, UPRIGHT if previous is None else previous.rotation)
    sines = arcs.sines(rotation.T)
    if not is_supported(arcs, sines, rival=candidates.rival_score(axes) / score):
        return None
    fits = sines.min(axis=0) < np.maximum(LABEL_SINE, LABEL_PIXELS / arcs.half_lengths)
    labels = np.full(len(endpoints), NO_AXIS, np.int64)
    labels[rows[fits]] = sines.argmin(axis=0)[fits]
    return ManhattanFrame(rotation, labels)


def warm_up() -> None:
    """Compiles or loads the search, so that no frame waits for it."""
    segments = np.random.default_rng(0).uniform(0, 500, (2 * MIN_SEGMENTS, 2, 2))
    manhattan_frame(segments, Camera(500, 500, 250, 250))


def _named_like(rotation: NDArray[np.float64], reference: NDArray[np.float64]) -> NDArray[np.float64]:
    candidates = rotation @ RENAMINGS
    return candidates[(candidates * reference).sum(axis=(1, 2)).argmax()]
