"""Scores a map of the generated room against its true edges."""

from typing import NamedTuple

import numpy as np

from sold2_ros.demo import room
from sold2_ros.demo.room_depth import exact_depth

NEAR = 0.02  # Metres.
SHARES = np.linspace(0.02, 0.98, 25)[:, None]
MIN_PIXELS = 15


class MapScore(NamedTuple):
    found: float  # Of the edges that are seen: those with most of their visible part within NEAR of the map.
    lines_per_edge: float  # Lines in the map, for each edge that is found.
    true_length: float  # Of the map's length: the share within NEAR of an edge.


def samples(lines):
    return lines[:, None, 0] + SHARES * (lines[:, None, 1] - lines[:, None, 0])


def distances(points, lines):
    """From (..., 3) points to each of the segments."""
    spans = lines[:, 1] - lines[:, 0]
    offsets = points[..., None, :] - lines[:, 0]
    along = ((offsets * spans).sum(axis=-1) / (spans**2).sum(axis=-1)).clip(0, 1)
    return np.linalg.norm(offsets - along[..., None] * spans, axis=-1)


def room_edges():
    """Each side of a face, once, unless it lies within a longer one."""
    sides = np.array([(corners[side - 1], corners[side]) for corners, _ in room.faces() for side in range(4)])
    edges = []
    for side in sides[np.argsort(-np.linalg.norm(sides[:, 1] - sides[:, 0], axis=1))]:
        if not edges or distances(side, np.array(edges)).max(axis=0).min() > 1e-6:
            edges.append(side)
    return np.array(edges)


def visible_samples(edges, poses):
    """Which samples of each edge most of the poses see. An edge too short in the image has none."""
    votes = 0
    for pose in poses:
        points = (samples(edges) - pose[:3, 3]) @ pose[:3, :3]
        pixels = room.CAMERA.pixels(points)
        columns, rows = np.rint(pixels).astype(int).transpose(2, 0, 1)
        is_inside = (columns >= 0) & (columns < room.WIDTH) & (rows >= 0) & (rows < room.HEIGHT)
        depth = exact_depth(pose)[rows.clip(0, room.HEIGHT - 1), columns.clip(0, room.WIDTH - 1)]
        is_visible = is_inside & (points[..., 2] < depth + 0.05)
        steps = np.linalg.norm(np.diff(pixels, axis=1), axis=2)
        votes += is_visible & ((steps * is_visible[:, 1:]).sum(axis=1, keepdims=True) >= MIN_PIXELS)
    return votes > len(poses) / 2


def score_room_map(lines):
    """The lines are in the room's own axes."""
    edges = room_edges()
    is_visible = visible_samples(edges, [room.pose(phase) for phase in np.arange(5) / 5])
    is_mapped = distances(samples(edges), lines).min(axis=2) < NEAR
    is_seen = is_visible.any(axis=1)
    is_found = is_seen & ((is_mapped & is_visible).sum(axis=1) > is_visible.sum(axis=1) / 2)
    is_true = distances(samples(lines), edges).min(axis=2) < NEAR
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    true_length = np.average(is_true.mean(axis=1), weights=lengths)
    return MapScore(is_found.sum() / is_seen.sum(), len(lines) / is_found.sum(), true_length)
