import json
from pathlib import Path

import cv2
import numpy as np
import pytest

from sold2_ros import match_report, patch_overlaps
from sold2_ros.cli import main
from support.scans import MOUNT, MOUNT_PARAMETERS, view, write_scan_bag

REF = view(np.eye(4), seed=0)
SRC = view(MOUNT, seed=1)


@pytest.fixture(autouse=True)
def scan_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("ref.npz", nodes=REF.positions, features=REF.features, points=REF.points)
    np.savez("src.npz", nodes=SRC.positions, features=SRC.features, points=SRC.points, transform=MOUNT)


def test_two_files_give_the_librarys_report_in_each_form(capsys):
    overlaps = patch_overlaps(REF.points, REF.positions, SRC.points, SRC.positions, MOUNT)
    expected = match_report(REF.features, SRC.features, overlaps)
    assert main(["match", "ref.npz", "src.npz", "--plot", "plot.png"]) == 0
    assert capsys.readouterr().out.startswith(f"OK: {expected.message}\nloss          {expected.loss:.6g}\n")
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
        (["src.npz", "ref.npz"], "ref.npz needs a 4x4 array `transform`"),
        (["ref.npz", "src.npz", "-o", "plot.png"], "does not write .png files"),
        (["ref.npz", "src.npz", "--source", "/scan"], "--source does nothing for .npz files"),
        (["ref.npz", "src.npz", "--mount-x", "1"], "--mount-x does nothing for .npz files"),
        (["ref.npz", "src.npz", "--pose", "odom"], "files have no odometry"),
        (["bag", "--pose", "identity", "--odom", "/wheel/odometry"], "--odom does nothing unless the pose comes from"),
        (["ref.npz"], "give two .npz files"),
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
