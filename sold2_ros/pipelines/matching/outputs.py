"""What match_diagnostics_node gives RViz, serialised."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.clouds.comparer import Comparison
from sold2_ros.clouds.points import finite_rows
from sold2_ros.clouds.report import Report
from sold2_ros.messages import compose
from sold2_ros.messages.cdr import serialised
from sold2_ros.messages.markers import LINE_LIST, POINTS, Layer, marker_array

GREEN = np.array([0.1, 0.9, 0.2, 1])
RED = np.array([1, 0.15, 0.1, 1])
GREY = np.array([0.7, 0.7, 0.75, 1])

# Sizes follow the spacing of the superpoints, so that they suit any scene.
REFERENCE_HEIGHT_IN_VOXELS = 15  # Without this offset, the two ends of a right match would hide each other.
LINE_WIDTHS_PER_VOXEL = 20
POINT_WIDTHS_PER_VOXEL = 6

MIN_LOSS_RANGE = 1e-6


def matches_message(header: Any, comparison: Comparison, node_voxel: float) -> bytes:
    """The top matches, from the source's superpoints to the reference's, which are drawn aligned and raised along z."""
    report = comparison.report
    source = comparison.src_superpoints
    reference = comparison.ref_superpoints + np.array([0, 0, REFERENCE_HEIGHT_IN_VOXELS * node_voxel])
    ref_rows, src_rows = report.matches.T
    lines = np.stack([source[src_rows], reference[ref_rows]], axis=1)

    line_width = node_voxel / LINE_WIDTHS_PER_VOXEL
    point_width = node_voxel / POINT_WIDTHS_PER_VOXEL
    layers = [
        Layer("right", LINE_LIST, line_width, lines[report.match_is_right].reshape(-1, 3), GREEN),
        Layer("wrong", LINE_LIST, line_width, lines[~report.match_is_right].reshape(-1, 3), RED),
        Layer("source", POINTS, point_width, source[finite_rows(source)], GREY),
        Layer("reference", POINTS, point_width, reference[finite_rows(reference)], GREY),
    ]
    return marker_array(header, layers)


def node_loss_message(header: Any, comparison: Comparison) -> bytes:
    """The source's anchors, coloured by their losses."""
    report = comparison.report
    is_anchor = np.isfinite(report.src_node_loss)
    losses = report.src_node_loss[is_anchor]
    measurements = np.column_stack([comparison.src_superpoints[is_anchor], losses]).astype(np.float32)
    table = np.column_stack([measurements, _loss_colours(losses, report)])
    return serialised(compose.table(header, ["x", "y", "z", "loss", "rgb"], table))


def _loss_colours(losses: NDArray[np.float64], report: Report) -> NDArray[np.float32]:
    """Green at the loss's floor, through yellow, to red at the shuffled loss."""
    if report.floor is None or report.shuffled_loss is None:  # Such a report has no anchors to colour.
        return np.zeros(0, np.float32)
    badness = (losses - report.floor) / max(report.shuffled_loss - report.floor, MIN_LOSS_RANGE)
    red = _colour_channel(2 * badness)
    green = _colour_channel(2 * (1 - badness))
    rgb = (red << 16) | (green << 8)
    return rgb.astype(np.uint32).view(np.float32)  # PCL keeps 0x00RRGGBB in the bytes of a float.


def _colour_channel(intensity: NDArray[np.floating[Any]]) -> NDArray[np.uint32]:
    return np.rint(255 * np.clip(intensity, 0, 1)).astype(np.uint32)
