"""Pictures and maps whose geometry is known exactly."""

import cv2
import numpy as np

from benchmarks.agreement import end_gaps
from sold2_ros.training.targets import draw_targets

SUBPIXEL_BITS = 4
# Corners in a 640x480 picture, and a grey level.
POLYGONS = [
    (np.array([[60.3, 70.6], [290.2, 50.4], [270.7, 250.1], [80.5, 220.8]]), 200),
    (np.array([[380.4, 90.2], [590.6, 140.7], [420.1, 300.3]]), 30),
    (np.array([[120.5, 320.5], [520.5, 340.5], [500.2, 430.9], [140.8, 440.3]]), 170),
]


def scaled(points, width, height):
    return (points + 0.5) * (width / 640, height / 480) - 0.5


def polygon_picture(width=640, height=480):
    """Three polygons, drawn four times too large and shrunk."""
    fine = np.full((4 * height, 4 * width), 100, np.uint8)
    for corners, grey in POLYGONS:
        fixed_point = np.rint(scaled(corners, 4 * width, 4 * height) * 2**SUBPIXEL_BITS).astype(np.int32)
        cv2.fillConvexPoly(fine, fixed_point, grey, shift=SUBPIXEL_BITS)
    return cv2.resize(fine, (width, height), interpolation=cv2.INTER_AREA)


def polygon_edges(width=640, height=480):
    edges = [np.stack([corners, np.roll(corners, -1, axis=0)], axis=1) for corners, _ in POLYGONS]
    return scaled(np.concatenate(edges), width, height)


def ideal_maps(segments, height=480, width=640):
    return tuple(draw_targets(np.asarray(segments, np.float32).reshape(-1, 2, 2), height, width, 1.1))


def cluttered_maps(height, width, seed=0):
    """Maps with crossing lines, uneven strength, gaps, faint noise and stray junctions."""
    rng = np.random.default_rng(seed)
    starts = rng.uniform(0, (width, height), (height * width // 1200, 2))
    ends = starts + rng.normal(0, 25, starts.shape)
    junction_map, heatmap = ideal_maps(np.stack([starts, ends], axis=1), height, width)

    def texture(cell, low, high):
        """Smooth noise from `low` to `high`, with features about `cell` pixels wide."""
        return cv2.resize(rng.uniform(low, high, (height // cell + 2, width // cell + 2)), (width, height))

    strength = texture(60, 0.2, 1)
    gaps = texture(6, 0.6, 1)
    faint_noise = texture(3, 0, 1) ** 8 * 0.02
    heatmap = heatmap * strength * gaps + faint_noise
    junction_strength = texture(2, 0.3, 0.9)
    stray_junctions = texture(1, 0, 1) ** 40 * 0.05
    junction_map = junction_map * junction_strength + stray_junctions
    return junction_map.clip(0, 1).astype(np.float32), heatmap.clip(0, 1).astype(np.float32)


def distances_across(points, edges):
    """(points, edges): each point's distance from each edge's line."""
    direction = edges[:, 1] - edges[:, 0]
    offset = points[:, None] - edges[:, 0]
    cross = offset[..., 0] * direction[:, 1] - offset[..., 1] * direction[:, 0]
    return np.abs(cross) / np.linalg.norm(direction, axis=1)


def assert_finds(found, edges, ends=3.0, across=0.5):
    """One segment for each edge and no other, with its ends near the edge's ends and on its line."""
    assert len(found) == len(edges)
    gaps = end_gaps(edges, found)
    assert gaps.min(axis=1).max() < ends
    for edge, segment in zip(edges, found[gaps.argmin(axis=1)], strict=True):
        assert distances_across(segment, edge[None]).max() < across


def busy_picture(seed=0, width=640, height=480):
    """Overlapping triangles of many greys. Pictures of different seeds share nothing."""
    rng = np.random.default_rng(seed)
    picture = np.full((height, width), 128, np.uint8)
    for _ in range(width * height // 2500):
        corners = rng.uniform(0, (width, height)) + rng.normal(0, 35, (3, 2))
        cv2.fillConvexPoly(picture, corners.astype(np.int32), int(rng.integers(20, 235)), cv2.LINE_AA)
    return cv2.GaussianBlur(picture, (0, 0), 0.7)


def chessboard():
    y, x = np.mgrid[:480, :640]
    return np.where((x // 40 + y // 40) % 2, 220, 20).astype(np.uint8)


def lie_on(first, second, tolerance=3.0):
    """For each row, whether the middle of the shorter segment is beside the longer, and near it."""
    is_longer = np.linalg.norm(first[:, 1] - first[:, 0], axis=1) > np.linalg.norm(second[:, 1] - second[:, 0], axis=1)
    longer, shorter = np.where(is_longer[:, None, None], (first, second), (second, first))
    steps, offsets = longer[:, 1] - longer[:, 0], shorter.mean(axis=1) - longer[:, 0]
    shares = ((offsets * steps).sum(axis=1) / (steps**2).sum(axis=1)).clip(-0.2, 1.2)
    return np.linalg.norm(offsets - shares[:, None] * steps, axis=1) < tolerance
