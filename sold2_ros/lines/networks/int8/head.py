"""From the last layer's bytes to the two maps."""

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import cpu_function, f32, lane_range, scalar, unsigned
from sold2_ros.lines.networks.compact import JUNCTION_AREA
from sold2_ros.lines.networks.gradient import CELL
from sold2_ros.lines.networks.int8.quantisation import Quantisation
from sold2_ros.lines.networks.int8.tiles import Tile

Map = NDArray[np.float32]

JUNCTIONS, LINES, TRUST = range(3)  # The head's outputs for each pixel.
OVERHANG = CELL // 2  # The head's cells reach this far beyond the image on each side.
MAX_LOGIT = 16  # Beyond it, a probability is 0 or 1 in float32.


@cpu_function
def write_maps(
    cells: NDArray[np.uint8], quantisation: Quantisation, gradient: Map, tile: Tile, junction_map: Map, heatmap: Map
) -> None:
    """`CompactNet.forward` from its head onwards, for one tile. The maps may end before the tile does."""
    step, zero = quantisation
    cell_rows = cells.view(np.int32)  # A cell's row of four pixels moves as one word.
    words = np.empty((3, cells.shape[1]), np.int32)  # A row of each of the head's outputs.
    levels = words.view(np.uint8)
    left, right = tile.columns.start, tile.columns.stop
    left_in_tile = left - tile.columns.first + OVERHANG
    for y in range(tile.rows.start, min(tile.rows.stop, len(heatmap))):
        y_in_tile = y - tile.rows.first + OVERHANG
        row, row_in_cell = divmod(y_in_tile, CELL)
        for column in lane_range(words.shape[1]):
            for output in range(3):
                words[output, column] = cell_rows[row, column, unsigned(output * CELL + row_in_cell)]
        junctions = levels[JUNCTIONS, left_in_tile:]
        lines = levels[LINES, left_in_tile:]
        trust = levels[TRUST, left_in_tile:]
        gradient_row = gradient[y_in_tile, left_in_tile:]
        junction_row, heatmap_row = junction_map[y, left:right], heatmap[y, left:right]
        for x in lane_range(len(junction_row)):
            junction_row[x] = _sigmoid(step * (f32(junctions[x]) - zero)) * f32(1 / JUNCTION_AREA)
        for x in lane_range(len(heatmap_row)):
            level = (f32(lines[x]) - zero) + (f32(trust[x]) - zero) * gradient_row[x]
            heatmap_row[x] = _sigmoid(step * level)


@scalar
def _sigmoid(logit: float) -> float:
    """Within 0.0001. `math.exp` would not vectorise, so exp(x) is the 16th power of Taylor's series for exp(x / 16)."""
    t = min(max(logit, f32(-MAX_LOGIT)), f32(MAX_LOGIT)) * f32(-1 / 16)
    power = f32(1) + t * (f32(1) + t * (f32(1 / 2) + t * (f32(1 / 6) + t * f32(1 / 24))))
    for _ in range(4):
        power *= power
    return f32(1) / (f32(1) + power)
