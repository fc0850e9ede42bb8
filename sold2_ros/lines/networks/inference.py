"""Runs a trained network on images."""

import copy
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.lines.networks.int8.network import Int8Network
from sold2_ros.lines.networks.weights import Network


class FloatInference:
    """A copy of a network in torch, laid out for speed on one device."""

    def __init__(self, network: Network, device: torch.device) -> None:
        self.device = device
        self._network = with_folded_batch_norms(network)
        self._network.to(device, memory_format=torch.channels_last)

    def __call__(self, greys: NDArray[Any]) -> tuple[Tensor, Tensor]:
        """The junction maps and heatmaps of (B, H, W) 8-bit images of any size, left on the device."""
        on_host = torch.from_numpy(np.require(greys, requirements=["C", "W"]))
        return self.on_device(on_host.to(self.device))

    @torch.inference_mode()
    def on_device(self, greys: Tensor) -> tuple[Tensor, Tensor]:
        _, height, width = greys.shape
        images = greys[:, None].float().div_(255)
        bottom, right, is_reflected = _padding(self._network, height, width)
        if bottom or right:
            images = functional.pad(images, (0, right, 0, bottom), mode="reflect" if is_reflected else "replicate")
        junction_maps, heatmaps = self._network(images)
        return junction_maps[:, :height, :width].contiguous(), heatmaps[:, :height, :width].contiguous()


class Int8Inference:
    """A compact network on the CPU."""

    def __init__(self, network: CompactNet) -> None:
        self._network = network
        self._int8_network = Int8Network(with_folded_batch_norms(network))

    def __call__(self, greys: NDArray[Any]) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """The junction maps and heatmaps of (B, H, W) 8-bit images of any size."""
        junction_maps, heatmaps = np.empty((2, *greys.shape), np.float32)
        bottom, right, is_reflected = _padding(self._network, *greys.shape[1:])
        border = cv2.BORDER_REFLECT_101 if is_reflected else cv2.BORDER_REPLICATE
        for grey, junction_map, heatmap in zip(greys, junction_maps, heatmaps, strict=True):
            padded = cv2.copyMakeBorder(grey, 0, bottom, 0, right, border) if bottom or right else grey
            self._int8_network(padded, junction_map, heatmap)
        return junction_maps, heatmaps


Inference = FloatInference | Int8Inference


def fastest_inference(network: Network, device: torch.device) -> Inference:
    if device.type == "cpu" and isinstance(network, CompactNet):
        return Int8Inference(network)
    return FloatInference(network, device)


def with_folded_batch_norms(network: Any) -> Any:
    """A copy in which each convolution that a batch norm follows does the work of both."""
    network = copy.deepcopy(network)
    blocks = [module for module in network.modules() if isinstance(module, nn.Sequential)]
    for block in blocks:
        for index in reversed(range(len(block) - 1)):  # From the end, because deleting renumbers the later layers.
            layer, next_layer = block[index], block[index + 1]
            if isinstance(layer, nn.Conv2d) and isinstance(next_layer, nn.BatchNorm2d):
                block[index] = fuse_conv_bn_eval(layer, next_layer)
                del block[index + 1]
    return network


def _padding(network: Network, height: int, width: int) -> tuple[int, int, bool]:
    """The rows below and the columns to the right that make a size which the network takes, and whether to reflect.

    Repeating the last row would draw its noise out into streaks, so that is only for images too small to reflect.
    """
    bottom, right = (max(-side % network.size_step, network.min_side - side) for side in (height, width))
    return bottom, right, bottom < height and right < width
