"""Reads the inputs of coarse matching."""

from typing import Any

import numpy as np

from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MAX_POINTS, MAX_SUPERPOINTS, MatchSetup
from sold2_ros.geometry.trajectory import Pose
from sold2_ros.messages.point_cloud import descriptor_fields, read_fields, read_positions
from sold2_ros.messages.poses import read_header, read_odometry, read_transform
from sold2_ros.pipelines.matching.pairing import ODOM, REFERENCE, SOURCE, TRANSFORM, Cloud


def read_input(name: str, message: Any, setup: MatchSetup) -> Cloud | Pose:
    """The message of the input with this name. A cloud that cannot be read carries the reason."""
    if name == TRANSFORM:
        return read_transform(message)
    if name == ODOM:
        return read_odometry(message)
    header = read_header(message.header)
    try:
        scan = _read_features(message, setup) if name in (SOURCE, REFERENCE) else _read_points(message)
    except ValueError as error:
        return Cloud(header, str(error))
    return Cloud(header, scan)


def _read_features(cloud: Any, setup: MatchSetup) -> Scan:
    if setup.pool:
        _check_size(cloud, MAX_POINTS)
    else:
        _check_size(cloud, MAX_SUPERPOINTS, advice=" (set pool if the features are dense)")
    positions = read_positions(cloud)
    features = read_fields(cloud, descriptor_fields(cloud, setup.descriptor_field))
    return Scan(positions, features)


def _read_points(cloud: Any) -> Scan:
    _check_size(cloud, MAX_POINTS)
    positions = read_positions(cloud)
    return Scan(positions, features=np.zeros((len(positions), 0)))


def _check_size(cloud: Any, limit: int, advice: str = "") -> None:
    count = cloud.width * cloud.height
    if count == 0:
        raise ValueError("the cloud is empty")
    if count > limit:
        raise ValueError(f"it has {count:,} points, and the limit is {limit:,}{advice}")
