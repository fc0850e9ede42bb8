from dataclasses import replace

import numpy as np
import pytest
import torch

from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines.detection.junctions import find_junctions
from sold2_ros.lines.detection.pairs import plausible_pairs
from sold2_ros.lines.detection.verification import verify
from support.scenes import assert_finds, cluttered_maps, ideal_maps, polygon_edges

BOTH_PRESETS = pytest.mark.parametrize("settings", [Settings(), Settings.paper()], ids=["ridge", "paper"])
LINE = np.array([[[100.0, 200.0], [400.0, 200.0]]])


@BOTH_PRESETS
def test_finds_each_edge_once(settings):
    found = segments_from_maps(*ideal_maps(polygon_edges()), settings)
    assert_finds(found.endpoints, polygon_edges(), ends=1, across=0.1)
    assert found.endpoints.dtype == found.scores.dtype == np.float32


@pytest.mark.parametrize("degrees", range(0, 180, 15))
def test_ridges_are_followed_in_every_direction(degrees):
    reach = 40 * np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    line = np.array([[-reach, reach]]) + np.array([60.5, 50.25])
    assert_finds(segments_from_maps(*ideal_maps(line, 100, 120)).endpoints, line, ends=0.3, across=0.1)


def test_lines_three_pixels_apart_stay_two():
    lines = np.concatenate([LINE, LINE + np.array([0, 3])])
    assert_finds(segments_from_maps(*ideal_maps(lines)).endpoints, lines, ends=0.5)


def test_a_line_that_leaves_the_image_ends_at_its_border():
    found = segments_from_maps(*ideal_maps([[[-100, 50], [300, 250]]]))
    assert_finds(found.endpoints, np.array([[[0, 100], [300, 250]]]), ends=0.5)


def test_ends_slide_to_junctions():
    junction_map, _ = ideal_maps(LINE)
    _, heatmap = ideal_maps([[[102, 200], [398, 200]]])
    assert_finds(segments_from_maps(junction_map, heatmap).endpoints, LINE, ends=0.3)
    assert segments_from_maps(junction_map, heatmap, Settings(anchor_radius=0)).endpoints[0, 0, 0] >= 101


def test_suppression_merges_the_seeds_of_one_ridge():
    maps = ideal_maps(LINE)
    assert len(segments_from_maps(*maps, Settings(suppress_candidates=False))) == 3  # A seed every 101 pixels.
    assert len(segments_from_maps(*maps)) == 1


def test_suppression_splits_a_pair_at_a_third_junction():
    halves = np.array([[[100, 200], [250, 200]], [[250, 200], [400, 200]]])
    assert_finds(segments_from_maps(*ideal_maps(halves), Settings.paper()).endpoints, halves, ends=0.1)
    assert len(segments_from_maps(*ideal_maps(halves), Settings.paper(suppress_candidates=False))) == 3


def test_the_inlier_ratio_decides_on_a_gap():
    junction_map, heatmap = ideal_maps(LINE)
    heatmap[:, 240:260] = 0
    assert len(segments_from_maps(junction_map, heatmap, Settings.paper())) == 0
    assert len(segments_from_maps(junction_map, heatmap, Settings.paper(inlier_ratio=0.9))) == 1


@BOTH_PRESETS
def test_refinement_rescues_a_faint_line_but_does_not_raise_its_score(settings):
    faint = 0.96 * settings.line_threshold
    junction_map, heatmap = ideal_maps(LINE)
    assert len(segments_from_maps(junction_map, faint * heatmap, replace(settings, refine_heatmap=False))) == 0
    assert segments_from_maps(junction_map, faint * heatmap, settings).scores == pytest.approx([faint], abs=0.01)


def test_the_gain_cap_keeps_noise_down():
    junction_map, heatmap = ideal_maps(LINE)
    assert len(segments_from_maps(junction_map, 0.02 * heatmap, Settings.paper())) == 1
    assert len(segments_from_maps(junction_map, 0.02 * heatmap, Settings.paper(max_gain=1.6))) == 0


@BOTH_PRESETS
def test_the_result_is_sorted_and_does_not_depend_on_threads(settings):
    maps = cluttered_maps(240, 320)
    threads = torch.get_num_threads()
    parallel = segments_from_maps(*maps, settings)
    torch.set_num_threads(1)
    try:
        serial = segments_from_maps(*maps, settings)
    finally:
        torch.set_num_threads(threads)
    assert len(parallel) > 20
    assert (np.diff(parallel.scores) <= 0).all()
    np.testing.assert_array_equal(parallel.table(), serial.table())


@pytest.mark.parametrize("junctions", [0, 1])
def test_too_few_junctions_give_no_pairs(junctions):
    junction_map = np.zeros((480, 640))
    junction_map[200, 100] = junctions
    found = segments_from_maps(junction_map, ideal_maps(LINE)[1], Settings.paper())
    assert (found.endpoints.shape, found.scores.shape) == ((0, 2, 2), (0,))


@BOTH_PRESETS
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 3), (17, 19), (60, 80)])
@pytest.mark.parametrize("fill", ["zeros", "ones", "random"])
def test_odd_maps_give_finite_segments_inside_them(settings, shape, fill):
    values = np.random.default_rng(0).random(shape) if fill == "random" else getattr(np, fill)(shape)
    found = segments_from_maps(values, values, settings)
    assert ((found.endpoints >= 0) & (found.endpoints <= np.array(shape[::-1]) - 1)).all()
    assert ((found.scores > 0) & (found.scores <= 1)).all()


def test_maps_may_be_strided_read_only_or_tensors_and_are_not_changed():
    junction_map, heatmap = cluttered_maps(120, 160)
    before = junction_map.copy()
    expected = segments_from_maps(junction_map, heatmap, Settings.paper()).table()
    np.testing.assert_array_equal(junction_map, before)
    before.flags.writeable = False
    for maps in [(before, np.asfortranarray(heatmap, float)), (torch.tensor(before), torch.tensor(heatmap.T).T)]:
        np.testing.assert_array_equal(segments_from_maps(*maps, Settings.paper()).table(), expected)


@pytest.mark.parametrize(
    ("heatmap", "cause"),
    [
        (np.zeros((4, 5)), r"junction_map is \(4, 4\) on cpu but heatmap is \(4, 5\)"),
        (np.zeros((1, 4, 4)), r"heatmap must have the shape \(H, W\)"),
        (np.full((4, 4), np.nan), "probabilities from 0 to 1, not values from nan"),
        (np.full((4, 4), 255), "probabilities from 0 to 1, not values from 255"),
    ],
)
def test_bad_maps_are_refused_with_the_cause(heatmap, cause):
    with pytest.raises(ValueError, match=cause):
        segments_from_maps(np.zeros((4, 4)), heatmap)


def test_equal_junctions_are_taken_in_raster_order():
    found = find_junctions(torch.full((12, 20), 0.5), Settings.paper(max_junctions=5))
    assert found.tolist() == [[0, 0], [9, 0], [18, 0], [0, 9], [9, 9]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("inlier_ratio", [0.5, 0.99])
def test_screening_drops_no_pair_that_would_be_verified(seed, inlier_ratio):
    generator = torch.Generator().manual_seed(seed)
    settings = Settings.paper(inlier_ratio=inlier_ratio)
    heatmap = (torch.rand(40, 50, generator=generator) < inlier_ratio**2 / 2).float()
    junctions = (torch.rand(120, 2, generator=generator) * torch.tensor([50, 40])).floor()

    def verified(pairs):
        return pairs[verify(pairs, torch.ones(len(pairs), dtype=torch.bool), heatmap, heatmap, settings) > 0]

    weaker, better = torch.tril_indices(120, 120, -1)
    every_pair = torch.cat([junctions[better], junctions[weaker]], dim=1)
    screened = plausible_pairs(junctions, heatmap, settings)
    assert 100 < len(verified(every_pair)) < len(screened) < len(every_pair)
    assert torch.equal(verified(screened), verified(every_pair))


def test_of_two_near_junctions_an_end_prefers_the_one_where_its_ridge_stops():
    """Another line meets this one six pixels before each end. The plain centroid is three pixels from both."""
    junction_map, _ = ideal_maps([LINE[0], [[106, 200], [394, 200]]])
    _, heatmap = ideal_maps(LINE)
    assert_finds(segments_from_maps(junction_map, heatmap).endpoints, LINE, ends=1)


@pytest.mark.parametrize(("length", "gap", "pieces"), [(300, 6, 1), (300, 14, 2), (60, 6, 2)])
def test_only_a_long_line_leaps_a_gap_and_only_a_short_one(length, gap, pieces):
    junction_map, heatmap = ideal_maps([[[100, 200], [100 + length, 200]]])
    middle = 100 + length // 2
    heatmap[:, middle : middle + gap] = 0
    assert len(segments_from_maps(junction_map, heatmap)) == pieces
