"""A short bag of the generated room, whose camera is mounted on a robot that is far from the map's origin."""

import numpy as np
from scipy.spatial.transform import Rotation

from sold2_ros.demo import room
from sold2_ros.demo.room_depth import render_depth
from sold2_ros.geometry.rigid import rigid
from sold2_ros.messages import cdr, compose
from support.scans import MOUNT, tf_message

FRAMES = 8
PERIOD = 10**8
MAP_FROM_ROOM = rigid((691_000.25, 5_334_000.5, 520), Rotation.from_euler("xz", [-90, 40], degrees=True))


def camera_records(number):
    time = 100 * 10**9 + number * PERIOD
    header = compose.header(time, "optical")
    return [
        cdr.encoded(time, "/rgb/camera_info", compose.camera_info(header, room.CAMERA, room.WIDTH, room.HEIGHT)),
        cdr.encoded(time + 1, "/rgb/image_raw", compose.image(header, room.render(number / 40))),
        cdr.encoded(time + 2, "/depth/image", compose.image(header, render_depth(number / 40))),
    ]


def pose_records(topic="/tf"):
    """The robot's poses fall between the images, and are recorded a quarter of a second late."""
    records = [cdr.encoded(100 * 10**9, "/tf_static", tf_message(compose.header(0, "base"), "optical", MOUNT))]
    for moment in np.arange(-0.25, FRAMES, 0.5):
        stamp = 100 * 10**9 + round(moment * PERIOD)
        base = MAP_FROM_ROOM @ room.pose(moment / 40) @ np.linalg.inv(MOUNT)
        compose_pose = tf_message if topic == "/tf" else compose.odometry
        records.append(cdr.encoded(stamp + 10**9 // 4, topic, compose_pose(compose.header(stamp, "map"), "base", base)))
    return records


def in_room(lines):
    return (lines - MAP_FROM_ROOM[:3, 3]) @ MAP_FROM_ROOM[:3, :3]


def obj_lines(path):
    return np.array([row.split()[1:] for row in path.read_text().splitlines() if row[0] == "v"], float).reshape(
        -1, 2, 3
    )
