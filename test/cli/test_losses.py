"""No command loses data and reports success."""

import json
import resource
import signal
import sys
from contextlib import contextmanager
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from sold2_ros.cli import main
from sold2_ros.messages import cdr, compose
from sold2_ros.recordings import bags
from sold2_ros.recordings.videos import Video, write_video
from support.rgbd import write_box_bag
from support.scans import write_scan_bag
from support.scenes import polygon_picture

PICTURE = cv2.cvtColor(polygon_picture(160, 120), cv2.COLOR_GRAY2BGR)
NOISY_PICTURES = PICTURE // 2 + np.random.default_rng(0).integers(0, 30, (40, *PICTURE.shape), np.uint8)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def json_lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def with_a_short_message(source, topic, number, length):
    """A copy of the bag in which one message of the topic is cut to that length."""
    records = list(bags.read_bag(source, bags.contents(source).types))
    place = [place for place, record in enumerate(records) if record.topic == topic][number]
    records[place] = records[place]._replace(cdr=records[place].cdr[:length])
    bags.write_bag(Path("damaged"), records)
    return "damaged"


@pytest.mark.parametrize(
    ("name", "harm"), [("a.avi", "cut"), ("a.mkv", "cut"), ("a.avi", "zero"), ("a.mkv", "zero"), ("a.mp4", "zero")]
)
def test_a_damaged_video_gives_its_intact_frames_and_counts_the_rest(capsys, caplog, name, harm):
    write_video(Path(name), NOISY_PICTURES, rate=10)
    originals = {frame.tobytes() for _, frame in Video(Path(name))}
    data = Path(name).read_bytes()
    middle = len(data) * 2 // 5
    rest = b"" if harm == "cut" else bytes(len(data) // 10) + data[middle + len(data) // 10 :]
    Path(name).write_bytes(data[:middle] + rest)
    assert main(["detect", name]) == 1
    frames = len(json_lines(capsys))
    assert frames >= (13 if harm == "cut" else 24)
    assert f"{40 - frames} of 40 frames could not be read" in caplog.text
    assert {frame.tobytes() for _, frame in Video(Path(name))} < originals


def test_a_title_that_is_not_utf_8_costs_no_frame(capsys):
    with av.open("a.mkv", "w") as container:
        container.metadata["title"] = "Cafe"
        stream = container.add_stream("mjpeg", 30, width=PICTURE.shape[1], height=PICTURE.shape[0], pix_fmt="yuvj420p")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(PICTURE, "bgr24")))
    video = Path("a.mkv")
    video.write_bytes(video.read_bytes().replace(b"Cafe", "Café".encode("latin-1")))
    assert main(["detect", "a.mkv"]) == 0
    assert len(json_lines(capsys)) == 1


def test_a_cut_within_the_frames_that_opening_reads_is_noticed(capsys):
    with av.open("a.mkv", "w") as container:
        stream = container.add_stream("libx264", 10, width=160, height=120, options={"qp": "0"})
        for picture in NOISY_PICTURES[:4]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        container.mux(stream.encode(None))
    data = Path("a.mkv").read_bytes()
    Path("a.mkv").write_bytes(data[: len(data) * 2 // 5])
    assert main(["detect", "a.mkv"]) == 1
    assert len(json_lines(capsys)) == 1


@pytest.mark.parametrize("name", ["a.avi", "a.mkv", "a.mp4"])
def test_a_video_with_an_uneven_rate_has_lost_nothing(capsys, name):
    with av.open(name, "w") as container:
        stream = container.add_stream("mpeg4", 10, width=160, height=120)
        for tick in (0, 1, 7, 8):
            frame = av.VideoFrame.from_ndarray(PICTURE, "bgr24")
            frame.pts = tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    assert main(["detect", name]) == 0
    assert [frame["stamp_ns"] % 10**9 // 10**8 for frame in json_lines(capsys)] == [0, 1, 7, 8]


@pytest.mark.parametrize("output", ["out.mcap", "out.mp4"])
def test_an_unreadable_photo_is_counted_for_a_bag_or_a_video(caplog, output):
    Path("in").mkdir()
    cv2.imwrite("in/a.png", PICTURE)
    Path("in/b.png").touch()
    Path("in/metadata.yaml").write_text("camera: mine")
    assert main(["detect", "in", "-o", output]) == 1
    assert "1 of 2 frames could not be read" in caplog.text
    assert Path(output).exists()


@pytest.mark.parametrize(("topic", "length"), [("/depth/image", 5), ("/depth/image", 50), ("/rgb/camera_info", 5)])
def test_a_damaged_depth_or_calibration_costs_no_frame(capsys, caplog, topic, length):
    bag = with_a_short_message(write_box_bag(Path("bag"), frames=3), topic, 1, length)
    assert main(["detect", bag]) == 1
    assert [len(frame["segments"]) for frame in json_lines(capsys)] == [9, 9, 9]
    assert f"1 of 3 messages of {topic} could not be read" in caplog.text


def test_matching_goes_on_past_a_damaged_message(capsys, caplog):
    bag = with_a_short_message(write_scan_bag(Path("bag"), "transform"), "/robot/source/features", 1, 50)
    assert main(["match", bag]) == 1
    assert capsys.readouterr().out.endswith("2 pairs: 2 OK\n")
    assert "1 of 3 messages of /robot/source/features could not be read" in caplog.text


def test_training_goes_on_past_a_damaged_message(caplog):
    good = cdr.encoded(0, "/image", compose.image(compose.header(0, ""), polygon_picture(320, 240)))
    bags.write_bag(Path("bag"), [good._replace(cdr=good.cdr[:50]), good])
    assert main(["train", "bag", "-o", "run", "--steps", "1", "--views", "1", "--batch-size", "1"]) == 0
    assert "is damaged" in caplog.text


@contextmanager
def full_disk():
    """No file can grow past 1,000 bytes."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def files():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


@pytest.mark.parametrize("name", ["o.mp4", "o.mkv", "o.avi", "o.mcap", "o.db3", "o", "o.json", "o.jsonl", "o.csv"])
def test_a_full_disk_is_one_line_and_leaves_the_old_output(capsys, name):
    write_video(Path("in.avi"), [PICTURE] * 5, rate=10)
    assert main(["detect", "in.avi", "-o", name]) == 0
    before = files()
    with full_disk():
        status = main(["detect", "in.avi", "-o", name, "--overwrite"])
    assert status == 1
    assert capsys.readouterr().err.splitlines()[-1].startswith(f"sold2 detect: cannot write {name}: ")
    assert files().keys() == before.keys()
    if name not in ("o.jsonl", "o.csv"):  # These grow in place.
        assert files() == before


def test_a_full_standard_output_is_an_error(capsys, monkeypatch):
    cv2.imwrite("a.png", PICTURE)
    with open("/dev/full", "w") as full:
        monkeypatch.setattr(sys, "stdout", full)
        assert main(["detect", "a.png"]) == 1
    assert "cannot write standard output: No space left on device" in capsys.readouterr().err


def test_frames_are_kept_when_an_overlay_cannot_be_written(capsys, monkeypatch):
    def write_two(path, _):
        if "000002" in path.name:
            raise OSError("no room")

    monkeypatch.setattr("sold2_ros.cli.detect_recording.write_picture", write_two)
    write_video(Path("in.avi"), [PICTURE] * 5, rate=10)
    assert main(["detect", "in.avi", "-o", "out.mp4", "--overlays", "drawn"]) == 1
    assert "no room" in capsys.readouterr().err
    assert len(list(Video(Path("out.mp4")))) == 2
