"""Makes messages without ROS, as rosbags' types."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

from sold2_ros.lines.images.working_image import as_uint8
from sold2_ros.messages.cdr import STORE
from sold2_ros.messages.point_cloud import FLOAT32, FLOAT64

if TYPE_CHECKING:  # At run time, this import would bring Numba into the matching node.
    from sold2_ros.geometry.camera import Camera

# By NumPy's name for the sample, and the number of channels.
_ENCODINGS = {
    ("|u1", 1): "mono8",
    ("|u1", 3): "bgr8",
    ("<u2", 1): "16UC1",
    ("<f4", 1): "32FC1",
}
_FLOAT32_BYTES = 4
_UINT32 = 6
_DATATYPES = {"<u4": _UINT32, "<f4": FLOAT32, "<f8": FLOAT64}  # Of sensor_msgs/PointField.


def make(kind: str, *values: Any, **named: Any) -> Any:
    """A message of a type such as "std_msgs/Header". Every field must be given."""
    return STORE.types[kind.replace("/", "/msg/")](*values, **named)


def header(time: int, frame: str) -> Any:
    """The `time` is in nanoseconds."""
    seconds, nanoseconds = divmod(time, 10**9)
    return make("std_msgs/Header", make("builtin_interfaces/Time", seconds, nanoseconds), frame)


def image(header: Any, picture: NDArray[Any]) -> Any:
    """A grey, BGR or depth picture. Any other kind is converted to 8 bits, without alpha."""
    if _sample_and_channels(picture) not in _ENCODINGS:
        picture = as_uint8(picture)
        if picture.ndim == 3:
            picture = picture[..., :3]
    return make(
        "sensor_msgs/Image",
        header=header,
        height=picture.shape[0],
        width=picture.shape[1],
        encoding=_ENCODINGS[_sample_and_channels(picture)],
        is_bigendian=0,
        step=picture[0].nbytes,
        data=_bytes_of(picture),
    )


def camera_info(header: Any, camera: "Camera", width: int, height: int) -> Any:
    p = np.array([[camera.fx, 0, camera.cx, 0], [0, camera.fy, camera.cy, 0], [0, 0, 1, 0]], float)
    whole_image = make("sensor_msgs/RegionOfInterest", x_offset=0, y_offset=0, height=0, width=0, do_rectify=False)
    return make(
        "sensor_msgs/CameraInfo",
        header=header,
        height=height,
        width=width,
        distortion_model=camera.model,
        d=np.array(camera.distortion) if camera.distortion else np.zeros(5),
        k=p[:, :3].ravel(),
        r=np.eye(3).ravel(),
        p=p.ravel(),
        binning_x=0,
        binning_y=0,
        roi=whole_image,
    )


def table(header: Any, names: Sequence[str], rows: NDArray[Any]) -> Any:
    """A cloud with a float32 field for each column."""
    fields = [
        make("sensor_msgs/PointField", name, _FLOAT32_BYTES * column, FLOAT32, 1) for column, name in enumerate(names)
    ]
    return _cloud(header, fields, np.asarray(rows, "<f4"), _FLOAT32_BYTES * len(names), is_dense=True)


def records(header: Any, rows: NDArray[Any], is_dense: bool = True) -> Any:
    """A cloud with the fields of a structured array. It `is_dense` if it holds no NaN."""
    assert rows.dtype.fields is not None
    fields = [
        make("sensor_msgs/PointField", name, offset, _DATATYPES[dtype.base.str], math.prod(dtype.shape))
        for name, (dtype, offset, *_) in rows.dtype.fields.items()
    ]
    return _cloud(header, fields, rows, rows.itemsize, is_dense)


def _cloud(header: Any, fields: list[Any], rows: NDArray[Any], point_step: int, is_dense: bool) -> Any:
    data = _bytes_of(rows)
    return make(
        "sensor_msgs/PointCloud2",
        header=header,
        height=1,
        width=len(rows),
        fields=fields,
        is_bigendian=False,
        point_step=point_step,
        row_step=len(data),
        data=data,
        is_dense=is_dense,
    )


def cloud(header: Any, positions: NDArray[Any], features: NDArray[Any] | None = None) -> Any:
    """x, y, z and, with features, the numbered fields f0, f1 and so on."""
    rows = positions if features is None else np.column_stack([positions, features])
    feature_names = [f"f{number}" for number in range(rows.shape[1] - 3)]
    return table(header, ["x", "y", "z", *feature_names], rows)


def transform(header: Any, child: str, matrix: NDArray[Any]) -> Any:
    translation = make("geometry_msgs/Vector3", *matrix[:3, 3])
    return make(
        "geometry_msgs/TransformStamped",
        header=header,
        child_frame_id=child,
        transform=make("geometry_msgs/Transform", translation, _quaternion(matrix)),
    )


def orientation(header: Any, rotation: NDArray[Any]) -> Any:
    return make("geometry_msgs/QuaternionStamped", header, _quaternion(rotation))


def odometry(header: Any, child: str, matrix: NDArray[Any]) -> Any:
    """A pose, with zero for the velocity and the covariances."""
    position = make("geometry_msgs/Point", *matrix[:3, 3])
    pose = make("geometry_msgs/Pose", position, _quaternion(matrix))
    zero = make("geometry_msgs/Vector3", 0.0, 0.0, 0.0)
    twist = make("geometry_msgs/Twist", linear=zero, angular=zero)
    covariance = np.zeros(6 * 6)
    return make(
        "nav_msgs/Odometry",
        header=header,
        child_frame_id=child,
        pose=make("geometry_msgs/PoseWithCovariance", pose, covariance),
        twist=make("geometry_msgs/TwistWithCovariance", twist, covariance),
    )


def _quaternion(matrix: NDArray[Any]) -> Any:
    return make("geometry_msgs/Quaternion", *Rotation.from_matrix(matrix[:3, :3]).as_quat())


def _sample_and_channels(picture: NDArray[Any]) -> tuple[str, int]:
    channels = picture.shape[2] if picture.ndim == 3 else 1
    return picture.dtype.str, channels


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)
