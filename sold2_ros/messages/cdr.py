"""Messages as they are on the wire and in bags, to and from the objects of the rosbags library."""

import struct
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore

from sold2_ros.messages.types import MARKER_ARRAY

STORE = get_typestore(Stores.ROS2_JAZZY)  # The types in use are the same on the wire from Humble on.
_ENCAPSULATION_BYTES = 4  # They start every message, and the second gives the byte order.
_SEQUENCE_LENGTH_BYTES = 4
_STAMP_BYTES = 8


class DamagedMessageError(ValueError):
    """The bytes are not a message of their type."""


class Record(NamedTuple):
    """One message of a recording."""

    time: int  # Nanoseconds.
    topic: str
    type: str
    cdr: bytes


def prepare_codec(kind: str) -> None:
    """rosbags writes a type's code when it first meets the type, which takes as long as a frame."""
    STORE.get_msgdef(kind)


def serialised(message: Any) -> bytes:
    return bytes(STORE.serialize_cdr(message, message.__msgtype__))


def encoded(time: int, topic: str, message: Any) -> Record:
    return Record(time, topic, message.__msgtype__, serialised(message))


def decoded(record: Record) -> Any:
    try:
        # Given bytes instead of a view, rosbags would copy the whole message to skip its first four.
        return STORE.deserialize_cdr(memoryview(record.cdr), record.type)
    except SerdeError as error:
        raise DamagedMessageError(f"a message of {record.topic} is damaged: {error}") from error


def stamp_of(record: Record) -> int:
    """The stamp, in nanoseconds, of a message that starts with a header, or of an array's first marker."""
    offset = _ENCAPSULATION_BYTES
    if record.type == MARKER_ARRAY:
        offset += _SEQUENCE_LENGTH_BYTES
    if len(record.cdr) < offset + _STAMP_BYTES:
        raise DamagedMessageError(f"a message of {record.topic} is damaged: it has only {len(record.cdr)} bytes")
    is_little_endian = record.cdr[1] != 0
    seconds, nanoseconds = struct.unpack_from("<iI" if is_little_endian else ">iI", record.cdr, offset)
    return int(seconds * 10**9 + nanoseconds)
