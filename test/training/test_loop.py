import cv2
import numpy as np
import pytest

from sold2_ros import LineDetector
from sold2_ros.cli import main
from sold2_ros.training import loop
from support.scenes import ideal_maps, polygon_edges, polygon_picture


@pytest.fixture
def train(tmp_path):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/polygons.png"), polygon_picture())

    def train(output, *flags):
        common = ["--views", "4", "--batch-size", "4", "--device", "cpu"]
        return main(["train", str(tmp_path / "photos"), "-o", str(tmp_path / output), *common, *flags])

    return train


def test_a_short_run_learns_where_lines_are(train, tmp_path):
    assert train("run", "--steps", "400") == 0
    _, heatmap = LineDetector(tmp_path / "run/model.safetensors").maps(polygon_picture())
    _, truth = ideal_maps(polygon_edges())
    assert heatmap[truth > 0.8].mean() > 0.4
    assert heatmap[truth < 0.01].mean() < 0.03


def test_an_interrupted_run_resumes_to_the_weights_of_an_unbroken_one(train, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 3)
    assert train("unbroken", "--steps", "8") == 0
    schedule = loop._schedule

    def interrupted(step, steps):
        if step == 5:
            raise KeyboardInterrupt
        return schedule(step, steps)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_schedule", interrupted)
        assert train("resumed", "--steps", "8") == 130
    assert train("resumed", "--steps", "8") == 0
    assert "Resuming after step 3" in caplog.text
    assert train("reseeded", "--steps", "8", "--seed", "1") == 0
    unbroken, resumed, reseeded = (
        LineDetector(tmp_path / name / "model.safetensors").maps(polygon_picture())[1]
        for name in ("unbroken", "resumed", "reseeded")
    )
    np.testing.assert_array_equal(resumed, unbroken)
    assert not np.array_equal(reseeded, unbroken)


def test_earlier_weights_are_never_overwritten(train, tmp_path, capsys):
    train("run", "--steps", "2")
    weights = (tmp_path / "run/model.safetensors").read_bytes()
    assert train("run", "--steps", "3") == 1
    assert "is from another run (steps was 2)" in capsys.readouterr().err
    (tmp_path / "run/checkpoint.pt").unlink()
    assert train("run", "--steps", "3") == 1
    assert (tmp_path / "run/model.safetensors").read_bytes() == weights


def test_a_folder_without_usable_photos_is_refused(train, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "photos/polygons.png"), polygon_picture(64, 48))
    assert train("run") == 1
    assert "holds no readable photo of at least 256 pixels a side" in capsys.readouterr().err
