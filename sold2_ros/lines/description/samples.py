"""Chooses the places along each segment at which the image is looked at."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.lines.polylines import Polylines, lengths_of

SPACING = 24  # Pixels.
MAX_SAMPLES = 8
MIN_LENGTH = 1e-3  # A shorter piece has no direction, and is taken to point along x.


class Samples(NamedTuple):
    frames: NDArray[np.float32]  # (S, 4): x, y, and the unit vector that has the brighter side on its left.
    counts: NDArray[np.int64]  # (N,): how many belong to each segment, in their order. Each has at least one.


def samples_along(polylines: Polylines, is_backwards: NDArray[np.bool_]) -> Samples:
    """Evenly spaced samples, as many as each segment's length calls for."""
    pieces = polylines.pieces
    true_lengths = lengths_of(pieces)
    piece_lengths = np.maximum(true_lengths, MIN_LENGTH, dtype=np.float64)
    lengths = polylines.sum_by_segment(piece_lengths)
    counts = np.minimum(lengths / SPACING + 0.5, MAX_SAMPLES).astype(np.int64).clip(min=1)

    # With all the pieces laid end to end, one distance says where a sample is.
    owners = np.repeat(np.arange(len(counts)), counts)
    number_in_owner = np.arange(len(owners)) - _starts(counts)[owners]
    distances = _starts(lengths)[owners] + (number_in_owner + 0.5) * (lengths / counts)[owners]
    piece_starts = _starts(piece_lengths)
    on_piece = np.searchsorted(piece_starts, distances, side="right") - 1

    directions = (pieces[:, 1] - pieces[:, 0]) / piece_lengths[:, None]
    directions[true_lengths < MIN_LENGTH] = (1, 0)
    directions = directions.take(on_piece, axis=0)
    frames = np.empty((len(owners), 4), np.float32)
    frames[:, :2] = pieces[:, 0].take(on_piece, axis=0) + directions * (distances - piece_starts[on_piece])[:, None]
    frames[:, 2:] = directions * np.where(is_backwards, -1, 1)[owners, None]
    return Samples(frames, counts)


def _starts(sizes: NDArray[np.number]) -> NDArray[np.number]:
    """Where each of several things begins, if they are laid end to end."""
    return sizes.cumsum() - sizes
