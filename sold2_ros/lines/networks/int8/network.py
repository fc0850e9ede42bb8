"""A compact network's weights, quantised for a CPU."""

from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.kernels.team import share_out
from sold2_ros.lines.networks.compact import CompactNet, with_margin
from sold2_ros.lines.networks.gradient import CELL, relative_gradient_of_bytes
from sold2_ros.lines.networks.int8.calibration import calibration_picture
from sold2_ros.lines.networks.int8.graph import Graph
from sold2_ros.lines.networks.int8.head import Map, write_maps
from sold2_ros.lines.networks.int8.quantisation import Quantisation
from sold2_ros.lines.networks.int8.stem import Stem
from sold2_ros.lines.networks.int8.tiles import Tile, tiles_of
from sold2_ros.lines.networks.int8.tracing import Features
from sold2_ros.runtime.session import Session

LOWEST_LOGIT = -12.0  # No gradient lifts a lower one to a line, so no levels are spent there.


class Int8Network:
    """Its batch norms must have been folded into the convolutions."""

    @torch.no_grad()
    def __init__(self, network: CompactNet) -> None:
        picture = torch.from_numpy(calibration_picture())[None, None].float() / 255
        graph = Graph()
        edges: Any = Features(graph, network.edges(with_margin(picture)), write=lambda _: "input")
        cells: Any = network.cells(edges)
        output, cells_step, cells_zero = cells.operands(floor=LOWEST_LOGIT)
        _, edges_step, _ = edges.operands()

        self._margins = network.margins
        self._stem = Stem(network.stem_filters(), edges_step)
        self._cells_of = Session(graph.serialised(output))
        self._cells_quantisation = Quantisation(cells_step, cells_zero)

    def __call__(self, grey: NDArray[np.uint8], junction_map: Map, heatmap: Map) -> None:
        """Fills the maps, from their top left corner, for an image whose sides are whole size steps."""
        tiles = tiles_of(grey.shape, torch.get_num_threads(), self._margins)
        share_out(lambda tile: self._fill(tile, grey, junction_map, heatmap), tiles)

    def _fill(self, tile: Tile, grey: NDArray[np.uint8], junction_map: Map, heatmap: Map) -> None:
        pixels = grey[tile.rows.first : tile.rows.end, tile.columns.first : tile.columns.end]
        padded: NDArray[Any] = cv2.copyMakeBorder(pixels, CELL, CELL, CELL, CELL, cv2.BORDER_REPLICATE)
        (cells,) = self._cells_of.run(self._stem(padded))
        gradient = relative_gradient_of_bytes(padded)
        write_maps(cells, self._cells_quantisation, gradient, tile, junction_map, heatmap)
