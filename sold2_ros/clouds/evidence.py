"""What a verdict rests on: a report's figures, and what is known about its inputs."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sold2_ros.clouds.consensus import Consensus
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.scale import WrongScale
from sold2_ros.geometry.rigid import Transform


class NoPose(NamedTuple):
    """Stands for a transform that is not known."""

    reason: str
    is_fault: bool = False  # There is a source of poses, and it failed.


class RowCounts(NamedTuple):
    """Of a scan as it was given, before any pooling."""

    kept: int
    dropped: int

    @classmethod
    def of(cls, is_usable: NDArray[np.bool_]) -> "RowCounts":
        return cls(kept=int(is_usable.sum()), dropped=int((~is_usable).sum()))


@dataclass(frozen=True)
class Evidence:
    report: Report
    rows: dict[str, RowCounts]  # Of the "reference" and the "source".
    shared_superpoints: int  # How many overlap the other scan, in the scan where that number is smaller.
    has_positions: bool = False  # Only then was a consensus looked for.
    consensus: Consensus | None = None
    pose: Transform | NoPose | None = None  # None if the caller gave overlaps, but not the pose behind them.
    wrong_scale: WrongScale | None = None
