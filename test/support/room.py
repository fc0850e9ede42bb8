"""What is known of the demo's generated room: its depth, and which of its edges a segment lies on."""

from functools import cache

import cv2
import numpy as np

from sold2_ros.demo import room
from support.scenes import distances_across


@cache
def room_picture(phase):
    return cv2.cvtColor(room.render(phase), cv2.COLOR_BGR2GRAY)


def in_camera(points, phase):
    pose = room.pose(phase)
    return (points - pose[:3, 3]) @ pose[:3, :3]


def room_depth(phase):
    """Millimetres. Each face's plane is painted over those behind it, as its colour is."""
    rays = room.CAMERA.on_plane(np.mgrid[: room.HEIGHT, : room.WIDTH][::-1].reshape(2, -1).T, 1)
    planes, face_at = [], np.zeros((room.HEIGHT, room.WIDTH), np.uint8)
    for number, (corners, _) in enumerate(room.faces()):
        corners = in_camera(corners, phase)
        normal = np.cross(corners[1] - corners[0], corners[3] - corners[0])
        planes.append(normal / (normal @ corners[0]))
        cv2.fillConvexPoly(face_at, np.rint(16 * room.CAMERA.pixels(corners)).astype(np.int32), number, shift=4)
    inverse_depth = (np.array(planes)[face_at.ravel()] * rays).sum(axis=1)
    return np.rint(1000 / inverse_depth).reshape(face_at.shape).astype(np.uint16)


def edges_under(segments, phase):
    """(segments, edges): whether each segment lies along each of the room's edges, within 1.5 pixels."""
    edges = np.concatenate([np.stack([corners, np.roll(corners, 1, axis=0)], axis=1) for corners, _ in room.faces()])
    edges = room.CAMERA.pixels(in_camera(edges, phase))
    is_on_line = np.maximum(distances_across(segments[:, 0], edges), distances_across(segments[:, 1], edges)) < 1.5
    steps = edges[:, 1] - edges[:, 0]
    shares = ((segments[:, :, None] - edges[:, 0]) * steps).sum(axis=3) / (steps**2).sum(axis=1)
    return is_on_line & (shares.max(axis=1) > 0) & (shares.min(axis=1) < 1)
