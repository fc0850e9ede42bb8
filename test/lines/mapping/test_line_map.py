import copy
import pickle

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from benchmarks.sequences import read_sequence
from sold2_ros import LineMap, lift_segments
from sold2_ros.demo import room
from sold2_ros.demo.room_depth import render_depth
from sold2_ros.geometry.rigid import rigid
from support.wireframe import distances, samples, score_room_map

EDGE = np.array([[[-0.5, 0, 2], [0.5, 0, 2]]])
HERE = np.eye(4)
UTM = rigid((691_000.123, 5_334_000.456, 520), Rotation.from_euler("xz", [-90, 30], degrees=True))


def map_of(frames, **settings):
    line_map = LineMap(**settings)
    for ends in frames:
        line_map.add(ends, HERE)
    return line_map


def lifted(detector, frames):
    return [(lift_segments(detector(image, camera), depth, camera), pose) for image, depth, camera, pose in frames]


@pytest.fixture(scope="module")
def room_frames(detector):
    phases = np.arange(15) / 15
    return lifted(detector, [(room.render(at), render_depth(at), room.CAMERA, room.pose(at)) for at in phases])


@pytest.mark.parametrize("world", [HERE, UTM], ids=["near the origin", "in UTM"])
def test_the_room_has_one_line_on_each_edge(room_frames, world):
    line_map = LineMap()
    for ends, pose in room_frames:
        line_map.add(ends, world @ pose)
    score = score_room_map((line_map.endpoints - world[:3, 3]) @ world[:3, :3])
    assert score.found >= 0.9
    assert score.lines_per_edge <= 1.2
    assert score.true_length >= 0.95


@pytest.mark.parametrize("apart", [(0, 0.1, 0), (0, 0, 0.1), (0, 0.07, 0.07)])
@pytest.mark.parametrize("distance", [1, 3, 5])
def test_parallel_edges_10_cm_apart_stay_two(apart, distance):
    edges = np.concatenate([EDGE, EDGE + apart]) + np.array([0, 0, distance - 2])
    rng = np.random.default_rng(0)
    line_map = map_of(edges + rng.normal(0, 0.008, edges.shape) for _ in range(100))
    assert line_map.sightings.tolist() == [100, 100]
    assert np.diag(distances(line_map.endpoints.mean(axis=1), edges)).max() < 0.005
    assert line_map.spreads == pytest.approx(0.008 * np.sqrt(2 * 2 / 3), rel=0.2)


def test_pieces_join_and_count_once_a_frame():
    halves = np.array([[[-0.5, 0, 2], [0, 0, 2]], [[0.5, 0, 2], [0.01, 0, 2]]])
    line_map = map_of([halves, halves])
    assert len(line_map) == 0
    line_map.add(halves, HERE)
    assert line_map.sightings.tolist() == [3]
    np.testing.assert_allclose(np.sort(line_map.endpoints, axis=1), EDGE, atol=1e-9)


def test_edges_in_line_with_a_gap_between_stay_apart():
    assert len(map_of([np.concatenate([EDGE, EDGE + np.array([1.1, 0, 0])])] * 5)) == 2


def test_one_sighting_that_overshoots_does_not_lengthen_a_line():
    line_map = map_of([EDGE, EDGE * (3, 1, 1), EDGE, EDGE])
    np.testing.assert_allclose(np.sort(line_map.endpoints, axis=1), EDGE, atol=1e-9)


def test_near_sightings_weigh_more():
    line_map = LineMap()
    for _ in range(3):
        line_map.add(EDGE - (0, 0, 1), rigid((0, 0, 1), Rotation.identity()))
        line_map.add(EDGE + np.array([0, 0.034, 2]), rigid((0, 0, -2), Rotation.identity()))
    assert line_map.endpoints[0, :, 1] == pytest.approx(0.034 / 17, rel=0.01)


def test_a_track_holds_a_line_together_but_not_across_the_room():
    offsets = np.array([[0, 0, 0], [0, 0.08, 0]] * 4)
    assert len(map_of(EDGE + offset for offset in offsets)) == 2
    line_map = LineMap()
    for offset in [*offsets, *[np.array([0, 1, 0])] * 3]:
        line_map.add(EDGE + offset, HERE, ids=[7])
    assert line_map.sightings.tolist() == [8, 3]


def test_strays_are_forgotten_and_confirmed_lines_are_not():
    nothing = [[]] * 30
    assert len(map_of([EDGE, EDGE, *nothing, EDGE])) == 0
    assert len(map_of([EDGE, EDGE, *nothing[1:], EDGE, *nothing, *nothing])) == 1


def test_the_lines_seen_longest_ago_make_room():
    line_map = map_of([EDGE + np.array([0, row, 0]) for row in range(9) for _ in range(3)], max_lines=4)
    assert line_map.endpoints[:, 0, 1] == pytest.approx([5, 6, 7, 8])
    assert line_map.evicted == 5


def test_unusable_segments_are_skipped_and_bad_input_changes_nothing():
    line_map = map_of([np.concatenate([EDGE * np.nan, EDGE + np.inf, EDGE * 0, EDGE + 1e200, EDGE])] * 3)
    for arguments, words in [
        ((EDGE[..., :2], HERE), r"\(N, 2, 3\)"),
        ((EDGE, 2 * HERE), "rotation"),
        ((EDGE, HERE * np.nan), "finite"),
        ((EDGE, HERE, [1, 2]), "one for each segment"),
        ((EDGE, HERE, [0.5]), "whole numbers"),
        ((np.zeros((20_001, 2, 3)), HERE), "20000 segments at most"),
    ]:
        with pytest.raises(ValueError, match=words):
            line_map.add(*arguments)
    assert line_map.frames == 3
    assert line_map.sightings.tolist() == [3]


def test_copies_go_their_own_way():
    line_map = map_of([EDGE] * 3)
    for other in (copy.deepcopy(line_map), pickle.loads(pickle.dumps(line_map))):
        other.add(EDGE, HERE)
        assert other.sightings.tolist() == [4]
    line_map.endpoints[:] = 0
    assert line_map.sightings.tolist() == [3]
    assert line_map.endpoints.any()


def test_files_keep_utm_coordinates(tmp_path):
    line_map = LineMap(min_sightings=1)
    line_map.add(np.concatenate([EDGE, EDGE + 1]), UTM)
    line_map.save(tmp_path / "map.obj")
    rows = [line.split() for line in (tmp_path / "map.obj").read_text().splitlines()]
    assert rows[4:] == [["l", "1", "2"], ["l", "3", "4"]]
    assert np.abs(np.array([row[1:] for row in rows[:4]], float) - line_map.endpoints.reshape(4, 3)).max() < 1e-5
    with pytest.raises(ValueError, match=r"\.ply or \.obj"):
        line_map.save(tmp_path / "map.stl")

    line_map.save(tmp_path / "map.ply")
    lines = pytest.importorskip("open3d").io.read_line_set(str(tmp_path / "map.ply"))
    assert np.abs(np.asarray(lines.points)[np.asarray(lines.lines)] - line_map.endpoints).max() < 1e-5


def test_a_real_cabinets_long_edges_are_one_line_or_two(detector, data):
    line_map = LineMap()
    for ends, pose in lifted(detector, read_sequence(data / "robot/tum_fr3_cabinet")):
        line_map.add(ends, pose)
    lines = line_map.endpoints
    lengths = np.linalg.norm(lines[:, 1] - lines[:, 0], axis=1)
    best_seen = lines[line_map.sightings.argmax()].mean(axis=0)
    edges = lines[(lengths > 0.4) & (np.linalg.norm(lines.mean(axis=1) - best_seen, axis=1) < 1.2)]
    assert 12 <= len(edges) <= 20
    lines_along_each = (distances(samples(lines), edges).max(axis=1) < 0.05).sum(axis=0)
    assert lines_along_each.max() <= 2


def test_a_real_kitchen_levels_off_when_it_is_played_again(detector, data):
    frames = lifted(detector, read_sequence(data / "robot/kitchen", step=6))
    line_map = LineMap()
    counts = []
    for _ in range(6):
        for ends, pose in frames + [([], HERE)] * 30:
            line_map.add(ends, pose)
        counts.append(len(line_map))
    assert counts[0] > 150
    assert counts[-1] < 1.05 * counts[2]
