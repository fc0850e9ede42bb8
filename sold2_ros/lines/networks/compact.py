"""The bundled network: a small U-shape at a quarter of the image's resolution."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

JUNCTION_WIDTH = 3.0  # The network learns a junction as the spot exp(-d² / JUNCTION_WIDTH).
JUNCTION_AREA = math.pi * JUNCTION_WIDTH  # Divided by this, a spot sums to 1, as a junction does in SOLD²'s own map.
CONTRAST_FLOOR = 0.01  # Keeps one grey level of noise on a blank wall from being stretched into edges.


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True))


class CompactNet(nn.Module):
    """Maps (B, 1, H, W) grey images in [0, 1] to a junction map and a heatmap, each (B, H, W)."""

    size_step = 16
    min_side = 16

    def __init__(self, widths: tuple[int, int, int] = (32, 64, 96)) -> None:
        super().__init__()
        self.widths = fine, middle, coarse = widths
        self.stem = nn.Conv2d(1, fine, 8, stride=4, bias=False)
        self.fine = _conv(fine, fine)
        self.middle = nn.Sequential(_conv(fine, middle, 2), _conv(middle, middle))
        self.coarse = nn.Sequential(_conv(middle, coarse, 2), _conv(coarse, coarse), nn.Conv2d(coarse, middle, 1))
        self.merge_middle = _conv(middle, fine)
        self.merge_fine = _conv(fine, fine)
        self.head = nn.Conv2d(fine, 2 * 4 * 4, 1)
        nn.init.constant_(self.head.get_parameter("bias"), -3.0)  # Most pixels are neither.

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.logits(images).sigmoid_()
        return maps[:, 0].div_(JUNCTION_AREA), maps[:, 1]

    def logits(self, images: Tensor) -> Tensor:
        fine = self.fine(self._edges(images))
        middle = self.middle(fine)
        middle = self.merge_middle(_doubled(self.coarse(middle)).add_(middle))
        fine = self.merge_fine(_doubled(middle).add_(fine))
        return functional.pixel_shuffle(self.head(fine).contiguous(), 4)

    def _edges(self, images: Tensor) -> Tensor:
        """Filter responses that ignore brightness and, down to the noise, contrast."""
        with torch.autocast(images.device.type, enabled=False):  # 8-bit grey levels need all of float32's head room.
            filters = self.stem.weight - self.stem.weight.mean((2, 3), keepdim=True)
            padded = functional.pad(images, (2, 2, 2, 2), mode="replicate")  # Zeros would draw a frame.
            edges = functional.conv2d(padded, filters, stride=4)
            energy = torch.linalg.vector_norm(edges, dim=1, keepdim=True) / edges.shape[1] ** 0.5
            contrast = functional.avg_pool2d(energy, 3, 1, 1, count_include_pad=False)
            return edges / (contrast + CONTRAST_FLOOR)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
