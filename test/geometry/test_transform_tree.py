import pickle
import re

import numpy as np
import pytest

from sold2_ros.geometry import transform_tree
from sold2_ros.geometry.trajectory import Header, NotYetError
from sold2_ros.geometry.transform_tree import TransformTree
from support.scans import MOUNT, SECOND, base_pose, stamped_pose

CAMERA_MOUNT = np.linalg.inv(MOUNT) @ base_pose(0.3)


def at(frame, seconds):
    return Header(frame, round(seconds * SECOND))


def drive(tree, times):
    for seconds in times:
        tree.add(stamped_pose(seconds, "odom", "base_link", base_pose(seconds)), is_static=False)


@pytest.fixture
def tree():
    tree = TransformTree()
    drive(tree, [1.4, 1.0, 1.8, 1.2])
    tree.add(stamped_pose(0, "base_link", "lidar", MOUNT), is_static=True)
    tree.add(stamped_pose(99, "base_link", "camera", CAMERA_MOUNT), is_static=True)
    return tree


def test_moving_links_are_interpolated_in_either_direction(tree):
    expected = base_pose(1.33) @ MOUNT
    np.testing.assert_allclose(tree.lookup("odom", at("lidar", 1.33)), expected, atol=1e-9)
    np.testing.assert_allclose(tree.lookup("lidar", at("odom", 1.33)), np.linalg.inv(expected), atol=1e-9)


def test_links_above_the_common_ancestor_need_no_pose(tree):
    found = pickle.loads(pickle.dumps(tree)).lookup("camera", at("lidar", 500))
    np.testing.assert_allclose(found, np.linalg.inv(CAMERA_MOUNT) @ MOUNT, atol=1e-9)


def test_two_stamps_are_joined_through_the_fixed_frame(tree):
    expected = np.linalg.inv(base_pose(1.1) @ CAMERA_MOUNT) @ base_pose(1.7) @ MOUNT
    np.testing.assert_allclose(tree.between(at("camera", 1.1), at("lidar", 1.7), "odom"), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("links", "target", "cause"),
    [
        ([], "odom", "the link from 'odom' to 'base_link' has no pose for that stamp, as it runs from 1.000 s to 1.8"),
        ([], "map", "TF has no frame 'map', only 'base_link', 'camera', 'lidar', 'odom'"),
        ([("earth", "map")], "map", "no link joins the tree of 'earth' to the tree of 'odom'"),
        ([("lidar", "odom")], "odom", "the links above 'odom' form a loop"),
    ],
)
def test_a_failed_lookup_names_the_frames_the_link_and_the_stamps(tree, links, target, cause):
    for parent, child in links:
        tree.add(stamped_pose(0, parent, child, MOUNT), is_static=True)
    with pytest.raises(NotYetError, match=re.escape(f"no TF from 'lidar' at 2.000 s to {target!r}: {cause}")):
        tree.lookup(target, at("lidar", 2))


def test_a_new_parent_replaces_the_link_and_nonsense_does_not(tree):
    tree.add(stamped_pose(1.5, "map", "base_link", MOUNT), is_static=False)
    tree.add(stamped_pose(1.5, "base_link", "base_link", MOUNT), is_static=False)
    tree.add(stamped_pose(1.5, "", "base_link", MOUNT), is_static=True)
    np.testing.assert_allclose(tree.lookup("map", at("base_link", 1.5)), MOUNT, atol=1e-9)
    with pytest.raises(NotYetError):
        tree.lookup("map", at("base_link", 1.2))


def test_a_loop_keeps_the_static_links_and_never_interpolates_between_laps(tree):
    drive(tree, [9.0, 9.2, 1.0, 1.2])
    np.testing.assert_allclose(tree.lookup("odom", at("lidar", 1.1)), base_pose(1.1) @ MOUNT, atol=1e-9)
    with pytest.raises(NotYetError, match=r"runs from 1\.000 s to 1\.200 s"):
        tree.lookup("odom", at("lidar", 5))


def test_old_poses_are_forgotten_but_for_the_held_one(tree, monkeypatch):
    monkeypatch.setattr(transform_tree, "MAX_POSES", 20)
    tree.hold(at("lidar", 1.1).stamp)
    drive(tree, np.arange(2, 12, 0.1))
    for seconds in (1.1, 11.25):
        np.testing.assert_allclose(tree.lookup("odom", at("base_link", seconds)), base_pose(seconds), atol=1e-9)
    with pytest.raises(NotYetError):
        tree.lookup("odom", at("base_link", 9.5))


def test_frames_that_are_no_longer_published_make_room(tree, monkeypatch):
    monkeypatch.setattr(transform_tree, "MAX_LINKS", 5)
    for number in range(50):
        tree.add(stamped_pose(2, "camera", f"object_{number}", MOUNT), is_static=False)
        drive(tree, [2 + number / 100])
    assert tree.frames() == {"odom", "base_link", "lidar", "camera", *(f"object_{n}" for n in range(46, 50))}
    np.testing.assert_allclose(tree.lookup("odom", at("base_link", 1.1)), base_pose(1.1), atol=1e-9)
