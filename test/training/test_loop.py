import cv2
import numpy as np
import pytest

from sold2_ros import LineDetector, Settings
from sold2_ros.cli import main
from sold2_ros.lines.networks.compact import Architecture, CompactNet
from sold2_ros.lines.networks.weights import load_network, save_compact, suited_settings
from sold2_ros.messages import cdr, compose
from sold2_ros.recordings import bags
from sold2_ros.training import loop
from support.scenes import assert_finds, ideal_maps, polygon_edges, polygon_picture


@pytest.fixture
def train(tmp_path):
    (tmp_path / "photos").mkdir()
    cv2.imwrite(str(tmp_path / "photos/polygons.png"), polygon_picture())

    def train(output, *flags):
        common = ["--views", "4", "--batch-size", "2", "--device", "cpu"]
        return main(["train", str(tmp_path / "photos"), "-o", str(tmp_path / output), *common, *flags])

    return train


def heatmap_of(run):
    _, heatmap = LineDetector(run / "model.safetensors").maps(polygon_picture())
    return heatmap


def test_a_short_run_learns_where_lines_are(train, tmp_path):
    assert train("run", "--steps", "400") == 0
    heatmap = heatmap_of(tmp_path / "run")
    _, truth = ideal_maps(polygon_edges())
    assert heatmap[truth > 0.8].mean() > 0.4
    assert heatmap[truth < 0.01].mean() < 0.03


def test_an_interrupted_run_resumes_to_the_weights_of_an_unbroken_one(train, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 3)
    assert train("unbroken", "--steps", "8") == 0
    learning_rate = loop._learning_rate

    def interrupted(step, recipe):
        if step == 5:
            raise KeyboardInterrupt
        return learning_rate(step, recipe)

    with monkeypatch.context() as patch:
        patch.setattr(loop, "_learning_rate", interrupted)
        assert train("resumed", "--steps", "8") == 130
    assert train("resumed", "--steps", "8") == 0
    assert "Resuming after step 3" in caplog.text
    assert train("reseeded", "--steps", "8", "--seed", "1") == 0
    unbroken = heatmap_of(tmp_path / "unbroken")
    np.testing.assert_array_equal(heatmap_of(tmp_path / "resumed"), unbroken)
    assert not np.array_equal(heatmap_of(tmp_path / "reseeded"), unbroken)


def test_earlier_weights_are_never_overwritten(train, tmp_path, capsys):
    assert train("run", "--steps", "2") == 0
    weights = (tmp_path / "run/model.safetensors").read_bytes()
    assert train("run", "--steps", "3") == 1
    assert "is from another run (steps was 2)" in capsys.readouterr().err
    (tmp_path / "run/checkpoint.pt").unlink()
    assert train("run", "--steps", "3") == 1
    assert (tmp_path / "run/model.safetensors").read_bytes() == weights


def test_a_folder_without_usable_photos_is_refused(train, tmp_path, capsys):
    cv2.imwrite(str(tmp_path / "photos/polygons.png"), polygon_picture(64, 48))
    assert train("run") == 1
    assert "holds no readable photo of at least 192 pixels a side" in capsys.readouterr().err


def test_fine_tuning_on_a_bag_starts_from_the_bundled_model(tmp_path, capsys):
    frames = [
        compose.image(compose.header(0, ""), polygon_picture(320, 240) + np.uint8(number)) for number in range(20)
    ]
    bags.write_bag(tmp_path / "bag", [cdr.encoded(time, "/image", frame) for time, frame in enumerate(frames)])
    flags = ["-o", str(tmp_path / "run"), "--init", "compact", "--steps", "20", "--views", "2", "--device", "cpu"]
    assert main(["train", str(tmp_path / "bag"), *flags]) == 0
    assert "held_out_loss" in capsys.readouterr().err
    tuned = LineDetector(tmp_path / "run/model.safetensors")
    assert_finds(tuned(polygon_picture()).endpoints, polygon_edges())
    assert not np.array_equal(tuned.maps(polygon_picture()), LineDetector().maps(polygon_picture()))


def test_weights_carry_their_architecture_and_settings(tmp_path):
    settings = Settings(ridge_threshold=0.123)
    save_compact(CompactNet(Architecture(8, 16, 24)), settings, tmp_path / "narrow", {})
    assert load_network(tmp_path / "narrow").architecture == Architecture(8, 16, 24)
    assert suited_settings(tmp_path / "narrow") == settings
    assert suited_settings("compact") == Settings()


def test_a_bad_init_is_refused_before_any_labelling(train, tmp_path, capsys):
    assert train("run", "--init", "missing.safetensors") == 1
    assert "there is no file missing.safetensors" in capsys.readouterr().err
    assert not (tmp_path / "run/labels").exists()
