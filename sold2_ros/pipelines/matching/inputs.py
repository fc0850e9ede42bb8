"""Reads the inputs of coarse matching."""

from typing import Any

from sold2_ros.clouds.fpfh import load_open3d
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.trajectory import Pose
from sold2_ros.messages.poses import read_header, read_odometry, read_transform
from sold2_ros.pipelines.matching.pairing import REFERENCE, SOURCE, Cloud
from sold2_ros.pipelines.matching.pose_sources import ODOM, TRANSFORM
from sold2_ros.recordings.cloud_scans import read_raw_scan, read_scan


def read_input(name: str, message: Any, setup: MatchSetup) -> Cloud | Pose:
    """The message of the input with this name. A cloud that cannot be read carries the reason."""
    if name == TRANSFORM:
        return read_transform(message)
    if name == ODOM:
        return read_odometry(message)
    header = read_header(message.header)
    try:
        if name not in (SOURCE, REFERENCE):
            return Cloud(header, read_raw_scan(message))
        scan = read_scan(message, setup)
        if scan.features is None:
            load_open3d()  # Now, while later messages wait in their queues, and not while their pairs grow old.
    except ValueError as error:
        return Cloud(header, str(error))
    return Cloud(header, scan)
