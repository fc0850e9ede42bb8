"""All that the report needs from the M x N distances, taken a few rows at a time so that the matrix never exists.

`loss.py` defines d_ij and n_ij. A pair's affinity is A_ij = exp(-d_ij²).
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sold2_ros.clouds.features import MAX_DISTANCE, squared_distances
from sold2_ros.clouds.loss import CircleLoss, Losses, OverlappingPairs

CPU_BLOCK_ENTRIES = 2**20  # A block should fit in the cache.
GPU_BLOCK_ROWS = 4096
HISTOGRAM_BINS = 4096
FLOAT32_EXPONENT_RANGE = 140  # From e^-70 to e^70, which leaves room for sums.
SHUFFLE_SEED = 0x5EED
LOG2_E = math.log2(math.e)  # exp(x) = exp2(x LOG2_E), and exp2 is twice as fast.


class Sweep(NamedTuple):
    """The results of one pass over the distances."""

    losses: Losses
    shuffled_losses: Losses  # With the source's features in a random order.
    nearest_negative: Tensor  # The distance of each row's nearest negative pair.
    nearest: Tensor  # The distance of each row's nearest pair of any kind.
    row_affinity: Tensor  # The sum of A_ij over the source's patches that have points.
    column_affinity: Tensor  # The sum of A_ij over the reference's patches that have points.
    positive_histogram: Tensor
    negative_histogram: Tensor


def sweep_distances(
    ref: Tensor,
    src: Tensor,
    pairs: OverlappingPairs,
    ref_has_points: Tensor,
    src_has_points: Tensor,
    circle: CircleLoss,
) -> Sweep:
    """One pass over unit features. The masks are False for an empty patch."""
    # The sums are of exp(n_ij - shift). With one shift for all pairs, the rows, the columns and both losses can share
    # one exponential. n_ij runs from 0 to its value at distance 0, and the shift centres that range.
    max_exponent = float(circle.negative_exponents(torch.zeros(())))
    shift = max_exponent / 2
    minus_shift = ref.new_tensor(-shift * LOG2_E)
    term_dtype = ref.dtype if max_exponent < FLOAT32_EXPONENT_RANGE else torch.float64

    loss = _LossAccumulator(circle, pairs, shift, ref, src)
    shuffled_loss = _LossAccumulator(circle, _shuffle_columns(pairs, len(src)), shift, ref, src)
    ref_weights = ref_has_points.to(ref.dtype)
    src_weights = src_has_points.to(ref.dtype)
    row_affinity = ref.new_empty(len(ref))
    column_affinity = ref.new_zeros(len(src))
    nearest_negative = ref.new_empty(len(ref))
    all_pairs_histogram = ref.new_zeros(HISTOGRAM_BINS, dtype=torch.float64)

    blocks = row_blocks(len(ref), src)
    scratch = ref.new_empty(len(ref[blocks[0]]), len(src))  # Reusing one block's memory keeps it in the cache.
    for block in blocks:
        squared = squared_distances(ref[block], src)
        affinities = torch.mul(squared, -LOG2_E, out=scratch[: len(squared)]).exp2_()
        row_affinity[block] = affinities @ src_weights
        column_affinity += ref_weights[block] @ affinities

        distances = squared.sqrt_()
        all_pairs_histogram += histogram(distances, scratch=affinities)

        # The margin equals the optimum here, so n_ij is a square, which takes half as many passes as in `loss.py`.
        shortfalls = torch.sub(distances, circle.negative_margin, out=affinities).clamp_max_(0)
        exponents = torch.addcmul(minus_shift, shortfalls, shortfalls, value=circle.log_scale * LOG2_E, out=shortfalls)
        terms = exponents.to(term_dtype).exp2_()
        shuffled_loss.add_block(block, distances, terms)
        overlapping = loss.add_block(block, distances, terms)

        distances[overlapping] = math.inf
        nearest_negative[block] = distances.amin(dim=1)

    return Sweep(
        losses=loss.superpoint_losses(),
        shuffled_losses=shuffled_loss.superpoint_losses(),
        nearest_negative=nearest_negative,
        nearest=nearest_negative.scatter_reduce(0, pairs.rows, loss.pair_distances, "amin"),
        row_affinity=row_affinity,
        column_affinity=column_affinity,
        positive_histogram=histogram(loss.pair_distances[circle.is_positive(pairs)]),
        negative_histogram=all_pairs_histogram - histogram(loss.pair_distances),
    )


def histogram(distances: Tensor, scratch: Tensor | None = None) -> Tensor:
    """Counts in equal bins from 0 to MAX_DISTANCE. `scratch` has the shape of `distances`, and is overwritten."""
    bins = torch.mul(distances, HISTOGRAM_BINS / MAX_DISTANCE, out=scratch).short()
    # torch.histc is slower, and its floats stop counting at 2^24.
    counts = bins.flatten().bincount(minlength=HISTOGRAM_BINS + 1)
    counts[HISTOGRAM_BINS - 1] += counts[HISTOGRAM_BINS]  # Opposite features.
    return counts[:HISTOGRAM_BINS].double()


class _LossAccumulator:
    """Adds up the loss block by block, for one choice of which pairs overlap."""

    def __init__(self, circle: CircleLoss, pairs: OverlappingPairs, shift: float, ref: Tensor, src: Tensor) -> None:
        self._circle = circle
        self._pairs = pairs
        self._shift = shift
        self._row_sums = ref.new_empty(len(ref), dtype=torch.float64)
        self._column_sums = ref.new_zeros(len(src), dtype=torch.float64)
        self.pair_distances = ref.new_empty(len(pairs.rows))

    def add_block(self, block: slice, distances: Tensor, terms: Tensor) -> tuple[Tensor, Tensor]:
        """Take a block's distances and its terms exp(n_ij - shift). Returns the indices of its overlapping pairs."""
        block_bounds = self._pairs.rows.new_tensor([block.start, block.stop])
        start, stop = torch.searchsorted(self._pairs.rows, block_bounds).tolist()
        overlapping = (self._pairs.rows[start:stop] - block.start, self._pairs.columns[start:stop])
        self.pair_distances[start:stop] = distances[overlapping]

        # An overlapping pair has n_ij = 0. Changing those few terms and putting them back saves a copy of the block.
        original_terms = terms[overlapping]
        terms[overlapping] = math.exp(-self._shift)
        self._row_sums[block] = terms.sum(dim=1)
        self._column_sums += terms.sum(dim=0)
        terms[overlapping] = original_terms
        return overlapping

    def superpoint_losses(self) -> Losses:
        row_log_sums = self._row_sums.log() + self._shift
        column_log_sums = self._column_sums.log() + self._shift
        return self._circle.superpoint_losses(self._pairs, self.pair_distances.double(), row_log_sums, column_log_sums)


def _shuffle_columns(pairs: OverlappingPairs, column_count: int) -> OverlappingPairs:
    """This gives the loss of shuffled source features, without computing new distances."""
    generator = torch.Generator().manual_seed(SHUFFLE_SEED)
    permutation = torch.randperm(column_count, generator=generator).to(pairs.columns.device)
    return pairs._replace(columns=permutation[pairs.columns])


def row_blocks(row_count: int, src: Tensor) -> list[slice]:
    block_rows = max(CPU_BLOCK_ENTRIES // len(src), 1) if src.is_cpu else GPU_BLOCK_ROWS
    return [slice(start, start + block_rows) for start in range(0, row_count, block_rows)]
