"""Runs a trained descriptor network on patches."""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import TensorProto
from torch import Tensor, nn

from sold2_ros.kernels import cpu_function, f32
from sold2_ros.kernels.team import share_out
from sold2_ros.lines.description.network import DescriptorNet
from sold2_ros.lines.networks.int8.graph import Graph
from sold2_ros.runtime.session import Session


class DescriptorInference:
    """The last layer is linear, so it may come before the mean over a segment. That leaves one plain perceptron.

    On a CPU it runs in ONNX Runtime, as the detector does. torch's threads would spin on into the next frame.
    """

    def __init__(self, network: DescriptorNet, device: torch.device) -> None:
        layers = nn.Sequential(*network.per_sample, network.per_segment)
        self._on_cpu = Session(_onnx_graph(layers))
        self._on_gpu = copy.deepcopy(layers).to(device)

    def __call__(self, patches: Tensor, counts: NDArray[np.int64]) -> NDArray[np.float32]:
        if patches.is_cpu:
            parts = np.array_split(patches.numpy(), torch.get_num_threads())
            per_sample = np.concatenate(share_out(self._on_cpu.run, parts))
        else:
            per_sample = self._on_gpu(patches).float().cpu().numpy()
        return _unit_means(per_sample, counts)


def _onnx_graph(layers: nn.Sequential) -> bytes:
    graph = Graph()
    values = "input"
    for layer in layers:
        if isinstance(layer, nn.Linear):
            values = graph.add("Gemm", values, layer.weight.numpy(), layer.bias.numpy(), transB=1)
        else:
            values = graph.add("Relu", values)
    return graph.serialised(values, TensorProto.FLOAT, input_axes=2)


@cpu_function
def _unit_means(rows: NDArray[np.float32], counts: NDArray[np.int64]) -> NDArray[np.float32]:
    """The direction of the sum of each run of rows."""
    sums = np.zeros((len(counts), rows.shape[1]), np.float32)
    row = 0
    for run in range(len(counts)):
        for _ in range(counts[run]):
            for axis in range(rows.shape[1]):
                sums[run, axis] += rows[row, axis]
            row += 1
        squares = f32(1e-24)
        for axis in range(rows.shape[1]):
            squares += sums[run, axis] * sums[run, axis]
        gain = f32(1) / math.sqrt(squares)
        for axis in range(rows.shape[1]):
            sums[run, axis] *= gain
    return sums
