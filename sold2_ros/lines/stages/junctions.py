"""Junction NMS: best first, each junction removes the weaker ones round it."""

import torch
from torch import Tensor

from sold2_ros.lines.backends import Array, kernel, scalar
from sold2_ros.lines.settings import Settings


def find_junctions(junction_map: Tensor, settings: Settings) -> Tensor:
    """The best junctions as (N, 2) float32 (x, y), best first.

    Greedy NMS in parallel rounds: a pixel that no remaining pixel outranks would be kept in any order.
    """
    remaining = junction_map.clone()
    pixels = torch.nonzero(junction_map.flatten() >= settings.junction_threshold)[:, 0]
    kept = pixels[:0]
    while len(pixels):
        wins = torch.empty_like(pixels, dtype=torch.uint8)
        _elect[len(pixels)](pixels, remaining, settings.junction_radius, wins)
        winners = pixels[wins.bool()]
        _clear_around[len(winners)](winners, remaining, settings.junction_radius)
        kept = torch.cat([kept, winners])
        # Once the list is full, pixels weaker than its last entry cannot enter it.
        best = junction_map.take(kept).topk(min(len(kept), settings.max_junctions)).values
        needed = best[-1] if len(best) == settings.max_junctions else settings.junction_threshold
        pixels = pixels[remaining.take(pixels) >= needed]

    kept = kept.sort().values  # Ties go to the first pixel in raster order, as in the rounds.
    kept = kept[junction_map.take(kept).argsort(descending=True, stable=True)[: settings.max_junctions]]
    width = junction_map.shape[1]
    return torch.stack([kept % width, kept // width], dim=1).float()


@kernel
def _elect(index: int, pixels: Array, remaining: Array, radius: int, wins: Array) -> None:
    y, x = pixels[index] // remaining.shape[1], pixels[index] % remaining.shape[1]
    # Nearly every loser loses to a direct neighbour.
    wins[index] = 0 if _outranked(remaining, x, y, 1) or _outranked(remaining, x, y, radius) else 1


@scalar
def _outranked(remaining: Array, x: int, y: int, radius: int) -> bool:
    height, width = remaining.shape
    own = remaining[y, x]
    for row in range(max(y - radius, 0), min(y + radius + 1, height)):
        for column in range(max(x - radius, 0), min(x + radius + 1, width)):
            other = remaining[row, column]
            if other > own or (other == own and row * width + column < y * width + x):
                return True
    return False


@kernel
def _clear_around(index: int, winners: Array, remaining: Array, radius: int) -> None:
    height, width = remaining.shape
    y, x = winners[index] // width, winners[index] % width
    for row in range(max(y - radius, 0), min(y + radius + 1, height)):
        for column in range(max(x - radius, 0), min(x + radius + 1, width)):
            remaining[row, column] = 0
