import cv2
import numpy as np
import pytest
import torch
from kornia.feature.sold2.sold2_detector import LineSegmentDetectionModule, prob_to_junctions

from benchmarks.agreement import end_gaps, share_differing
from benchmarks.peer import kornia_segments
from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines.detection.junctions import find_junctions
from sold2_ros.lines.detection.refinement import refine_heatmap
from sold2_ros.lines.networks.inference import FloatInference
from sold2_ros.lines.networks.weights import load_network
from support.scenes import cluttered_maps, distances_across, ideal_maps

SIZES = [(480, 640), (240, 320), (333, 517), (720, 400)]


def assert_same_segments(maps, inlier_ratio):
    expected = kornia_segments(*maps, inlier_ratio)
    found = segments_from_maps(*maps, Settings.paper(inlier_ratio=inlier_ratio, refine_endpoints=False))
    assert len(expected) > 20
    assert share_differing(found.endpoints, expected) <= 0.005


@pytest.mark.parametrize("inlier_ratio", [0.99, 0.9])
@pytest.mark.parametrize("size", SIZES)
def test_same_segments_on_generated_maps(size, inlier_ratio):
    assert_same_segments(cluttered_maps(*size), inlier_ratio)


@pytest.mark.parametrize("inlier_ratio", [0.99, 0.9])
@pytest.mark.parametrize(("number", "size"), [(0, (640, 480)), (10, (400, 300)), (20, (801, 603))])
def test_same_segments_on_real_photos(data, number, size, inlier_ratio):
    photo = cv2.imread(str(sorted(data.glob("yorkurban/*.jpg"))[number]), cv2.IMREAD_GRAYSCALE)
    # In int8, many junctions are equally likely, and kornia takes those in no fixed order.
    maps = FloatInference(load_network("compact"), torch.device("cpu"))(cv2.resize(photo, size)[None])
    assert_same_segments(torch.cat(maps).numpy(), inlier_ratio)


@pytest.mark.parametrize("size", [*SIZES, (64, 47)])
def test_same_refined_heatmap(size):
    heatmap = torch.from_numpy(cluttered_maps(*size)[1])
    heatmap[: size[0] // 4] *= 0.0009  # Blocks with nothing over the background stay as they are.
    expected = LineSegmentDetectionModule().refine_heatmap_local(heatmap, 20, 0.5, 0.2, 0.001)
    torch.testing.assert_close(refine_heatmap(heatmap, 1000.0), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("count", [1, 50, 3000])
def test_same_junctions(count):
    junction_map = torch.from_numpy(cluttered_maps(240, 320)[0])
    expected = prob_to_junctions(junction_map, 8, 1 / 65, count).flip(-1)
    found = find_junctions(junction_map, Settings.paper(max_junctions=count))
    assert sorted(found.tolist()) == sorted(expected.tolist())


def test_the_line_fit_is_at_least_as_accurate_as_trying_every_shift():
    rng = np.random.default_rng(0)
    centres = np.stack(np.meshgrid(np.arange(50, 640, 90), np.arange(50, 450, 90)), -1).reshape(-1, 1, 2)
    angles = rng.uniform(0, np.pi, len(centres))
    reach = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(12, 35, (len(centres), 1))
    truth = centres + rng.uniform(-1, 1, centres.shape) + np.stack([-reach, reach], 1)
    junction_map, heatmap = ideal_maps(truth)
    heatmap = heatmap * rng.uniform(0.8, 1, heatmap.shape).astype(np.float32)

    def errors(found):
        """The ends' mean distances from the true lines, and from the true ends."""
        gaps = end_gaps(truth, found)
        assert gaps.min(axis=1).max() < 2.5
        across = [distances_across(found[best], truth[[row]]) for row, best in enumerate(gaps.argmin(axis=1))]
        return np.mean(across), gaps.min(axis=1).mean()

    our_across, our_ends = errors(segments_from_maps(junction_map, heatmap, Settings.paper()).endpoints)
    their_across, their_ends = errors(kornia_segments(junction_map, heatmap, refine_endpoints=True))
    assert our_across < min(their_across, 0.05)
    assert our_ends < their_ends
