"""The messages that the programs are timed on."""

from collections.abc import Iterable, Iterator
from itertools import cycle, islice

import numpy as np

from benchmarks.inputs import Picture
from sold2_ros.clouds.scan import Scan
from sold2_ros.messages import cdr, compose


def camera_records(frames: Iterable[Picture], count: int, hertz: int) -> Iterator[cdr.Record]:
    """So many frames at that rate. A list is played again and again."""
    if isinstance(frames, list):  # `cycle` would keep a copy of all that a generator gives.
        frames = cycle(frames)
    for number, frame in enumerate(islice(frames, count), 1):
        moment = number * 10**9 // hertz
        yield cdr.encoded(moment, "image", compose.image(compose.header(moment, "camera"), frame))


def scan_records(scans: Iterable[Scan], count: int, hertz: int) -> Iterator[cdr.Record]:
    """The scans in turn, from a robot that stands still."""
    for number, scan in enumerate(islice(cycle(scans), count)):
        moment = number * 10**9 // hertz
        header = compose.header(moment, "lidar")
        yield cdr.encoded(moment, "/odom", compose.odometry(compose.header(moment, "odom"), "lidar", np.eye(4)))
        yield cdr.encoded(moment, "/source/points", compose.cloud(header, scan.points))
        yield cdr.encoded(moment, "/source/features", compose.cloud(header, scan.positions, scan.features))
