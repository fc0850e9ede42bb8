"""Finds and launches every kernel."""

import sys

import numpy as np
import torch

from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.training.crops import Crops
from sold2_ros.training.shapes import shapes_picture
from support.scenes import cluttered_maps

PRESETS = (Settings(), Settings.paper(inlier_ratio=0.9, max_junctions=30))


def arrays(arguments):
    return [each.numpy() if torch.is_tensor(each) else each for each in arguments]


def every_kernel(kind):
    modules = [module for name, module in sys.modules.items() if name.startswith("sold2_ros.")]
    return {name for module in modules for name, value in vars(module).items() if isinstance(value, kind)}


def launch_every_kernel():
    for settings in PRESETS:
        segments_from_maps(*cluttered_maps(96, 128), settings)
    CompactNet()(torch.rand(2, 1, 32, 32))
    Crops([shapes_picture(np.random.default_rng(0))], 0, 0, torch.device("cpu")).batch(0, 1)
