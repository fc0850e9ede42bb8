"""Derives an 8-bit ONNX graph from torch code, by running that code on a stand-in for its input tensor.

torch's own exporter and ONNX Runtime's quantiser take seconds, and this takes milliseconds. So it can run whenever
weights are loaded, and no second file need be kept.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor
from torch.nn import functional

from sold2_ros.lines.networks.int8.graph import CONTRIB, Graph
from sold2_ros.lines.networks.int8.quantisation import LEVELS, Quantisation, rounded_filters

PROBABILITIES = Quantisation(np.float32(1 / LEVELS), np.uint8(0))
SILU_FLOOR = -6.0  # SiLU is all but 0 below this, so no levels are spent there.


class Features:
    """Stands in for a tensor. The graph holds it as (B, H, W, C) bytes.

    `sample` is the real tensor for a calibration picture. Its range decides what the bytes stand for.
    """

    def __init__(self, graph: Graph, sample: Tensor, write: Callable[[Quantisation], str]) -> None:
        """`write` adds the node that computes the features. It waits for their reader, who may need less range."""
        self.graph = graph
        self.sample = sample
        self._write = write
        self._operands: tuple[str, np.float32, np.uint8] | None = None

    def operands(self, floor: float = -np.inf, ceiling: float = np.inf) -> tuple[str, np.float32, np.uint8]:
        """The name, the step and the zero: the three inputs by which an 8-bit operator takes a tensor."""
        if self._operands is None:
            lowest, highest = self.sample.aminmax()
            quantisation = Quantisation.covering(max(float(lowest), floor), min(float(highest), ceiling))
            self._operands = (self._write(quantisation), *quantisation)
        return self._operands

    @classmethod
    def __torch_function__(cls, function: Any, _types: Any, arguments: Any, keywords: Any = None) -> "Features":
        """torch calls this in place of any of its functions that is given a stand-in."""
        translations: dict[Any, Callable[..., Features]] = {
            functional.conv2d: _convolution,
            functional.silu: _silu,
            functional.interpolate: _doubled,
        }
        return translations[function](*arguments, **(keywords or {}))

    def __add__(self, other: "Features") -> "Features":
        def write(output: Quantisation) -> str:
            return self.graph.add("QLinearAdd", *self.operands(), *other.operands(), *output, domain=CONTRIB)

        return Features(self.graph, self.sample + other.sample, write)


def _convolution(
    features: Features, filters: Tensor, bias: Tensor, stride: tuple[int, int], padding: tuple[int, int], *_: Any
) -> Features:
    def write(output: Quantisation) -> str:
        name, step, zero = features.operands()
        integers, filter_steps = rounded_filters(filters.numpy())
        biases = np.rint(bias.numpy() / (step * filter_steps)).astype(np.int32)
        inputs = (name, step, zero, integers, filter_steps, np.int8(0), *output, biases)
        return features.graph.add(
            "QLinearConv", *inputs, strides=stride, pads=2 * padding, channels_last=1, domain=CONTRIB
        )

    return Features(features.graph, functional.conv2d(features.sample, filters, bias, stride, padding), write)


def _silu(features: Features, **_: Any) -> Features:
    def write(output: Quantisation) -> str:
        operands = features.operands(floor=SILU_FLOOR)
        sigmoid = features.graph.add("QLinearSigmoid", *operands, *PROBABILITIES, domain=CONTRIB)
        return features.graph.add("QLinearMul", *operands, sigmoid, *PROBABILITIES, *output, domain=CONTRIB)

    return Features(features.graph, functional.silu(features.sample), write)


def _doubled(features: Features, **keywords: Any) -> Features:
    """Twice the height and width. Copying each pixel and then each row is several times as fast as ONNX's Resize."""
    graph = features.graph

    def write(_: Quantisation) -> str:  # The values are the same, and so is their quantisation.
        name, _step, _zero = features.operands()
        pixels_twice = graph.add("Concat", name, name, axis=3)
        rows_twice = graph.add("Concat", pixels_twice, pixels_twice, axis=2)
        shape = graph.add("Mul", graph.add("Shape", name), np.array([1, 2, 2, 1]))
        return graph.add("Reshape", rows_twice, shape)

    return Features(graph, functional.interpolate(features.sample, **keywords), write)
