"""Junction NMS: best first, each junction removes the weaker ones round it."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, places, scalar, share, team_kernel, unsigned
from sold2_ros.lines.settings import Settings


def find_junctions(junction_map: Tensor, settings: Settings) -> Tensor:
    """The best junctions as (N, 2) float32 (x, y), best first.

    Greedy NMS in parallel rounds: a pixel that no remaining pixel outranks would be kept in any order.
    """
    remaining, is_peak = junction_map.clone(), torch.empty_like(junction_map, dtype=torch.bool)
    needed, radius = settings.junction_threshold, settings.junction_radius
    kept: NDArray[Any] = np.empty(0, np.int64)
    values: NDArray[Any] = np.empty(0, np.float32)
    while True:
        _find_peaks[len(remaining)](remaining, needed, is_peak)  # Nearly every loser loses to a direct neighbour.
        if not len(peaks := places(is_peak)):
            break
        wins = torch.empty_like(peaks, dtype=torch.bool)
        _elect[len(peaks)](peaks, remaining, radius, wins)
        winners = peaks.take(places(wins))
        _clear_around[len(winners)](winners, remaining, radius)
        kept, values = (
            np.append(kept, winners.cpu().numpy()),
            np.append(values, junction_map.take(winners).cpu().numpy()),
        )
        best = np.lexsort((kept, -values))[: settings.max_junctions]  # Ties go to the first pixel, as in the rounds.
        kept, values = kept[best], values[best]
        if len(kept) == settings.max_junctions:  # Pixels weaker than a full list's last entry cannot enter it.
            needed = float(values[-1])
    y, x = np.divmod(kept, junction_map.shape[1])
    return torch.from_numpy(np.column_stack([x, y]).astype(np.float32)).to(junction_map.device)


@team_kernel
def _find_peaks(y: int, remaining: Array, needed: float, is_peak: Array) -> None:
    """Pixels that are strong enough, and not lower than the two beside them or the six above and below."""
    (height, width), row = remaining.shape, remaining[y]
    above, below = remaining[max(y - 1, 0)], remaining[min(y + 1, height - 1)]
    for step in share(width - 2):
        own, is_highest = row[unsigned(step + 1)], True
        for across in range(3):
            x = unsigned(step + across)
            is_highest &= (own >= above[x]) & (own >= row[x]) & (own >= below[x])
        is_peak[y, unsigned(step + 1)] = is_highest & (own >= needed)
    is_peak[y, 0], is_peak[y, width - 1] = row[0] >= needed, row[width - 1] >= needed


@kernel
def _elect(index: int, peaks: Array, remaining: Array, radius: int, wins: Array) -> None:
    wins[index] = not _outranked(
        remaining, peaks[index] % remaining.shape[1], peaks[index] // remaining.shape[1], radius
    )


@scalar
def _outranked(remaining: Array, x: int, y: int, radius: int) -> bool:
    height, width = remaining.shape
    own, left = remaining[y, x], max(x - radius, 0)
    for row in range(max(y - radius, 0), min(y + radius + 1, height)):
        for step in range(min(x + radius + 1, width) - left):
            other = remaining[unsigned(row), unsigned(left + step)]
            if other >= own and (other > own or row * width + left + step < y * width + x):
                return True
    return False


@kernel
def _clear_around(index: int, winners: Array, remaining: Array, radius: int) -> None:
    height, width = remaining.shape
    y, x = winners[index] // width, winners[index] % width
    for row in range(max(y - radius, 0), min(y + radius + 1, height)):
        for column in range(max(x - radius, 0), min(x + radius + 1, width)):
            remaining[unsigned(row), unsigned(column)] = 0
