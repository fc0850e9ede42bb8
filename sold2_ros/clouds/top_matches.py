"""GeoTransformer's matching: the pairs with the highest dual-normalised scores.

With the affinity A_ij = exp(-d_ij²), the score is A_ij² / (row_affinity_i * column_affinity_j). Its logarithm is
-2 d_ij² - log(row_affinity_i) - log(column_affinity_j), where d_ij² = 2 - 2 a_i·b_j. Empty patches take no part.
"""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from sold2_ros.clouds.sweep import Sweep, row_blocks

ROUNDING = 1e-4  # Of a logarithm of a score.


class TopMatches(NamedTuple):
    """Each is (K, 2): a reference row and a source row, best first."""

    overall: Tensor
    best_of_rows: Tensor  # Only the best pair of each row. These spread over the scans, where `overall` may cluster.


def top_matches(
    ref: Tensor, src: Tensor, ref_has_points: Tensor, src_has_points: Tensor, sweep: Sweep, count: int, row_count: int
) -> TopMatches:
    """The `count` best pairs, and the best pair of the `row_count` best rows. Each scan needs a patch with points."""
    row_terms = -sweep.row_affinity.log()
    column_terms = torch.where(src_has_points, -4 - sweep.column_affinity.log(), -math.inf)

    def log_scores(rows: Tensor) -> Tensor:
        return torch.addmm(column_terms, ref[rows], src.T, alpha=4).add_(row_terms[rows, None])

    # No pair can beat its row's nearest distance with the best column term. That spares most rows a second look.
    bounds = 4 - 2 * sweep.nearest**2 + row_terms + column_terms.max() + ROUNDING
    rows = ref_has_points.nonzero().flatten()
    rows = rows[bounds[rows].argsort(descending=True, stable=True)]
    rows_needed = min(max(count, row_count), len(rows))

    # These are filled in place, because small results kept between the blocks would stop the heap from reusing them.
    best_scores = torch.full_like(bounds, -math.inf)
    best_columns = torch.zeros_like(bounds, dtype=torch.long)
    for block in row_blocks(len(rows), src):
        block_rows = rows[block]
        if (best_scores > bounds[block_rows[0]]).sum() >= rows_needed:
            break
        best_scores[block_rows], best_columns[block_rows] = log_scores(block_rows).max(dim=1)
    best_rows = best_scores.topk(rows_needed).indices
    best_of_rows = torch.stack([best_rows, best_columns[best_rows]], dim=1)[:row_count]

    # The best `count` pairs all lie in the `count` best rows, and score at least as much as the last of those.
    best_rows = best_rows[:count]
    scores = log_scores(best_rows)
    least = best_scores[best_rows[-1]] - ROUNDING if len(best_rows) == count else -math.inf
    entries = (scores > least).nonzero()
    entries = entries[scores[entries[:, 0], entries[:, 1]].topk(min(count, len(entries))).indices]
    return TopMatches(torch.stack([best_rows[entries[:, 0]], entries[:, 1]], dim=1), best_of_rows)
