"""Whether the lines support a frame, or would have fitted some frame as well by chance."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

from sold2_ros.lines.vanishing.arcs import Arcs

MIN_LENGTH_SHARE = 0.2
CLUTTER_LENGTH_SHARE = 0.4  # A frame that explains less may be one of many: each thing on a desk has its own.
MAX_RIVAL_IN_CLUTTER = 0.7
ANGLES = np.radians([0.5, 1, 2])  # Chance is judged at each. Few exact lines are as telling as many rough ones.
MAX_FALSE_ALARMS = 1e-4  # The frames expected to fit this well, among lines of random direction.


def is_supported(arcs: Arcs, sines: NDArray[np.float64], rival: float) -> bool:
    """`sines` is (3, N). `rival` is the next best frame's score, as a share of this one's."""
    fits = sines < math.sin(ANGLES[-1])
    length_share = np.average(fits.any(axis=0), weights=arcs.half_lengths)
    if length_share < MIN_LENGTH_SHARE:
        return False
    if length_share < CLUTTER_LENGTH_SHARE and rival > MAX_RIVAL_IN_CLUTTER:
        return False
    # One direction leaves the turn about it open, so the other two must hold without its lines.
    main_axis = fits.sum(axis=1).argmax()
    others = np.delete(sines, main_axis, axis=0).compress(~fits[main_axis], axis=1)
    return max(_false_alarms(sines, freedoms=3), _false_alarms(others, freedoms=1)) < MAX_FALSE_ALARMS


def _false_alarms(sines: NDArray[np.float64], freedoms: int) -> float:
    """How often as many random lines would fit as well, to axes that were free to turn in so many ways."""
    axis_count, line_count = sines.shape
    fitting = (sines.min(axis=0) < np.sin(ANGLES)[:, None]).sum(axis=1)
    chance_of_one = axis_count * 2 * ANGLES / math.pi
    chance_of_as_many = bdtrc(fitting - 1, line_count, chance_of_one)
    distinct_frames = (math.pi / 4 / ANGLES) ** freedoms  # A quarter turn gives the same frame again.
    return float((distinct_frames * chance_of_as_many).min())
