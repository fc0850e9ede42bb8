"""Reads headers, transforms, odometry and TF. Frame names lose the leading slash that ROS 1 gave them."""

from typing import Any

from sold2_ros.geometry.trajectory import NANOSECONDS_PER_SECOND, Header, Pose


def read_header(header: Any) -> Header:
    stamp = header.stamp.sec * NANOSECONDS_PER_SECOND + header.stamp.nanosec
    return Header(frame_name(header.frame_id), stamp)


def read_transform(message: Any) -> Pose:
    """A geometry_msgs/TransformStamped."""
    return _pose(message, message.transform.translation, message.transform.rotation)


def read_odometry(message: Any) -> Pose:
    """A nav_msgs/Odometry."""
    return _pose(message, message.pose.pose.position, message.pose.pose.orientation)


def read_tf(message: Any) -> list[Pose]:
    """A tf2_msgs/TFMessage."""
    return [read_transform(transform) for transform in message.transforms]


def frame_name(frame_id: str) -> str:
    return frame_id.lstrip("/")


def _pose(message: Any, position: Any, quaternion: Any) -> Pose:
    header = read_header(message.header)
    return Pose(
        stamp=header.stamp,
        parent=header.frame,
        child=frame_name(message.child_frame_id),
        position=(position.x, position.y, position.z),
        quaternion=(quaternion.x, quaternion.y, quaternion.z, quaternion.w),
    )
