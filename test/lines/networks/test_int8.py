import cv2
import numpy as np
import pytest
import torch

from sold2_ros import LineDetector
from sold2_ros.demo import room
from sold2_ros.evaluation.scores import found_again, side_gaps
from sold2_ros.lines.detection.pipeline import run_stages
from sold2_ros.lines.networks.compact import Architecture, CompactNet
from sold2_ros.lines.networks.inference import FloatInference, Int8Inference
from sold2_ros.lines.networks.int8.quantisation import rounded_filters
from sold2_ros.lines.networks.weights import load_network, suited_settings
from support import FORMAT_2_WEIGHTS
from support.scenes import assert_finds, polygon_edges, polygon_picture

CPU = torch.device("cpu")


def noisy_room(gain=1.0):
    grey = cv2.cvtColor(room.render(0.2), cv2.COLOR_BGR2GRAY)[:333, :501]
    noisy = gain * grey + np.random.default_rng(0).normal(0, 2, grey.shape)
    return noisy.clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("model", ["compact", FORMAT_2_WEIGHTS], ids=["bundled", "format 2"])
@pytest.mark.parametrize("gain", [1, 0.2])
def test_int8_gives_the_float_networks_maps_and_lines(model, gain):
    network, settings, greys = load_network(model), suited_settings(model), noisy_room(gain)[None]
    exact = torch.cat(FloatInference(network, CPU)(greys))
    rounded = torch.from_numpy(np.concatenate(Int8Inference(network)(greys)))
    on_lines = exact[1] > 0.2
    assert (rounded[1] - exact[1])[on_lines].abs().mean() < 0.03
    assert np.corrcoef(rounded[0].ravel(), exact[0].ravel())[0, 1] > 0.98
    lines, exact_lines = (run_stages(*maps, settings).endpoints for maps in (rounded, exact))
    (paired, count), (gap, pairs) = found_again(lines, exact_lines, side_gaps(lines, exact_lines))
    assert count > 50
    assert paired / count > 0.95
    assert gap / pairs < 0.2


def test_any_architecture_is_quantised():
    torch.manual_seed(0)
    network = CompactNet(Architecture(stem=7, fine=5, middle=9, coarse=3, fine_kernel=5, last=6)).eval()
    greys = noisy_room()[None]
    exact = torch.cat(FloatInference(network, CPU)(greys))
    assert exact[1].std() > 0.02
    torch.testing.assert_close(
        torch.from_numpy(np.concatenate(Int8Inference(network)(greys))), exact, atol=0.03, rtol=0
    )


def test_two_products_of_a_byte_and_a_weight_fit_in_16_bits_and_sums_are_kept():
    filters = np.random.default_rng(0).normal(size=(200, 1, 12, 12)).astype(np.float32)
    filters -= filters.mean(axis=(2, 3), keepdims=True)
    integers, steps = rounded_filters(filters)
    assert 2 * 255 * np.abs(integers.astype(int)).max() <= np.iinfo(np.int16).max
    assert (integers.sum(axis=(1, 2, 3)) == 0).all()
    assert np.abs(filters / steps[:, None, None, None] - integers).max() < 0.7


def test_weights_of_format_2_give_their_lines():
    detector = LineDetector(FORMAT_2_WEIGHTS, "cpu")
    assert load_network(FORMAT_2_WEIGHTS).architecture == Architecture(32, 32, 48, 64, fine_kernel=3, last=32)
    assert detector.settings.ridge_threshold == 0.23
    assert_finds(detector(polygon_picture()).endpoints, polygon_edges())
