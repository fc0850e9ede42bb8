"""The published candidates: every pair of junctions."""

from torch import Tensor

from sold2_ros.lines.backends import Array, kernel


def pair_junctions(junctions: Tensor) -> Tensor:
    count = len(junctions)
    candidates = junctions.new_empty(count * (count - 1) // 2, 4)
    _pair_with_better[count](junctions, candidates)
    return candidates


@kernel
def _pair_with_better(own: int, junctions: Array, candidates: Array) -> None:
    for other in range(own):
        pair = own * (own - 1) // 2 + other
        candidates[pair, 0], candidates[pair, 1] = junctions[other, 0], junctions[other, 1]
        candidates[pair, 2], candidates[pair, 3] = junctions[own, 0], junctions[own, 1]
