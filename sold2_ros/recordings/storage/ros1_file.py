"""Reads a ROS 1 bag, and converts its messages to ROS 2's form."""

import weakref
from bisect import bisect_right
from collections.abc import Collection, Iterator
from pathlib import Path

from rosbags.rosbag1 import Reader

from sold2_ros.messages.cdr import STORE, Record
from sold2_ros.messages.types import TF_MESSAGE
from sold2_ros.recordings.storage import Listing

RENAMED_TYPES = {"tf/msg/tfMessage": TF_MESSAGE}  # The first tf had the same message under another name.


class Ros1File:
    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        self._reader = Reader(path)
        self._reader.open()
        weakref.finalize(self, self._reader.close)

        self.listing = Listing(times=[self._reader.start_time, self._reader.end_time])
        for connection in self._reader.connections:
            self.listing.types[connection.topic] = RENAMED_TYPES.get(connection.msgtype, connection.msgtype)
            self.listing.counts[connection.topic] += connection.msgcount

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        connections = [connection for connection in self._reader.connections if connection.topic in topics]
        times = sorted(entry.time for connection in connections for entry in self._reader.indexes[connection.id])
        position = 0
        while position < len(times):
            try:
                for connection, time, raw in self._reader.messages(connections, start=times[position]):
                    kind = RENAMED_TYPES.get(connection.msgtype, connection.msgtype)
                    cdr = bytes(STORE.ros1_to_cdr(raw, kind))
                    position += 1
                    yield Record(time, connection.topic, kind, cdr)
                return
            except Exception:  # rosbags passes on whatever bz2, lz4 and struct raise.
                self.is_damaged = True
                position = bisect_right(times, times[position])
