"""Builds the outputs of match_diagnostics_node."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import PointCloud2, PointField
from std_msgs.msg import Header
from visualization_msgs.msg import Marker

from sold2_ros.matching.scan import Comparison
from sold2_ros.messages.point_cloud import cloud_fields
from sold2_ros.nodes.markers import Layer, marker_array

GREEN, RED, GREY = np.array([0.1, 0.9, 0.2, 1]), np.array([1, 0.15, 0.1, 1]), np.array([0.7, 0.7, 0.75, 1])
LIFT = 15  # In node voxels. Aligned, the two ends of a right match would hide each other.


def diagnostics_message(header: Header, name: str, level: int, text: str, values: dict[str, float]) -> DiagnosticArray:
    pairs = [KeyValue(key=key, value=f"{value:.9g}") for key, value in values.items()]
    status = DiagnosticStatus(level=bytes([level]), name=name, message=text, hardware_id="none", values=pairs)
    return DiagnosticArray(header=header, status=[status])


def matches_message(header: Header, comparison: Comparison, node_voxel: float) -> bytes:
    """The top matches, from the source's nodes to the reference's, which are drawn aligned and lifted along z."""
    report, lifted = comparison.report, comparison.ref_nodes + np.array([0, 0, LIFT * node_voxel])
    lines = np.stack([comparison.src_nodes[report.matches[:, 1]], lifted[report.matches[:, 0]]], axis=1)
    layers = [
        Layer("right", Marker.LINE_LIST, node_voxel / 20, lines[report.match_is_right].reshape(-1, 3), GREEN),
        Layer("wrong", Marker.LINE_LIST, node_voxel / 20, lines[~report.match_is_right].reshape(-1, 3), RED),
    ]
    for name, nodes in (("source", comparison.src_nodes), ("reference", lifted)):
        layers.append(Layer(name, Marker.POINTS, node_voxel / 6, nodes[np.isfinite(nodes).all(axis=1)], GREY))
    return marker_array(header, layers)


def node_loss_message(header: Header, comparison: Comparison) -> PointCloud2:
    """The source's anchors: green at the loss's floor, through yellow, to red at the shuffled loss."""
    report = comparison.report
    is_anchor = np.isfinite(report.src_node_loss)
    losses, floor = report.src_node_loss[is_anchor], report.floor or 0
    badness = (losses - floor) / max((report.shuffled_loss or 0) - floor, 1e-6)
    red, green = (np.rint(255 * np.clip(2 * each, 0, 1)).astype(np.uint32) for each in (badness, 1 - badness))
    packed = (red << 16 | green << 8).astype(np.uint32).view(np.float32)  # PCL's rgb: the bytes of a float.
    table = np.column_stack([comparison.src_nodes[is_anchor], losses]).astype(np.float32)
    fields = cloud_fields([*"xyz", "loss", "rgb"], np.column_stack([table, packed]), PointField)
    return PointCloud2(header=header, **fields)
