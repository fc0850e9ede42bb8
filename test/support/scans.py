"""Two views of one generated surface, whose true pose is known."""

from importlib.util import find_spec

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.street import lidar_scan, sensor_pose
from sold2_ros.clouds.points import voxel_means
from sold2_ros.clouds.scan import Scan
from sold2_ros.demo.room_scans import place_features
from sold2_ros.geometry.rigid import moved, rigid
from sold2_ros.geometry.trajectory import Pose
from sold2_ros.messages import cdr, compose
from sold2_ros.recordings import bags

MOUNT = rigid((0.3, 0.0, 0.8), Rotation.from_euler("xyz", (0.1, -0.4, 1.2)))
MOUNT_PARAMETERS = {
    "mount_frame": "lidar",
    "mount_x": 0.3,
    "mount_z": 0.8,
    "mount_roll": 0.1,
    "mount_pitch": -0.4,
    "mount_yaw": 1.2,
}
SECOND = 10**9
SAMPLES_PER_SQUARE_METRE = 900
POINT_VOXEL = 0.05
SUPERPOINT_VOXEL = 0.2
START_SECONDS = 100
SCAN_PERIOD = 0.2
LIDAR_SPEED = 5.0  # Metres a second.
ODOMETRY_PERIOD = 0.08
ODOMETRY_START = -0.03  # No odometry falls on a scan's stamp, so every pose is interpolated.

needs_open3d = pytest.mark.skipif(not find_spec("open3d"), reason="needs the extra `clouds`")


def base_pose(seconds):
    """A robot that drives and turns fast enough for a pose from the wrong moment to show."""
    return rigid((4 * seconds, 1.0, 0.0), Rotation.from_euler("z", 2 * seconds))


def stamped_pose(seconds, parent, child, matrix):
    quaternion = Rotation.from_matrix(matrix[:3, :3]).as_quat()
    return Pose(round(seconds * SECOND), parent, child, tuple(matrix[:3, 3]), tuple(quaternion))


def tf_message(header, child, matrix):
    return compose.make("tf2_msgs/TFMessage", [compose.transform(header, child, matrix)])


def view(pose, seed, side=3.0):
    """The surface as a sensor at `pose` sees it, with near-perfect features."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, side, (2, round(SAMPLES_PER_SQUARE_METRE * side**2)))
    surface = np.column_stack([x, y, 0.3 * np.sin(2 * x) * np.cos(y)])
    (points,) = voxel_means(moved(surface, np.linalg.inv(pose)), POINT_VOXEL)
    (superpoints,) = voxel_means(points, SUPERPOINT_VOXEL)
    features = place_features(moved(superpoints, pose)).astype(np.float32)
    return Scan(superpoints, features, points)


def write_scan_bag(path, mode, scans=3):
    """A bag whose poses are given as `mode` says: transform, identity, odom, tf or odom+tf_static.

    Only the first two have a reference.
    """
    records = []

    def add(seconds, topic, compose_message, frame, *values):
        stamp = round((START_SECONDS + seconds) * SECOND)
        message = compose_message(compose.header(stamp, frame), *values)
        records.append(cdr.encoded(stamp, topic, message))

    def add_scan(seconds, role, frame, pose):
        scan = view(pose, seed=len(records))
        add(seconds, f"/robot/{role}/features", compose.cloud, frame, scan.positions, scan.features)
        add(seconds, f"/robot/{role}/points", compose.cloud, frame, scan.points)

    if mode in ("transform", "identity"):
        add_scan(-SCAN_PERIOD, "reference", "map", np.eye(4))
    for seconds in SCAN_PERIOD * np.arange(scans):
        scan_pose = base_pose(seconds) @ MOUNT
        if mode == "identity":
            add_scan(seconds, "source", "map", np.eye(4))
        else:
            add_scan(seconds, "source", "lidar", scan_pose)
        if mode == "transform":
            add(seconds, "/registration/pose", compose.transform, "map", "lidar", scan_pose)
    for seconds in np.arange(ODOMETRY_START, SCAN_PERIOD * scans, ODOMETRY_PERIOD):
        if mode == "tf":
            add(seconds, "/tf", tf_message, "odom", "base_link", base_pose(seconds))
        elif "odom" in mode:
            add(seconds, "/wheel/odometry", compose.odometry, "odom", "base_link", base_pose(seconds))
    if "tf" in mode:  # A recorder may find a latched topic late.
        add(SCAN_PERIOD * scans + 0.6, "/tf_static", tf_message, "base_link", "lidar", MOUNT)
    bags.write_bag(path, sorted(records))
    return path


def write_lidar_bag(path, scans=3, with_tf=True):
    """What a robot records: raw scans with an intensity and NaN for no return, and TF that comes later than they do."""
    records = []

    def add(seconds, topic, compose_message, frame, *values, delay=0.0):
        stamp = round((START_SECONDS + seconds) * SECOND)
        message = compose_message(compose.header(stamp, frame), *values)
        records.append(cdr.encoded(stamp + round(delay * SECOND), topic, message))

    for seconds in SCAN_PERIOD * np.arange(scans):
        points = lidar_scan(sensor_pose(LIDAR_SPEED * seconds))
        rows = np.column_stack([points, np.ones(len(points))])
        add(seconds, "/ouster/points", compose.table, "lidar", ["x", "y", "z", "intensity"], rows)
    if with_tf:
        add(0, "/tf_static", tf_message, "base_link", "lidar", MOUNT)
        for seconds in np.arange(ODOMETRY_START, SCAN_PERIOD * scans, ODOMETRY_PERIOD):
            base = sensor_pose(LIDAR_SPEED * seconds) @ np.linalg.inv(MOUNT)
            add(seconds, "/tf", tf_message, "odom", "base_link", base, delay=0.1)
    bags.write_bag(path, sorted(records))
    return path
