"""Finds and launches every kernel."""

import sys
from copy import deepcopy
from unittest.mock import patch

import numpy as np
import torch

from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines import backends
from sold2_ros.lines.backends import cpu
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


def recorded_launches(run):
    """The first launch of each body in `run()`: its count, whether it is in teams, and its arguments beforehand."""
    launches = {}

    def record(body, count, in_teams, arguments, device):
        launches.setdefault(body, (count, in_teams, deepcopy(arrays(arguments))))
        cpu.launch(body, count, in_teams, arguments, device)

    with patch.object(backends, "_launcher", lambda _: record):
        run()
    return launches
