import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from sold2_ros import match_report, patch_overlaps
from sold2_ros.cli import main
from support.scans import MOUNT, MOUNT_PARAMETERS, needs_open3d, view, write_lidar_bag, write_scan_bag

REF = view(np.eye(4), seed=0)
SRC = view(MOUNT, seed=1)


@pytest.fixture(autouse=True)
def scan_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("ref.npz", nodes=REF.positions, features=REF.features, points=REF.points)
    np.savez("src.npz", nodes=SRC.positions, features=SRC.features, points=SRC.points, transform=MOUNT)


def test_two_files_give_the_librarys_report_in_each_form(capsys):
    overlaps = patch_overlaps(REF.points, REF.positions, SRC.points, SRC.positions, MOUNT)
    expected = match_report(
        REF.features, SRC.features, overlaps, ref_nodes=REF.positions, src_nodes=SRC.positions, transform=MOUNT
    )
    message = f"{expected.message} Features: the array `features`."
    assert main(["match", "ref.npz", "src.npz", "--plot", "plot.png"]) == 0
    assert capsys.readouterr().out.startswith(f"OK: {message}\nloss              {expected.loss:.6g}\n")
    assert cv2.imread("plot.png").std() > 10
    assert main(["match", "ref.npz", "src.npz", "-o", "report.json"]) == 0
    report = json.loads(Path("report.json").read_text(), parse_constant=pytest.fail)
    assert {name: report[name] for name in expected.figures()} == pytest.approx(expected.figures())
    assert report["matches"] == expected.matches.tolist()


def mount_flags():
    flags = []
    for name, value in MOUNT_PARAMETERS.items():
        flags += ["--" + name.replace("_", "-"), str(value)]
    return flags


def test_a_table_repeats_no_message_while_the_level_holds(capsys):
    write_scan_bag(Path("bag"), "transform", scans=2)
    assert main(["match", "bag", "--transform", "/registration/pose"]) == 0
    heading, first, second, total = capsys.readouterr().out.splitlines()
    assert first.startswith("   0.00  OK   ")
    assert "The features match well" in first
    assert len(second) == len(heading)
    assert total == "2 pairs: 2 OK"


def test_a_bag_gives_a_row_for_each_pair(capsys):
    write_scan_bag(Path("bag"), "odom", scans=4)
    assert main(["match", "bag", *mount_flags(), "--format", "json", "--plot", "plot.svg"]) == 0
    rows = json.loads(capsys.readouterr().out)
    assert [(row["stamp"], row["level"]) for row in rows] == [(100.2, "OK"), (100.4, "OK"), (100.6, "OK")]
    assert "shuffled_loss" in Path("plot.svg").read_text()
    assert main(["match", "bag", "--plot", "errors.png"]) == 0
    table = capsys.readouterr().out
    assert "odometry gives 'base_link' in 'odom': set mount_frame" in table
    assert table.endswith("3 pairs: 3 ERROR\n")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["src.npz", "ref.npz", "--pose", "transform"], "ref.npz has no array `transform`"),
        (["src.npz", "ref.npz", "--transform", "notes.npz"], "notes.npz does not hold a 4x4 transform"),
        (["bag", "--tf-fixed-frame", "map"], "--tf-fixed-frame does nothing unless the pose comes from tf"),
        (["ref.npz", "src.npz", "-o", "plot.png"], "does not write .png files"),
        (["ref.npz", "src.npz", "--source", "/scan"], "--source does nothing for files"),
        (["ref.npz", "src.npz", "--mount-x", "1"], "--mount-x does nothing for files"),
        (["ref.npz", "src.npz", "--pose", "odom"], "files have no odometry"),
        (["bag", "--pose", "identity", "--odom", "/wheel/odometry"], "--odom does nothing unless the pose comes from"),
        (["ref.npz"], "give two files"),
        (["ref.npz", "notes.npz"], "notes.npz is not an .npz file"),
        (["ref.npz", "src.npz", "--descriptor-field", "fpfh"], "called fpfh. It has: nodes, features, points"),
        (["ref.npz", "src.npz", "-o", "src.npz", "--overwrite"], "src.npz is one of the inputs"),
        (["bag", "-o", "bag/metadata.yaml", "--overwrite"], "is one of the inputs"),
        (
            ["bag", "--source", "/scan"],
            "no topic /scan for source/features. Topics of that type: /robot/source/features",
        ),
    ],
)
def test_errors_name_the_cause(capsys, arguments, cause):
    Path("notes.npz").write_text("notes")
    write_scan_bag(Path("bag"), "odom", scans=1)
    assert main(["match", *arguments]) == 1
    assert cause in capsys.readouterr().err


def json_of(capsys, *arguments):
    assert main(["match", *arguments, "--format", "json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("mode", ["tf", "odom+tf_static"])
def test_static_tf_that_was_recorded_late_serves_the_first_scans(capsys, mode):
    write_scan_bag(Path("bag"), mode)
    assert [row["level"] for row in json_of(capsys, "bag")] == ["OK", "OK"]


@needs_open3d
def test_a_raw_lidar_bag_needs_only_its_preset(capsys):
    write_lidar_bag(Path("bag"))
    rows = json_of(capsys, "bag", "--preset", "lidar")
    assert [(row["level"], row["features"]) for row in rows] == [("OK", "FPFH computed from the points")] * 2
    assert all(row["rotation_error"] < 5 and row["translation_error"] < 1.6 for row in rows)


@needs_open3d
def test_a_bag_with_no_pose_gives_the_motion(capsys):
    write_lidar_bag(Path("bag"), scans=2, with_tf=False)
    (row,) = json_of(capsys, "bag", "--preset", "lidar", "--plot", "plot.png")
    assert row["message"].startswith("The loss needs a pose: nothing is published on transform, odom or /tf.")
    assert "loss" not in row
    np.testing.assert_allclose(np.array(row["motion"])[:3, 3], (1, 0, 0), atol=0.5)


@needs_open3d
def test_use_fpfh_gives_a_baseline_on_the_dense_clouds(capsys):
    write_scan_bag(Path("bag"), "tf", scans=2)
    (own,) = json_of(capsys, "bag")
    (baseline,) = json_of(capsys, "bag", "--use-fpfh")
    assert (own["features"], baseline["features"]) == ("the fields f0 to f63", "FPFH computed from the points")
    assert baseline["positives"] == own["positives"]
    assert baseline["pir"] < own["pir"]


def test_a_pose_for_files_may_come_from_a_file_or_be_missing(capsys):
    np.savetxt("pose.txt", np.linalg.inv(MOUNT))
    assert json_of(capsys, "src.npz", "ref.npz", "--transform", "pose.txt")["level"] == "OK"
    assert "The loss needs a pose: pass --transform" in json_of(capsys, "src.npz", "ref.npz")["message"]
