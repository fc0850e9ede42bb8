"""Makes the messages of a generated recording, as rosbags' types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sold2_ros.lines.camera import Projection
from sold2_ros.lines.working_image import as_uint8
from sold2_ros.messages.bags import STORE
from sold2_ros.messages.point_cloud import cloud_fields


def _make(kind: str, *values: Any, **named: Any) -> Any:
    return STORE.types[kind.replace("/", "/msg/")](*values, **named)


def header(time: int, frame: str) -> Any:
    return _make("std_msgs/Header", _make("builtin_interfaces/Time", *divmod(time, 10**9)), frame)


def image(header: Any, picture: NDArray[Any]) -> Any:
    """A grey or BGR picture, in 8 bits."""
    picture = np.ascontiguousarray(as_uint8(picture))
    encoding = "mono8" if picture.ndim == 2 else "bgr8"
    return _make("sensor_msgs/Image", header, *picture.shape[:2], encoding, 0, picture[0].nbytes, picture.reshape(-1))


def camera_info(header: Any, camera: Projection, width: int, height: int) -> Any:
    p = np.array([[camera.fx, 0, camera.cx, camera.tx], [0, camera.fy, camera.cy, camera.ty], [0, 0, 1, 0]], float)
    matrices = (np.zeros(5), p[:, :3].ravel(), np.eye(3).ravel(), p.ravel())
    whole_frame = _make("sensor_msgs/RegionOfInterest", 0, 0, 0, 0, False)
    return _make("sensor_msgs/CameraInfo", header, height, width, "plumb_bob", *matrices, 0, 0, whole_frame)


def cloud(header: Any, positions: NDArray[Any], features: NDArray[Any] | None = None) -> Any:
    """x, y, z and, with features, the numbered fields f0, f1 and so on."""
    table = positions if features is None else np.column_stack([positions, features])
    names = [*"xyz", *(f"f{number}" for number in range(table.shape[1] - 3))]
    fields = cloud_fields(names, table, STORE.types["sensor_msgs/msg/PointField"])
    return _make("sensor_msgs/PointCloud2", header, **fields | {"data": np.frombuffer(fields["data"], np.uint8)})


def transform(header: Any, child: str, matrix: NDArray[Any]) -> Any:
    value = _make("geometry_msgs/Transform", _make("geometry_msgs/Vector3", *matrix[:3, 3]), _quaternion(matrix))
    return _make("geometry_msgs/TransformStamped", header, child, value)


def odometry(header: Any, child: str, matrix: NDArray[Any]) -> Any:
    pose = _make("geometry_msgs/Pose", _make("geometry_msgs/Point", *matrix[:3, 3]), _quaternion(matrix))
    still, unknown = _make("geometry_msgs/Vector3", 0.0, 0.0, 0.0), np.zeros(36)
    twist = _make("geometry_msgs/TwistWithCovariance", _make("geometry_msgs/Twist", still, still), unknown)
    return _make("nav_msgs/Odometry", header, child, _make("geometry_msgs/PoseWithCovariance", pose, unknown), twist)


def _quaternion(matrix: NDArray[Any]) -> Any:
    return _make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())
