import json
from pathlib import Path

import cv2
import pytest

from sold2_ros.cli import main
from sold2_ros.messages import cdr, compose
from sold2_ros.recordings import bags
from support import FORMAT_2_WEIGHTS
from support.scenes import polygon_edges, polygon_picture


@pytest.fixture(autouse=True)
def in_a_folder_with_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("a.PNG", polygon_picture(1280, 960))


@pytest.mark.parametrize(("start", "between", "end"), [("", " ", "\n"), ("\ufeff# x1,y1,x2,y2\r\n", ", ", "\r\n\r\n")])
def test_labels_give_accuracy_at_the_working_size(start, between, end):
    rows = polygon_edges(1280, 960).reshape(-1, 4).astype(str)
    Path("a.txt").write_bytes((start + "".join(between.join(row) + end for row in rows)).encode())
    assert main(["evaluate", ".", "-o", "scores.json", "--picture", "out/both.png"]) == 0
    scores = json.loads(Path("scores.json").read_text())
    assert min(scores["sold2_ros"][name] for name in ("F", "rep_s", "rep_dark", "rep_jpeg", "whole")) > 0.95
    assert scores["sold2_ros"]["segments"] == 11
    assert scores["LSD"]["F"] > 0.95
    assert cv2.imread("out/both.png").shape == (2 * 750, 2 * 964, 3)


def test_without_labels_there_is_repeatability_and_a_picture(capsys):
    Path("cut.jpg").write_bytes(b"")
    assert main(["evaluate", "."]) == 0
    heading, *rows = (line.split() for line in capsys.readouterr().out.splitlines())
    ours = {row[0]: row[1] for row in rows}
    assert heading == ["sold2_ros", "LSD"]
    assert ours["rep_o"] == "1.000"
    assert "F" not in ours
    assert len(list(Path().glob("evaluation_*.png"))) == 1


@pytest.mark.parametrize("text", ["1 2 3", "1 2 3 four", "1 2 3 nan", "0 0.5 0.5 0.2 0.2"])
def test_other_label_files_are_refused_by_name(capsys, text):
    Path("a.txt").write_text(text)
    assert main(["evaluate", "."]) == 1
    assert "a.txt does not hold x1 y1 x2 y2" in capsys.readouterr().err


def test_several_models_are_compared_on_a_bag(capsys):
    frames = [compose.image(compose.header(0, ""), polygon_picture(320, 240))] * 2
    bags.write_bag(Path("bag"), [cdr.encoded(time, "/image", frame) for time, frame in enumerate(frames)])
    assert main(["evaluate", "bag", "--model", "compact", "--model", str(FORMAT_2_WEIGHTS), "--format", "json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert list(scores) == ["compact", str(FORMAT_2_WEIGHTS), "LSD"]
    assert scores["compact"]["segments"] == scores[str(FORMAT_2_WEIGHTS)]["segments"] == 11
    assert scores["compact"]["loc_s"] != scores[str(FORMAT_2_WEIGHTS)]["loc_s"]
