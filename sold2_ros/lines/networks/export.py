"""A network as a float ONNX model with standard operators only."""

import torch
from torch import Tensor, nn

from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.lines.networks.gradient import relative_gradient_in_torch
from sold2_ros.lines.networks.weights import Network

OPERATOR_SET = 18  # The oldest that torch's exporter writes.
EXAMPLE_SHAPE = (2, 1, 270, 330)  # No side is 1 or a whole size step, or the exporter would take that for a rule.


class _OfAnySize(nn.Module):
    """Extends images to a size that the network takes, by the reflection that the detector uses, and crops the maps."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        height, width = images.shape[2:]
        padded = images.index_select(2, self._padded_axis(height)).index_select(3, self._padded_axis(width))
        if isinstance(self.network, CompactNet):
            junction_maps, heatmaps = self.network(padded, relative_gradient_in_torch)
        else:
            junction_maps, heatmaps = self.network(padded)
        return junction_maps[:, :height, :width], heatmaps[:, :height, :width]

    def _padded_axis(self, side: int) -> Tensor:
        """For each pixel along the padded side, the pixel that it repeats."""
        step = self.network.size_step
        steps = torch.sym_max((side + step - 1) // step, self.network.min_side // step)
        last = side - 1
        return (last - (torch.arange(steps * step) - last).abs()).clamp(min=0)


def as_onnx(network: Network) -> bytes:
    """The model takes `images`, (B, 1, H, W) from 0 to 1, and gives `junction_maps` and `heatmaps`, each (B, H, W)."""
    program = torch.onnx.export(
        _OfAnySize(network).eval(),
        (torch.zeros(EXAMPLE_SHAPE),),
        input_names=["images"],
        output_names=["junction_maps", "heatmaps"],
        dynamic_shapes=[{0: "batch", 2: "height", 3: "width"}],
        opset_version=OPERATOR_SET,
        dynamo=True,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # Stack traces, with the paths of this computer's files.
    return model.SerializeToString()
