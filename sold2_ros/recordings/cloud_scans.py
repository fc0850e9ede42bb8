"""Turns a point cloud into a scan. The cloud is a PointCloud2, from a topic or from a .pcd or .ply file."""

from typing import Any

from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MAX_POINTS, MAX_SUPERPOINTS, MatchSetup
from sold2_ros.messages.point_cloud import descriptor_fields, has_descriptor, read_fields, read_positions


def read_scan(cloud: Any, setup: MatchSetup) -> Scan:
    """With the cloud's descriptor, if it has one and that is wanted."""
    if setup.use_fpfh or not (setup.descriptor_field or has_descriptor(cloud)):
        return read_raw_scan(cloud)
    if setup.pool:
        _check_size(cloud, MAX_POINTS)
    else:
        _check_size(cloud, MAX_SUPERPOINTS, advice=" (set pool if the features are dense)")
    positions = read_positions(cloud)
    names = descriptor_fields(cloud, setup.descriptor_field)
    descriptor_name = f"the field {names[0]}" if len(names) == 1 else f"the fields {names[0]} to {names[-1]}"
    return Scan(positions, read_fields(cloud, names), descriptor_name=descriptor_name)


def read_raw_scan(cloud: Any) -> Scan:
    _check_size(cloud, MAX_POINTS)
    return Scan(read_positions(cloud))


def _check_size(cloud: Any, limit: int, advice: str = "") -> None:
    count = cloud.width * cloud.height
    if count == 0:
        raise ValueError("the cloud is empty")
    if count > limit:
        raise ValueError(f"it has {count:,} points, and the limit is {limit:,}{advice}")
