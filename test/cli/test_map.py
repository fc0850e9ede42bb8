import cv2
import pytest

from sold2_ros.cli import main
from sold2_ros.recordings.bags import write_bag
from support.room_bag import FRAMES, camera_records, in_room, obj_lines, pose_records
from support.wireframe import score_room_map


@pytest.fixture(scope="module")
def frames():
    return [record for number in range(FRAMES) for record in camera_records(number)]


def map_of(tmp_path, records, *flags):
    write_bag(tmp_path / "bag.mcap", sorted(records))
    return main(["map", str(tmp_path / "bag.mcap"), "-o", str(tmp_path / "room.obj"), *flags])


@pytest.mark.parametrize(("topic", "flags"), [("/tf", []), ("/vio/pose", ["--track"])])
def test_late_poses_of_the_robot_place_the_room(tmp_path, capsys, frames, topic, flags):
    assert map_of(tmp_path, frames + pose_records(topic), *flags) == 0
    assert "in the frame map, from 8 of 8 frames" in capsys.readouterr().out
    score = score_room_map(in_room(obj_lines(tmp_path / "room.obj")))
    assert score.found >= 0.9
    assert score.true_length >= 0.95
    assert cv2.imread(str(tmp_path / "room.png")).std() > 10
    assert main(["map", str(tmp_path / "bag.mcap"), "-o", str(tmp_path / "room.ply")]) == 1
    assert "room.png exists" in capsys.readouterr().err


def test_frames_from_before_the_first_pose_are_left_out_and_counted(tmp_path, capsys, caplog, frames):
    static, *moving = pose_records()
    assert map_of(tmp_path, [*frames, static, *moving[4:]]) == 0
    assert "from 6 of 8 frames" in capsys.readouterr().out
    assert "2 frames have no pose" in caplog.text


@pytest.mark.parametrize(
    ("left_out", "flags", "words"),
    [
        ("/tf", [], "neither TF nor odometry moves the frame 'optical'"),
        ("/depth/image", [], "name its topic with --depth"),
        ("", ["--map-frame", "world"], "TF has no frame 'world', only 'base', 'map', 'optical'"),
        ("", ["--min-sightings", "5"], "no line was seen in 5 of the 2 frames"),
        ("", ["-o", "room.stl"], "must end in .ply or .obj"),
    ],
)
def test_a_map_that_cannot_be_made_names_the_cause(tmp_path, capsys, frames, left_out, flags, words):
    records = [record for record in frames[:6] + pose_records() if record.topic != left_out]
    assert map_of(tmp_path, records, *flags) == 1
    assert words in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["bag.mcap"]
