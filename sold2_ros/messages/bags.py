"""Reads a camera from a bag and writes bags, through rosbags and with no ROS."""

import logging
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from sold2_ros.lines.camera import Projection
from sold2_ros.lines.working_image import as_uint8
from sold2_ros.messages.image import compressed_pixels

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
STORE = get_typestore(Stores.ROS2_JAZZY)

log = logging.getLogger(__name__)


class Record(NamedTuple):
    """One message of a recording."""

    time: int  # Nanoseconds.
    topic: str
    type: str
    cdr: bytes


def write_bag(path: Path, records: Iterable[Record]) -> None:
    """Write a new sqlite3 bag in rosbag2's format 8."""
    with Writer(path, version=8) as writer:
        connections: dict[str, Any] = {}
        for record in records:
            if record.topic not in connections:
                connections[record.topic] = writer.add_connection(record.topic, record.type, typestore=STORE)
            writer.write(connections[record.topic], record.time, record.cdr)


def read_camera(path: Path, topic: str = "") -> Iterator[Record]:
    """The images, decompressed, and calibration of one camera in a ROS 2 or ROS 1 bag.

    Without a `topic` the bag must hold one camera, depth aside.
    """
    try:
        with AnyReader([path], default_typestore=STORE) as reader:
            topic = _image_topic(path, reader, topic)
            wanted = (topic, _camera_info_topic(reader, topic))
            for connection, time, raw in reader.messages([each for each in reader.connections if each.topic in wanted]):
                cdr = bytes(raw if reader.is2 else STORE.ros1_to_cdr(raw, connection.msgtype))
                record = Record(time, connection.topic, connection.msgtype, cdr)
                try:
                    yield _decompressed(record) if record.type == COMPRESSED_IMAGE else record
                except ValueError as error:
                    log.warning("Skipped a frame of %s: %s", topic, error)
    except AnyReaderError as error:
        raise ValueError(f"{path} is not a readable bag: {error}") from error


def _decompressed(record: Record) -> Record:
    message = decoded(record)
    return image_record(record.time, record.topic, message.header, compressed_pixels(message))


def _image_topic(path: Path, reader: AnyReader, wanted: str) -> str:
    topics = sorted({each.topic for each in reader.connections if each.msgtype in (IMAGE, COMPRESSED_IMAGE)})
    if wanted:
        matches = [each for each in topics if each.strip("/") in (wanted.strip("/"), f"{wanted.strip('/')}/compressed")]
        choices = matches[:1]
    else:
        cameras = [each for each in topics if "depth" not in each.lower()]
        choices = [
            each for each in cameras if not (each.endswith("/compressed") and each.rpartition("/")[0] in cameras)
        ]
    if len(choices) != 1:
        problem = f"has no image topic {wanted}" if wanted else "does not hold exactly one camera, so name a topic"
        raise ValueError(f"{path} {problem}. Its image topics: {', '.join(topics) or 'none'}")
    return choices[0]


def _camera_info_topic(reader: AnyReader, image_topic: str) -> str | None:
    """The calibration in the image topic's own namespace, or in the nearest one above it."""
    topics = {each.topic for each in reader.connections if each.msgtype == CAMERA_INFO}
    above = [each for each in topics if image_topic.startswith(each[: each.rfind("/") + 1])]
    return max(above, key=lambda each: each.count("/"), default=None)


def decoded(record: Record) -> Any:
    return STORE.deserialize_cdr(record.cdr, record.type)


def stamp_of(record: Record) -> int:
    """The stamp, in nanoseconds, of a message that starts with a header, or of an array's first marker."""
    start = 8 if record.type.endswith("/MarkerArray") else 4  # After CDR's own header, and the array's length.
    seconds, nanoseconds = struct.unpack_from("<iI" if record.cdr[1] else ">iI", record.cdr, start)
    return int(seconds * 10**9 + nanoseconds)


def header(time: int, frame: str) -> Any:
    stamp = STORE.types["builtin_interfaces/msg/Time"](*divmod(time, 10**9))
    return STORE.types["std_msgs/msg/Header"](stamp, frame)


def image_record(time: int, topic: str, header: Any, image: NDArray[Any]) -> Record:
    """A grey or BGR picture as an 8-bit Image."""
    image = np.ascontiguousarray(as_uint8(image))
    encoding = "mono8" if image.ndim == 2 else "bgr8"
    message = STORE.types[IMAGE](header, *image.shape[:2], encoding, 0, image[0].nbytes, image.reshape(-1))
    return Record(time, topic, IMAGE, bytes(STORE.serialize_cdr(message, IMAGE)))


def camera_info_record(time: int, topic: str, header: Any, camera: Projection, width: int, height: int) -> Record:
    p = np.array([[camera.fx, 0, camera.cx, camera.tx], [0, camera.fy, camera.cy, camera.ty], [0, 0, 1, 0]], float)
    whole_frame = STORE.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    matrices = (np.zeros(5), p[:, :3].ravel(), np.eye(3).ravel(), p.ravel())
    message = STORE.types[CAMERA_INFO](header, height, width, "plumb_bob", *matrices, 0, 0, whole_frame)
    return Record(time, topic, CAMERA_INFO, bytes(STORE.serialize_cdr(message, CAMERA_INFO)))
