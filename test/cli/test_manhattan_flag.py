import json
import re
from pathlib import Path

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from sold2_ros.cli import main
from sold2_ros.demo import room
from sold2_ros.messages.cdr import decoded
from sold2_ros.recordings.bags import Bag, write_bag
from sold2_ros.recordings.calibration_file import read_calibration_file
from support.room_bag import camera_records

PAGE = (Path(__file__).parents[2] / "docs/manhattan_frame.md").read_text(encoding="utf-8")
YAML = re.search(r"```yaml\n(.*?)```", PAGE, re.DOTALL)[1]
AXES_IN_ROOM = np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]])


def degrees_off(rotation, phase):
    return np.degrees(Rotation.from_matrix(AXES_IN_ROOM.T @ room.pose(phase)[:3, :3] @ rotation).magnitude())


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("camera.yaml").write_text(YAML)
    Path("photos").mkdir()
    cv2.imwrite("photos/1.png", cv2.resize(room.render(0), (800, 600)))
    cv2.imwrite("photos/2.png", np.zeros((480, 640), np.uint8))


@pytest.mark.parametrize("flags", [[], ["--track"]], ids=["as photos", "as a recording"])
def test_photos_get_a_rotation_or_null(folder, flags):
    command = "detect photos --manhattan --calibration camera.yaml --overlays drawn -o out.json"
    assert main([*command.split(), *flags]) == 0
    seen, blank = json.loads(Path("out.json").read_text())
    assert degrees_off(seen["rotation"], 0) < 0.3
    assert blank["rotation"] is None
    verticals = [row for row in seen["segments"] if row["direction"] == 2]
    assert len(verticals) > 20
    assert all(abs(row["x2"] - row["x1"]) < 0.2 * abs(row["y2"] - row["y1"]) for row in verticals)


def test_a_photo_of_another_shape_than_the_calibration_is_skipped(folder, caplog):
    cv2.imwrite("photos/2.png", np.zeros((640, 480), np.uint8))
    assert main(["detect", "photos", "--manhattan", "--calibration", "camera.yaml", "-o", "out.csv"]) == 1
    assert "another shape than the 480x640 image" in caplog.text
    assert Path("out.csv").read_text().startswith("image,x1,y1,x2,y2,score,direction\n")


def test_it_needs_a_calibration(folder, capsys):
    for flags in ([], ["--track"]):
        assert main(["detect", "photos", "--manhattan", *flags]) == 1
        assert "--manhattan needs a calibration" in capsys.readouterr().err


def test_a_bag_gets_the_nodes_topics(tmp_path):
    write_bag(tmp_path / "in.mcap", camera_records(10))
    assert main(["detect", str(tmp_path / "in.mcap"), "--manhattan", "-o", str(tmp_path / "out.mcap")]) == 0
    (orientation,) = map(decoded, Bag(tmp_path / "out.mcap").records(["/line_detector/orientation"]))
    quaternion = [getattr(orientation.quaternion, name) for name in "xyzw"]
    assert degrees_off(Rotation.from_quat(quaternion).as_matrix(), 0.25) < 0.3
    (array,) = map(decoded, Bag(tmp_path / "out.mcap").records(["/line_detector/direction_markers"]))
    assert len({(colour.r, colour.g, colour.b) for colour in array.markers[0].colors}) >= 3


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_calibration_file_as_people_save_it(tmp_path, encoding):
    text = "# Left camera\n" + YAML.replace("[0, 0, 0, 0, 0]", "[-0.2,  1e-05,\n    0.      , .5, 0 ]")
    (tmp_path / "camera.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    info = read_calibration_file(tmp_path / "camera.yaml")
    assert (info.width, info.height, info.k[2]) == (640, 480, 319.5)
    assert info.d.tolist() == [-0.2, 1e-5, 0, 0.5, 0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("camera_matrix", "K", "it has no camera_matrix"),
        ("492.8, 0, 319.5", "492,8, 0, 319.5", "must have 9 numbers, not 10"),
        ("492.8", "0", "not calibrated"),
        ("319.5", "cx", "camera_matrix: could not convert"),
        ("640", "-640", "image_width must be a whole number"),
        ("1]}", "1", "expected ','"),
    ],
)
def test_a_bad_calibration_file_names_the_cause(tmp_path, old, new, words):
    (tmp_path / "camera.yaml").write_text(YAML.replace(old, new))
    with pytest.raises(ValueError, match=f"camera.yaml is not a calibration.*{words}"):
        read_calibration_file(tmp_path / "camera.yaml")
