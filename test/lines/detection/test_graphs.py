"""What a CUDA graph replays, and when. A plain call stands in for the capture, which needs a GPU."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.inputs import hard_pictures
from sold2_ros import Settings
from sold2_ros.lines.detection import graphs
from sold2_ros.lines.detection.graphs import MAX_GRAPHS, FrameKind, GraphCache, State, step_by_step
from sold2_ros.lines.networks.inference import FloatInference
from sold2_ros.lines.networks.weights import load_network
from support.scenes import polygon_picture

DEFAULTS = Settings()
POLYGONS, CHECKERBOARD = polygon_picture(), hard_pictures()["checkerboard"][0]


class CheckedCache:
    def __init__(self):
        self.inference = FloatInference(load_network("compact"), torch.device("cpu"))
        self.cache = GraphCache(self.inference, self._capture, is_enabled=True)
        self.captures = 0
        self.replayed_tables = []
        self.error_in_x = 0

    def _capture(self, work, shape, device):
        def replay(greys):
            assert greys.shape == shape
            tables = work(torch.from_numpy(greys)).numpy()
            tables[..., 0] += self.error_in_x
            self.replayed_tables.append(tables)
            return tables

        self.captures += 1
        return replay

    def is_replayed(self, *pictures, settings=DEFAULTS, mask=None):
        """Either way, the segments must be those found step by step."""
        self.replayed_tables.clear()
        greys = np.stack(pictures)
        expected = step_by_step(self.inference, greys, settings, mask)
        for found, wanted in zip(self.cache.segments(greys, settings, mask), expected, strict=True):
            np.testing.assert_array_equal(found.table(), wanted.table())
        return bool(self.replayed_tables)


@pytest.fixture
def frames():
    return CheckedCache()


def test_a_kind_of_frame_is_new_then_recurring_then_captured(frames):
    kind = FrameKind((1, 480, 640), DEFAULTS, has_mask=False)
    history = [
        (frames.cache.state(kind), frames.is_replayed(picture)) for picture in (POLYGONS, POLYGONS, CHECKERBOARD)
    ]
    assert history == [(State.NEW, False), (State.RECURRING, True), (State.CAPTURED, True)]
    assert frames.is_replayed(np.zeros_like(POLYGONS))
    assert frames.captures == 1


def test_other_settings_batches_and_sizes_have_graphs_of_their_own(frames):
    longer, smaller = replace(DEFAULTS, min_length=200), polygon_picture(320, 240)
    assert [frames.is_replayed(POLYGONS) for _ in range(2)] == [False, True]
    assert [frames.is_replayed(POLYGONS, settings=longer) for _ in range(2)] == [False, True]
    assert [frames.is_replayed(POLYGONS, CHECKERBOARD) for _ in range(2)] == [False, True]
    assert [frames.is_replayed(smaller) for _ in range(2)] == [False, True]
    assert frames.is_replayed(POLYGONS)
    assert frames.captures == 4


def test_pairs_and_tiny_pictures_have_no_graph(frames):
    for _ in range(3):
        assert not frames.is_replayed(POLYGONS, settings=Settings.paper())
        assert not frames.is_replayed(POLYGONS[:40])


def test_a_graph_reads_each_frames_own_mask(frames):
    """Each mask is freed after its frame, and the next may take its address."""
    for edge in range(100, 600, 100):
        mask = (torch.arange(640) < edge).repeat(480, 1)
        assert frames.is_replayed(POLYGONS, mask=mask) == (edge > 100)
        del mask
    assert frames.captures == 1


def test_a_graph_captured_in_inference_mode_replays_outside_it(frames):
    mask = torch.ones(480, 640, dtype=torch.bool)
    with torch.inference_mode():
        assert [frames.is_replayed(POLYGONS, mask=mask) for _ in range(2)] == [False, True]
    assert frames.is_replayed(POLYGONS, mask=mask)


def test_the_graph_that_was_used_longest_ago_makes_room(frames):
    pictures = [polygon_picture(100 + number, 80) for number in range(MAX_GRAPHS + 1)]
    for picture in pictures:
        assert [frames.is_replayed(picture) for _ in range(2)] == [False, True]
    assert frames.is_replayed(pictures[1])
    assert not frames.is_replayed(pictures[0])


def test_a_frame_with_too_many_seeds_loses_none(frames, monkeypatch):
    monkeypatch.setattr(graphs, "PIXELS_PER_SEED", 3000)
    assert [frames.is_replayed(picture) for picture in (POLYGONS, POLYGONS, CHECKERBOARD)] == [False, True, True]
    assert np.isnan(frames.replayed_tables[-1][..., 4]).all()
    assert frames.is_replayed(POLYGONS)
    assert not np.isnan(frames.replayed_tables[-1]).any()


def test_a_graph_that_differs_is_never_used(frames, caplog):
    frames.error_in_x = 0.1
    assert [frames.is_replayed(POLYGONS) for _ in range(4)] == [False, True, False, False]
    assert not frames.cache.is_enabled
    assert "Running without CUDA graphs" in caplog.text
