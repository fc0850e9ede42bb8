import cv2
import numpy as np
import pytest

from sold2_ros import LineMatcher
from sold2_ros.cli import main
from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.lines.description.network import load_descriptor
from sold2_ros.runtime.device import CPU
from sold2_ros.training.descriptor import loop
from sold2_ros.training.descriptor.pairs import Pairs, Photo
from support.scenes import busy_picture


@pytest.fixture
def photos(tmp_path):
    for seed in range(3):
        cv2.imwrite(str(tmp_path / f"{seed}.png"), busy_picture(seed, 256, 192))
    cv2.imwrite(str(tmp_path / "blank.png"), np.zeros((99, 99), np.uint8))
    return tmp_path


def train(photos, output, steps, *flags):
    return main(["train", str(photos), "--descriptor", "-o", str(photos / output), "--steps", str(steps), *flags])


def test_it_learns_weights_that_a_matcher_takes(photos, detector, caplog):
    assert train(photos, "untrained", 1, "--learning-rate", "1e-6") == train(photos, "trained", 60) == 0
    assert "blank.png has fewer than 20 segments" in caplog.text
    unseen = busy_picture(9)
    batch = Pairs([Photo(unseen, lsd_segments(unseen))], 0, CPU).batch(0)
    weights = [photos / name / "descriptor.safetensors" for name in ("untrained", "trained")]
    before, after = (loop.info_nce(*load_descriptor(path)(*batch).chunk(2)) for path in weights)
    assert after < 0.6 * before
    assert LineMatcher(detector, weights[1]).describe(unseen).descriptors.shape[1] == 64


def test_an_interrupted_run_resumes_to_the_same_weights(photos, monkeypatch, capsys):
    monkeypatch.setattr(loop, "CHECKPOINT_STEPS", 2)
    assert train(photos, "whole", 5) == 0
    real_batch = Pairs.batch

    def interrupted_batch(pairs, step):
        if step == 4:
            raise KeyboardInterrupt
        return real_batch(pairs, step)

    with monkeypatch.context() as patched:
        patched.setattr(Pairs, "batch", interrupted_batch)
        assert train(photos, "broken", 5) == 130
    assert train(photos, "broken", 5) == 0
    whole, resumed = (load_descriptor(photos / name / "descriptor.safetensors") for name in ("whole", "broken"))
    assert (whole.per_segment.weight == resumed.per_segment.weight).all()
    assert train(photos, "broken", 6) == train(photos, "other", 5, "--views", "3") == 1
    assert "--views does nothing with --descriptor" in capsys.readouterr().err
