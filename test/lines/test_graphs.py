"""What a CUDA graph replays, and when. A plain call stands in for the capture, which needs a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.inputs import hard_pictures
from sold2_ros import Settings
from sold2_ros.lines import graphs
from sold2_ros.lines.networks.inference import Inference
from sold2_ros.lines.networks.weights import load_network
from support.scenes import polygon_picture


@pytest.fixture
def run(detector):
    """Checks frames against the plain detector, and returns whether a replay ran."""
    replays = []

    def capture(work, shape):
        def replay(greys):
            replays.append(greys.shape == shape)
            return run.damage(work(torch.from_numpy(greys)).numpy())

        return replay

    frames = graphs.Frames(Inference(load_network("compact"), torch.device("cpu")), capture)

    def run(*pictures, settings=detector.settings, seen=None):
        replays.clear()
        for found, expected in zip(
            frames(np.stack(pictures), settings, seen),
            frames._step_by_step(np.stack(pictures), settings, seen),
            strict=True,
        ):
            np.testing.assert_array_equal(found.table(), expected.table())
        assert all(replays)
        return bool(replays)

    run.damage = lambda tables: tables
    return run


def test_a_size_and_settings_that_recur_are_replayed_with_the_same_result(run):
    one, other, longer = polygon_picture(), hard_pictures()["checkerboard"][0], replace(Settings(), min_length=200)
    assert [run(one), run(one), run(other), run(0 * one)] == [False, True, True, True]
    assert [run(one, settings=longer) for _ in range(3)] == [False, True, True]
    assert [run(one, other) for _ in range(3)] == [False, True, True]
    assert [run(polygon_picture(320, 240)), run(one)] == [False, True]
    left = (torch.arange(640) < 300).float()
    assert [run(one, seen=left) for _ in range(3)] == [False, True, True]
    assert not any(run(one, settings=Settings.paper()) for _ in range(3))


def test_a_frame_with_too_many_seeds_loses_none(run, monkeypatch):
    monkeypatch.setattr(graphs, "PIXELS_A_SEED", 3000)
    assert [run(each) for each in [polygon_picture()] * 2 + hard_pictures()["checkerboard"]] == [False, True, True]


def test_a_graph_that_differs_is_never_used(run, caplog):
    run.damage = lambda tables: tables * np.float32([1.01, 1, 1, 1, 1])
    assert [run(polygon_picture()) for _ in range(4)] == [False, True, False, False]
    assert "Running without CUDA graphs" in caplog.text
