"""A spinning LiDAR in a generated street of boxes."""

import numpy as np
from scipy.spatial.transform import Rotation

from sold2_ros.geometry.rigid import Points, Transform, rigid

BOXES = 60
SENSOR_HEIGHT = 1.7
ELEVATIONS = (-22, 10)  # Degrees.
RANGE_NOISE = 0.01


def sensor_pose(metres: float) -> Transform:
    """After driving this far along the street, turning slowly."""
    return rigid((metres, 0, SENSOR_HEIGHT), Rotation.from_euler("z", 0.1 * metres))


def lidar_scan(pose: Transform, beams: int = 32, steps: int = 1024, max_range: float = 25.0) -> Points:
    """The points in the sensor's frame. A beam with no return gives NaN."""
    elevation, azimuth = np.meshgrid(np.radians(np.linspace(*ELEVATIONS, beams)), np.arange(steps) * 2 * np.pi / steps)
    rays = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    rays = rays.reshape(3, -1)
    directions = pose[:3, :3] @ rays + 1e-12  # None is parallel to a face.
    origin = pose[:3, 3:]

    ranges = np.where(directions[2] < 0, -origin[2] / directions[2], np.inf)  # To the ground.
    for corners in _boxes():
        crossings = (corners[..., None] - origin) / directions
        enters = crossings.min(axis=0).max(axis=0)
        leaves = crossings.max(axis=0).min(axis=0)
        ranges = np.where((enters > 0) & (enters < leaves), np.minimum(ranges, enters), ranges)
    ranges[ranges > max_range] = np.nan
    noise = np.random.default_rng(round(1000 * abs(pose[0, 3]))).normal(0, RANGE_NOISE, len(ranges))
    return (rays * (ranges + noise)).T


def _boxes() -> Points:
    """(BOXES, 2, 3): the lowest and the highest corner of each."""
    rng = np.random.default_rng(0)
    centres = np.column_stack([rng.uniform(-30, 30, BOXES), rng.choice([-1, 1], BOXES) * rng.uniform(6, 20, BOXES)])
    half_sides = rng.uniform(0.3, 2, (BOXES, 2))
    lowest = np.column_stack([centres - half_sides, np.zeros(BOXES)])
    highest = np.column_stack([centres + half_sides, rng.uniform(1, 6, BOXES)])
    return np.stack([lowest, highest], axis=1)
