import math

import numpy as np
import pytest

from sold2_ros.clouds import poses
from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry import transform_tree
from sold2_ros.geometry.trajectory import Header, Pose
from sold2_ros.pipelines.matching.pairing import REFERENCE, SOURCE, SOURCE_POINTS, Cloud, Pairing
from sold2_ros.pipelines.matching.pose_sources import ODOM, TRANSFORM
from sold2_ros.recordings.topics import TF, TF_STATIC
from support.scans import MOUNT, MOUNT_PARAMETERS, SECOND, base_pose
from support.scans import stamped_pose as pose

SCAN = Scan(np.zeros((1, 3)), np.ones((1, 2)))
MOUNTING = (TF_STATIC, pose(0, "base_link", "lidar", MOUNT))


def cloud(seconds, frame="lidar", content=SCAN):
    return Cloud(Header(frame, round(seconds * SECOND)), content)


def odometry(*times):
    return [(ODOM, pose(seconds, "odom", "base_link", base_pose(seconds))) for seconds in times]


def tf(*times):
    return [(TF, item) for _, item in odometry(*times)]


def scan_at(place):
    """Its coordinates tell which scan this is."""
    return SCAN._replace(positions=np.full((1, 3), place))


def pairs_of(events, **setup):
    """Feed in (input name, item) events. Returns each pair's content."""
    published = {name for name, _ in events}
    pairing = Pairing(MatchSetup(**setup), is_published=lambda name: name in published)
    pairs = []
    for name, item in events:
        if name in (TF, TF_STATIC):
            pairing.poses.tree.add(item, is_static=name == TF_STATIC)
        else:
            pairing.add(name, item, now=0)
        pairs += pairing.pairs(now=0)
    pairs += pairing.pairs(now=math.inf)
    return [pair.content for pair in pairs]


def outcomes(events, **setup):
    """For each pair, its transform or the reason that it has none."""
    results = [content if isinstance(content, str) else content.transform for content in pairs_of(events, **setup)]
    return [result.reason if isinstance(result, NoPose) else result for result in results]


@pytest.mark.parametrize(("gap", "earlier_seconds"), [(1, 1.25), (2, 1.1)])
def test_odometry_is_interpolated_through_the_mount_even_if_it_comes_late(gap, earlier_seconds):
    sources = [(SOURCE, cloud(seconds)) for seconds in (1.1, 1.25, 1.7)]
    found = outcomes([*sources, *odometry(1.0, 1.4, 1.8)], scan_gap=gap, **MOUNT_PARAMETERS)
    assert len(found) == len(sources) - gap
    earlier_sensor = base_pose(earlier_seconds) @ MOUNT
    last_sensor = base_pose(1.7) @ MOUNT
    np.testing.assert_allclose(found[-1], np.linalg.inv(earlier_sensor) @ last_sensor, atol=1e-9)


def test_a_map_in_the_odometry_frame_needs_no_pose_of_its_own():
    (found,) = outcomes([(REFERENCE, cloud(0, "odom")), *odometry(5.0), (SOURCE, cloud(5.0, "base_link"))])
    np.testing.assert_allclose(found, base_pose(5.0), atol=1e-9)


def test_a_keyframes_pose_outlives_the_odometry_buffer(monkeypatch):
    monkeypatch.setattr(poses, "ODOMETRY_KEPT", 5)
    events = [
        (REFERENCE, cloud(0.15, "base_link")),
        *odometry(*np.arange(0, 5, 0.1)),
        (SOURCE, cloud(4.85, "base_link")),
    ]
    np.testing.assert_allclose(outcomes(events)[0], np.linalg.inv(base_pose(0.15)) @ base_pose(4.85), atol=1e-9)


def test_a_transform_may_be_given_either_way_round():
    for given in (pose(2, "map", "lidar", MOUNT), pose(2, "lidar", "map", np.linalg.inv(MOUNT))):
        events = [(REFERENCE, cloud(0, "map")), (TRANSFORM, pose(1, "map", "lidar", np.eye(4))), (SOURCE, cloud(2))]
        np.testing.assert_allclose(outcomes([*events, (TRANSFORM, given)])[0], MOUNT, atol=1e-9)


@pytest.mark.parametrize(
    ("events", "setup", "cause"),
    [
        ([], {}, "nothing is published on transform, odom or /tf"),
        ([], {"pose": "tf"}, "'lidar' at 2.000 s to the reference in 'map' at 1.000 s: nothing has come on /tf"),
        ([], {"pose": "odom"}, "no odometry for the cloud in 'map' at 1.000 s: none has come"),
        ([], {"pose": "transform"}, "from the source in 'lidar' at 2.000 s to the reference in 'map' at 1.000 s: none"),
        ([], {"pose": "identity"}, "the reference is in 'map' at 1.000 s and the source in 'lidar' at 2.000 s"),
        ([(TRANSFORM, pose(1.9, "map", "lidar", MOUNT))], {}, "the nearest is stale, at 1.900 s"),
        ([(TRANSFORM, pose(2, "map", "base", MOUNT))], {}, "the last, at 2.000 s, is from 'base' to 'map'"),
        ([(TRANSFORM, Pose(2 * SECOND, "map", "lidar", (0, 0, 0), (0, 0, 0, 0)))], {}, "is invalid"),
        (odometry(1, 2), {}, "a cloud is in 'map' at 1.000 s, but odometry gives 'base_link' in 'odom'"),
        ([(ODOM, pose(time, "map", "lidar", MOUNT)) for time in (1, 1.5)], {}, "it runs from 1.000 s to 1.500 s"),
        ([(ODOM, pose(time, "map", "lidar", MOUNT)) for time in (1, 3)], {}, "a gap from 1.000 s to 3.000 s"),
        ([(SOURCE_POINTS, cloud(1.5))], {}, "features in 'lidar' at 2.000 s: the last is in 'lidar' at 1.500 s"),
        ([(REFERENCE, cloud(1, "map", "it is cut"))], {}, "reference/features in 'map' at 1.000 s: it is cut"),
    ],
)
def test_a_pose_is_never_assumed(events, setup, cause):
    (found,) = outcomes([(REFERENCE, cloud(1, "map")), *events, (SOURCE, cloud(2))], **setup)
    assert cause in found


def test_a_bad_scan_spoils_only_its_own_pair():
    contents = [SCAN, "it is cut", SCAN._replace(features=np.zeros((1, 2))), SCAN]
    pairing = Pairing(MatchSetup(pose="identity"), lambda _: False)
    for seconds, content in enumerate(contents):
        pairing.add(SOURCE, cloud(seconds, content=content), now=0)
    *_, last = pairing.pairs(now=0)
    assert last.content.reference.scan is SCAN


def test_a_looping_bag_starts_afresh():
    lap = [*odometry(0, 0.4), (SOURCE, cloud(0.2, "base_link")), *odometry(2, 2.4), (SOURCE, cloud(2.2, "base_link"))]
    first, second = outcomes(lap * 2)
    np.testing.assert_allclose(first, second)


def test_rare_features_keep_their_points_while_points_stream_past():
    pairing = Pairing(MatchSetup(pose="identity"), lambda name: name == SOURCE_POINTS)
    for seconds in range(101):
        points = SCAN._replace(positions=np.full((1, 3), seconds))  # The coordinates tell which cloud this is.
        pairing.add(SOURCE_POINTS, cloud(seconds, content=points), now=0)
        if seconds in (2, 100):
            pairing.add(SOURCE, cloud(seconds - 2), now=0)
    (pair,) = pairing.pairs(now=0)
    assert pair.content.reference.scan.points[0, 0] == 0
    assert pair.content.source.scan.points[0, 0] == 98


def test_a_source_waits_for_its_pose_until_max_wait():
    pairing = Pairing(MatchSetup(max_wait=0.5, pose="odom"), is_published=lambda _: False)
    pairing.add(REFERENCE, cloud(1), now=10)
    pairing.add(SOURCE, cloud(2), now=10)
    assert list(pairing.pairs(now=10.4)) == []
    (pair,) = pairing.pairs(now=10.5)
    assert "no odometry" in pair.content.transform.reason


def lidar_motion(start, end):
    return np.linalg.inv(base_pose(start) @ MOUNT) @ base_pose(end) @ MOUNT


@pytest.mark.parametrize("poses_from", [tf, odometry])
def test_the_mounting_comes_from_tf_even_if_it_is_late(poses_from):
    (found,) = outcomes([(SOURCE, cloud(1.1)), (SOURCE, cloud(1.3)), *poses_from(1.0, 1.4), MOUNTING])
    np.testing.assert_allclose(found, lidar_motion(1.1, 1.3), atol=1e-9)


def test_odometry_comes_before_tf_and_a_given_mounting_before_that_of_tf():
    wrong_tf = [(TF, pose(time, "odom", "base_link", np.eye(4))) for time in (1.0, 1.4)]
    wrong_mounting = (TF_STATIC, pose(0, "base_link", "lidar", np.eye(4)))
    events = [*wrong_tf, wrong_mounting, *odometry(1.0, 1.4), (SOURCE, cloud(1.1)), (SOURCE, cloud(1.3))]
    np.testing.assert_allclose(outcomes(events, **MOUNT_PARAMETERS)[0], lidar_motion(1.1, 1.3), atol=1e-9)


def test_a_jump_of_the_map_moves_a_scan_against_the_map_but_not_against_the_last_scan():
    jump = base_pose(3)
    links = [MOUNTING, *tf(1.0, 1.4), (TF, pose(1.1, "map", "odom", np.eye(4))), (TF, pose(1.3, "map", "odom", jump))]
    stream = [*links, (SOURCE, cloud(1.1)), (SOURCE, cloud(1.3))]
    in_map = jump @ base_pose(1.3) @ MOUNT
    np.testing.assert_allclose(outcomes(stream)[0], lidar_motion(1.1, 1.3), atol=1e-9)
    through_map = np.linalg.inv(base_pose(1.1) @ MOUNT) @ in_map
    np.testing.assert_allclose(outcomes(stream, tf_fixed_frame="/map")[0], through_map, atol=1e-9)
    (found,) = outcomes([*links, (REFERENCE, cloud(0, "map")), (SOURCE, cloud(1.3))])
    np.testing.assert_allclose(found, in_map, atol=1e-9)


def test_a_keyframes_pose_outlives_the_tf_buffer(monkeypatch):
    monkeypatch.setattr(transform_tree, "MAX_POSES", 10)
    events = [MOUNTING, (REFERENCE, cloud(0.15)), *tf(*np.arange(0, 5, 0.1)), (SOURCE, cloud(4.85))]
    np.testing.assert_allclose(outcomes(events)[0], lidar_motion(0.15, 4.85), atol=1e-9)


def test_mountings_alone_give_no_motion_but_do_join_two_sensors():
    stream = [MOUNTING, (SOURCE, cloud(1)), (SOURCE, cloud(2))]
    assert "no moving link leads to 'base_link'" in outcomes(stream)[0]
    np.testing.assert_allclose(outcomes(stream, tf_fixed_frame="base_link")[0], np.eye(4), atol=1e-9)
    (found,) = outcomes([MOUNTING, (REFERENCE, cloud(1, "base_link")), (SOURCE, cloud(1))])
    np.testing.assert_allclose(found, MOUNT, atol=1e-9)


def test_only_a_pose_source_that_fails_is_a_fault():
    scans = [(SOURCE, cloud(1)), (SOURCE, cloud(2))]
    for events, setup, is_fault in [
        ([], {}, False),
        ([MOUNTING], {}, False),
        ([MOUNTING, *tf(1, 2)], {"pose": "none"}, False),
        ([MOUNTING, *tf(1, 1.5)], {}, True),
        ([], {"pose": "odom"}, True),
    ]:
        assert pairs_of([*events, *scans], **setup)[0].transform.is_fault == is_fault


@pytest.mark.parametrize("seconds", [0, 7])
@pytest.mark.parametrize("against_a_map", [False, True])
@pytest.mark.parametrize("origin", [ODOM, TF, TRANSFORM])
def test_stamps_that_tell_no_scans_apart_are_named(origin, against_a_map, seconds):
    frames = ("base_link" if origin == TRANSFORM and not against_a_map else "odom", "base_link")
    events = [(REFERENCE, cloud(seconds, "odom"))] if against_a_map else []
    for number in range(3):
        events.append((origin, pose(seconds, *frames, base_pose(number))))
        events.append((SOURCE, cloud(seconds, "base_link", scan_at(number))))
    for found in outcomes(events)[-2:]:
        assert f"the stamp {seconds}.000 s" in found


def test_dense_clouds_with_one_stamp_are_not_mixed_up():
    events = []
    for number in range(3):
        events += [(SOURCE_POINTS, cloud(0, content=scan_at(number))), (SOURCE, cloud(0, content=scan_at(number)))]
    assert all("several scans have this stamp" in found for found in outcomes(events, pose="identity"))


@pytest.mark.parametrize("middle_scan", [[], [(SOURCE, cloud(2, content="it is cut"))]], ids=["lost", "bad"])
def test_a_transform_to_a_missing_scan_is_not_used_for_the_one_before(middle_scan):
    step = {seconds: (TRANSFORM, pose(seconds, "lidar", "lidar", base_pose(seconds))) for seconds in (2, 3, 4)}
    events = [(SOURCE, cloud(1)), step[2], *middle_scan, step[3], (SOURCE, cloud(3)), step[4], (SOURCE, cloud(4))]
    *_, after_the_gap, last = outcomes(events)
    assert "a scan between them was bad or lost" in after_the_gap
    np.testing.assert_allclose(last, base_pose(4), atol=1e-9)


@pytest.mark.parametrize(
    ("keyframe", "comes_first", "expected_place"),
    [
        (cloud(3, content=scan_at(3)), False, 1),  # It was made after the source.
        (cloud(2, content=scan_at(2)), False, 1),  # It is the source.
        (cloud(2, content=scan_at(2)), True, 1),
        (cloud(1.5, content=scan_at(1.5)), False, 1.5),  # It was delivered late.
    ],
)
def test_a_source_keeps_the_keyframe_that_its_transform_leads_to(keyframe, comes_first, expected_place):
    middle = [(SOURCE, cloud(2, content=scan_at(2)))]
    middle.insert(0 if comes_first else 1, (REFERENCE, keyframe))
    first_keyframe = (REFERENCE, cloud(1, content=scan_at(1)))
    (pair,) = pairs_of([first_keyframe, *middle, (TRANSFORM, pose(2, "lidar", "lidar", MOUNT))])
    assert pair.reference.scan.positions[0, 0] == expected_place


def test_a_scan_is_prepared_once_for_both_of_its_pairs():
    first, second = pairs_of([(SOURCE, cloud(seconds)) for seconds in range(3)], pose="identity")
    assert first.source is second.reference


def test_a_first_scan_that_is_its_own_keyframe_is_not_taken_for_a_repeated_stamp():
    (found,) = outcomes([MOUNTING, *tf(1, 2), (REFERENCE, cloud(1.5)), (SOURCE, cloud(1.5))])
    np.testing.assert_array_equal(found, np.eye(4))
