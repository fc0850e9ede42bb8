"""From the last layer's bytes to the two maps."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.kernels import Byte3d, Float2d, Word3d, cpu_kernel, f32, lane_range, scalar, unsigned
from sold2_ros.lines.networks.compact import JUNCTION_AREA
from sold2_ros.lines.networks.gradient import CELL
from sold2_ros.lines.networks.int8.quantisation import Quantisation

JUNCTIONS, LINES, TRUST = range(3)  # The head's outputs for each pixel.
OVERHANG = CELL // 2  # The head's cells reach this far beyond the image on each side.
MAX_LOGIT = 16  # Beyond it, a probability is 0 or 1 in float32.


def write_maps(
    cells: NDArray[np.uint8], quantisation: Quantisation, gradient: Tensor, junction_map: Tensor, heatmap: Tensor
) -> None:
    """`CompactNet.forward` from its head onwards, in one pass. The maps may be smaller than the cells cover."""
    rows, columns, _ = cells.shape
    cell_rows = torch.from_numpy(cells.view(np.int32))  # A cell's row of four pixels moves as one word.
    words = cell_rows.new_empty(rows, 3, columns)
    _write_maps[rows](cell_rows, words, words.view(torch.uint8), *quantisation, gradient, junction_map, heatmap)


@cpu_kernel
def _write_maps(
    row: int,
    cell_rows: Word3d,
    words: Word3d,
    pixels: Byte3d,
    step: float,
    zero: float,
    gradient: Float2d,
    junction_map: Float2d,
    heatmap: Float2d,
) -> None:
    """`words` and `pixels` are the same scratch memory: a row of each of the head's outputs."""
    height, width = heatmap.shape
    for row_in_cell in range(CELL):
        y = row * CELL + row_in_cell - OVERHANG
        if not 0 <= y < height:
            continue
        for column in lane_range(words.shape[2]):
            for output in range(3):
                words[row, output, column] = cell_rows[row, column, unsigned(output * CELL + row_in_cell)]
        junctions = pixels[row, JUNCTIONS, OVERHANG:]
        lines = pixels[row, LINES, OVERHANG:]
        trust = pixels[row, TRUST, OVERHANG:]
        gradient_row = gradient[y + OVERHANG, OVERHANG:]
        junction_row, heatmap_row = junction_map[y], heatmap[y]
        for x in lane_range(width):
            junction_row[x] = _sigmoid(step * (f32(junctions[x]) - zero)) * f32(1 / JUNCTION_AREA)
        for x in lane_range(width):
            levels = (f32(lines[x]) - zero) + (f32(trust[x]) - zero) * gradient_row[x]
            heatmap_row[x] = _sigmoid(step * levels)


@scalar
def _sigmoid(logit: float) -> float:
    """Within 0.0001. `math.exp` would not vectorise, so exp(x) is the 16th power of Taylor's series for exp(x / 16)."""
    t = min(max(logit, f32(-MAX_LOGIT)), f32(MAX_LOGIT)) * f32(-1 / 16)
    power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24))))
    for _ in range(4):
        power *= power
    return f32(1) / (f32(1) + power)
