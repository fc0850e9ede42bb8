"""A trial run on a made-up input: it warms the kernels up, and shows whether a GPU gives the CPU's answers."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from sold2_ros.lines.detection.masking import clear_outside
from sold2_ros.lines.detection.pipeline import run_stages
from sold2_ros.lines.networks.inference import FloatInference
from sold2_ros.lines.networks.weights import Network
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.settings import Settings
from sold2_ros.runtime.device import CPU

SHAPE = (96, 128)
TOP, BOTTOM = 20, 70  # A rectangle's sides.
LEFT, RIGHT = 30, 100
MASKED_ROW = 85  # Its line must not be found.
MAP_TOLERANCE = 0.05  # cuDNN convolves with a 10-bit mantissa.
PIXEL_TOLERANCE = 0.01
PRESETS = (Settings(), Settings.paper())  # Between them, they run every stage that any settings can call for.


def trial_picture() -> NDArray[np.uint8]:
    picture = np.full(SHAPE, 60, np.uint8)
    picture[TOP:BOTTOM, LEFT:RIGHT] = 180
    return picture


def trial_maps(device: torch.device) -> tuple[Tensor, Tensor]:
    """The maps of a rectangle, its sides of unequal strength so that their order is certain."""
    junction_map, heatmap = torch.zeros(2, *SHAPE, dtype=torch.float32, device=CPU)
    junction_map[[TOP, TOP, BOTTOM, BOTTOM], [LEFT, RIGHT, LEFT, RIGHT]] = 0.9
    heatmap[TOP, LEFT:RIGHT] = 0.95
    heatmap[BOTTOM, LEFT:RIGHT] = 0.88
    heatmap[TOP:BOTTOM, LEFT] = 0.8
    heatmap[TOP : BOTTOM + 1, RIGHT] = 0.7
    heatmap[MASKED_ROW] = 1
    mask = torch.ones(SHAPE, dtype=torch.bool, device=CPU)
    mask[MASKED_ROW] = False
    maps = junction_map.to(device), heatmap.to(device)
    clear_outside(mask.to(device), *maps)
    return maps


def have_same_segments(first: Segments, second: Segments) -> bool:
    return len(first) == len(second) and np.allclose(first.table(), second.table(), rtol=0, atol=PIXEL_TOLERANCE)


def prove_gpu(network: Network, settings: Settings, gpu: torch.device) -> None:
    """Raise unless the network and the stages both run on `gpu` and agree with the CPU.

    The CPU runs the network in floats here, because int8's rounding would hide a small fault.
    """
    for preset in (settings, *PRESETS):
        on_gpu = run_stages(*trial_maps(gpu), preset)
        on_cpu = run_stages(*trial_maps(CPU), preset)
        if not have_same_segments(on_gpu, on_cpu):
            raise RuntimeError("its segments differ from the CPU's")
    expected_maps = _network_maps(network, CPU)
    if not torch.allclose(_network_maps(network, gpu), expected_maps, rtol=0, atol=MAP_TOLERANCE):
        raise RuntimeError("its maps differ from the CPU's")


def _network_maps(network: Network, device: torch.device) -> Tensor:
    inference = FloatInference(network, device)
    return torch.stack(inference(trial_picture()[None])).cpu()
