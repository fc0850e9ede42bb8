"""`sold2 detect --track`, masks on the command line, and `sold2 match-lines`."""

import csv
import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from sold2_ros import Camera, LineTracker
from sold2_ros.cli import main
from sold2_ros.messages import cdr, compose
from sold2_ros.messages.camera_info import Calibration
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.pipelines.lines import outputs
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.recordings import bags
from support.scenes import busy_picture, lie_on

FRAMES = [np.roll(busy_picture(0, 320, 240), 4 * number, axis=1) for number in range(4)]
LENS = Camera(260, 260, 159.5, 119.5, (-0.05, 0, 0, 0, 0))


@pytest.fixture(autouse=True)
def frames_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("frames").mkdir()
    for number, frame in enumerate(FRAMES):
        cv2.imwrite(f"frames/{number}.png", frame)


def write_bag(stamps, frame_ids="aaaa"):
    records = []
    for number, (second, frame_id) in enumerate(zip(stamps, frame_ids, strict=True)):
        header = compose.header(second * 10**9, frame_id)
        records.append(cdr.encoded(2 * number + 1, "/camera/camera_info", compose.camera_info(header, LENS, 320, 240)))
        records.append(cdr.encoded(2 * number + 2, "/camera/image_raw", compose.image(header, FRAMES[number])))
    bags.write_bag(Path("bag"), records)


def printed_frames(capsys):
    return [json.loads(line)["segments"] for line in capsys.readouterr().out.splitlines()]


def test_a_folder_gets_the_librarys_ids_as_whole_numbers(detector):
    assert main(["detect", "frames", "--track", "-o", "tracks.csv", "--overlays", "drawn"]) == 0
    tracker = LineTracker(detector)
    expected = [tracker(frame) for frame in FRAMES]
    rows = list(csv.DictReader(Path("tracks.csv").read_text().splitlines()))
    assert [int(row["id"]) for row in rows] == [id_ for lines in expected for id_ in lines.ids]
    assert [int(row["age"]) for row in rows] == [age for lines in expected for age in lines.ages]
    assert len(list(Path("drawn").iterdir())) == 4


def test_a_bag_gives_the_same_tracks_as_json_and_as_topics(capsys):
    write_bag([1, 2, 3, 4])
    assert main(["detect", "bag", "--track"]) == 0
    rows = printed_frames(capsys)[-1]
    assert main(["detect", "bag", "--track", "-o", "out", "--outputs", "tracks", "descriptors"]) == 0
    with AnyReader([Path("out")]) as reader:
        last = {topic.topic: reader.deserialize(raw, topic.msgtype) for topic, _, raw in reader.messages()}
    names = ["id", "age", *outputs.RAY_FIELDS]
    table = read_fields(last["/line_detector/tracks"], names)
    assert np.allclose(table, [[row[name] for name in names] for row in rows], rtol=0, atol=1e-6)
    assert np.median(table[:, 1]) == 3
    ends = [[[row["x1"], row["y1"]], [row["x2"], row["y2"]]] for row in rows]
    assert np.allclose(LENS.pixels(table[:, 2:].reshape(-1, 2, 3)), ends, atol=0.01)
    descriptors = read_fields(last["/line_detector/descriptors"], ["id", "descriptor"])
    assert descriptors.shape == (len(rows), 65)
    assert (descriptors[:, 0] == table[:, 0]).all()


@pytest.mark.parametrize(("stamps", "frame_ids"), [([1, 2, 1, 2], "aaaa"), ([1, 2, 3, 4], "aabb")])
def test_a_loop_or_another_camera_starts_new_ids(capsys, stamps, frame_ids):
    write_bag(stamps, frame_ids)
    assert main(["detect", "bag", "--track"]) == 0
    frames = printed_frames(capsys)
    assert [max(row["age"] for row in rows) for rows in frames] == [0, 1, 0, 1]
    assert min(row["id"] for row in frames[2]) > max(row["id"] for row in frames[1])


def test_large_ids_stay_exact_in_a_message(detector):
    tracker = LineTracker(detector)
    tracker.next_id = 2**40 + 1
    lines = tracker(FRAMES[0])
    header = compose.header(0, "optical")
    message = outputs.tracks_message(Detection(header, header, (240, 320), lines, Calibration()))
    cloud = cdr.decoded(cdr.Record(0, "", "sensor_msgs/msg/PointCloud2", message))
    assert read_fields(cloud, ["id"])[:, 0].astype(np.int64).tolist() == lines.ids.tolist()
    assert np.isnan(read_fields(cloud, outputs.RAY_FIELDS)).all()
    assert not cloud.is_dense


@pytest.mark.parametrize("flags", [[], ["--track"]])
def test_a_mask_and_a_rectangle_bound_the_segments(capsys, flags):
    cv2.imwrite("mask.png", np.uint8(255) * (np.indices((240, 320))[1] > 100))
    assert main(["detect", "frames", "--mask", "mask.png", "--roi", "0,0,320,150", "--format", "jsonl", *flags]) == 0
    rows = printed_frames(capsys)[0]
    assert 100 < min(row[name] for row in rows for name in ("x1", "x2")) < 106
    assert 144 < max(row[name] for row in rows for name in ("y1", "y2")) < 150


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("detect frames --colour-by id", "--colour-by does nothing without --track"),
        ("detect frames --track --colour-by id", "--colour-by does nothing for an output without pictures"),
        ("detect frames -o out.mcap --outputs tracks", "--outputs tracks needs --track"),
        ("detect frames/0.png frames/1.png --track", "put the frames in a folder"),
        ("detect frames --mask absent.png", "there is no file absent.png"),
        ("match-lines frames/0.png frames/1.png -o frames/1.png --overwrite", "is one of the inputs"),
        ("match-lines frames/0.png frames/1.png -o matches.json", "must end in .png"),
    ],
)
def test_refusals(capsys, arguments, complaint):
    assert main(arguments.split()) == 1
    assert complaint in capsys.readouterr().err


def test_a_mask_of_another_size_is_named(caplog):
    cv2.imwrite("mask.png", np.ones((10, 20), np.uint8))
    assert main(["detect", "frames/0.png", "--mask", "mask.png"]) == 1
    assert "frames/0.png: the mask mask.png is 20x10, but the image is 320x240" in caplog.text


def test_two_photos_are_matched_and_drawn(capsys):
    cv2.imwrite("turned.png", cv2.rotate(FRAMES[0], cv2.ROTATE_90_CLOCKWISE))
    assert main(["match-lines", "frames/0.png", "turned.png", "--json", "matches.json"]) == 0
    matches = json.loads(Path("matches.json").read_text())["matches"]
    first, second = (np.array([match[side] for match in matches]) for side in ("first", "second"))
    assert len(matches) > 50
    assert lie_on(first[..., ::-1] * (-1, 1) + (239, 0), second).mean() > 0.98
    assert capsys.readouterr().out.startswith(f"{len(matches)} matches between")
    assert cv2.imread("matches.png").shape == (320, 560, 3)
