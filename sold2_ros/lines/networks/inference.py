"""Runs a trained network on images."""

import copy
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from sold2_ros.lines.networks.weights import Network


class Inference:
    """A copy of a network, laid out for speed on one device."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self._network, self._device = copy.deepcopy(network), device
        _keep_freed_memory()
        _fold_batch_norms(self._network)
        self._network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def __call__(self, greys: NDArray[Any]) -> tuple[Tensor, Tensor]:
        """The junction maps and heatmaps of (B, H, W) 8-bit images of any size, left on the device."""
        return self.on_device(torch.from_numpy(np.require(greys, requirements=["C", "W"])).to(self._device))

    @torch.inference_mode()
    def on_device(self, greys: Tensor) -> tuple[Tensor, Tensor]:
        _, height, width = greys.shape
        images = greys[:, None].float().div_(255)
        padding = (0, self._padding(width), 0, self._padding(height))
        if any(padding):
            images = functional.pad(images, padding, mode="replicate")
        junction_maps, heatmaps = self._network(images)
        return junction_maps[:, :height, :width].contiguous(), heatmaps[:, :height, :width].contiguous()

    def _padding(self, side: int) -> int:
        return max(-side % self._network.size_step, self._network.min_side - side)


def _keep_freed_memory() -> None:
    """Stop glibc from handing each frame's buffers back to the system, only to fault them in again for the next.

    It raises its thresholds to the largest block that it has seen freed, up to 32 MiB. This one is never touched.
    """
    np.empty(31 * 2**20, np.uint8)


def _fold_batch_norms(network: nn.Module) -> None:
    for block in [each for each in network.modules() if isinstance(each, nn.Sequential)]:
        for index, (first, second) in enumerate(pairwise(list(block))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                block[index], block[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
