"""What is known about how well two scans' features match."""

from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Level(IntEnum):
    """The values of diagnostic_msgs/DiagnosticStatus."""

    OK = 0
    WARN = 1
    ERROR = 2


@dataclass(frozen=True, eq=False)
class Report:
    """A figure is None if it cannot be computed, as when the scans do not overlap."""

    level: Level = Level.ERROR
    message: str = ""
    loss: float | None = None
    row_loss: float | None = None
    column_loss: float | None = None
    floor: float | None = None
    shuffled_loss: float | None = None
    auc: float | None = None
    top1: float | None = None
    pir: float | None = None
    chance_pir: float | None = None
    inliers: int | None = None
    consensus_matches: int | None = None
    rotation_error: float | None = None  # Degrees.
    translation_error: float | None = None
    positives: int | None = None
    ref_nodes: int | None = None
    src_nodes: int | None = None
    ref_anchors: int | None = None
    src_anchors: int | None = None
    ref_dropped: int | None = None
    src_dropped: int | None = None
    features: str = ""  # Which features were scored, if they were read from a cloud or a file.
    # The 4x4 motion from source to reference that the top matches agree on, if there is one.
    motion: NDArray[np.floating[Any]] | None = field(default_factory=lambda: None, repr=False)
    # The loss of each input row, or NaN if the row is not an anchor.
    ref_node_loss: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0), repr=False)
    src_node_loss: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0), repr=False)
    # The reference row and the source row of each top match, best first.
    matches: NDArray[np.int64] = field(default_factory=lambda: np.zeros((0, 2), np.int64), repr=False)
    match_is_right: NDArray[np.bool_] = field(default_factory=lambda: np.zeros(0, bool), repr=False)
    # Counts of feature distances, in equal bins from 0 to 2.
    positive_histogram: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0), repr=False)
    negative_histogram: NDArray[np.float64] = field(default_factory=lambda: np.zeros(0), repr=False)

    def figures(self) -> dict[str, float]:
        """The single numbers that are known, by name."""
        figures = {}
        for attribute in fields(self):
            is_figure = attribute.default is None  # The level, the message and the arrays have other defaults.
            value = getattr(self, attribute.name)
            if is_figure and value is not None:
                figures[attribute.name] = value
        return figures
