"""The demo's recording: an RGB-D camera and a range sensor in a generated room."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from sold2_ros.demo import ROOM, room, room_depth, room_scans
from sold2_ros.messages import compose
from sold2_ros.messages.cdr import Record, encoded
from sold2_ros.recordings.bags import write_bag
from sold2_ros.recordings.recording import CAMERA_FRAME, START

FRAMES = 90
PERIOD = 10**9 // 30  # Nanoseconds.
FRAMES_A_SCAN = 5
# The origin of odom is on the floor, with x ahead and z up, as REP 103 has it.
ODOM_FROM_ROOM = np.array([[0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, room.FLOOR], [0, 0, 0, 1]])


def is_room(name: str) -> bool:
    return name == ROOM and not Path(name).exists()


@contextmanager
def recording_path(name: str) -> Iterator[Path]:
    """The path of that name, or, for `room` where no such path exists, a temporary bag of the room."""
    if not is_room(name):
        yield Path(name).expanduser()
        return
    with TemporaryDirectory() as folder:
        bag = Path(folder, ROOM)
        write_bag(bag, _records())
        yield bag


def _records() -> Iterator[Record]:
    for number in range(FRAMES):
        time = START + number * PERIOD
        phase = number / FRAMES
        header = compose.header(time, CAMERA_FRAME)
        odom_header = compose.header(time, "odom")
        pose = ODOM_FROM_ROOM @ room.pose(phase)
        link = compose.transform(odom_header, CAMERA_FRAME, pose)
        yield encoded(time, "/tf", compose.make("tf2_msgs/TFMessage", [link]))
        yield encoded(time, "/odom", compose.odometry(odom_header, CAMERA_FRAME, pose))
        yield encoded(time, "/camera/camera_info", compose.camera_info(header, room.CAMERA, room.WIDTH, room.HEIGHT))
        yield encoded(time, "/camera/image_raw", compose.image(header, room.render(phase)))
        yield encoded(time, "/camera/depth", compose.image(header, room_depth.render_depth(phase)))
        if number % FRAMES_A_SCAN == 0:
            scan = room_scans.scan(phase)
            assert scan.points is not None
            yield encoded(time, "/source/points", compose.cloud(header, scan.points))
            yield encoded(time, "/source/features", compose.cloud(header, scan.positions, scan.features))
