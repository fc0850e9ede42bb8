"""The bundled network: a small U-shape at a quarter of the image's resolution, sharpened by the image's gradient."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sold2_ros.lines.networks.gradient import CELL, relative_gradient

JUNCTION_WIDTH = 3.0  # The network learns a junction as the spot exp(-d² / JUNCTION_WIDTH).
JUNCTION_AREA = math.pi * JUNCTION_WIDTH  # Divided by this, a spot sums to 1, as a junction does in SOLD²'s own map.
PIXELS = CELL * CELL
REACH = 80  # No pixel further off than this affects a map. A whole number of size steps.
CONTRAST_FLOOR = 0.01  # Keeps one grey level of noise on a blank wall from being stretched into edges.
ROUNDING = 0.1  # Of the corner of |x|. Like SiLU, a smooth curve lets the maps move less when the camera does.


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU(True))


class CompactNet(nn.Module):
    """Maps (B, 1, H, W) grey images in [0, 1] to a junction map and a heatmap, each (B, H, W)."""

    size_step = 16
    min_side = 16

    def __init__(self, widths: tuple[int, int, int] = (32, 48, 64)) -> None:
        super().__init__()
        self.widths = fine, middle, coarse = widths
        self.stem = nn.Conv2d(1, fine, 3 * CELL, stride=CELL, bias=False)
        self.fine = _conv(fine, fine)
        self.middle = nn.Sequential(_conv(fine, middle, 2), _conv(middle, middle))
        self.coarse = nn.Sequential(_conv(middle, coarse, 2), _conv(coarse, coarse), nn.Conv2d(coarse, middle, 1))
        self.merge_middle = _conv(middle, fine)
        self.merge_fine = _conv(fine, fine)
        # For each pixel: a junction, a line, and how far to trust the gradient. The head's cells straddle four of the
        # features' cells, which hides their seams.
        self.head = nn.Conv2d(fine, 3 * PIXELS, 2, padding=1)
        with torch.no_grad():
            self.head.get_parameter("bias").copy_(torch.tensor([-3.0, -3.0, 1.0]).repeat_interleave(PIXELS))

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        junctions, lines = self.logits(images)
        return junctions.sigmoid().div_(JUNCTION_AREA), lines.sigmoid_()

    def logits(self, images: Tensor) -> tuple[Tensor, Tensor]:
        with torch.autocast(images.device.type, enabled=False):  # 8-bit grey levels need all of float32's head room.
            padded = functional.pad(images, (CELL,) * 4, mode="replicate")  # Zeros would draw a frame.
            gradient, edges = relative_gradient(padded[:, 0].contiguous()), self._edges(padded)
        fine = self.fine(edges)
        middle = self.middle(fine)
        middle = self.merge_middle(_doubled(self.coarse(middle)).add_(middle))
        fine = self.merge_fine(_doubled(middle).add_(fine))
        junctions, lines, trust = _inside(_as_pixels(self.head(fine).float())).unbind(1)
        return junctions, lines.addcmul(trust, _inside(gradient))

    def _edges(self, padded: Tensor) -> Tensor:
        """Filter responses that ignore brightness, which side is the bright one and, down to the noise, contrast."""
        filters = self.stem.weight - self.stem.weight.mean((2, 3), keepdim=True)
        squares = functional.conv2d(padded, filters, stride=CELL).square()
        strength = (squares.mean(dim=1, keepdim=True) + 1e-12).sqrt()
        contrast = functional.avg_pool2d(strength, 3, 1, 1, count_include_pad=False) + CONTRAST_FLOOR
        return (squares * contrast**-2).add_(ROUNDING).sqrt_()


def _as_pixels(cells: Tensor) -> Tensor:
    if cells.requires_grad:
        return functional.pixel_shuffle(cells, CELL)
    # The same, five times as fast: a cell's row of four floats moves as one 16-byte number.
    rows = cells.permute(0, 2, 3, 1).contiguous().view(torch.complex128).unflatten(3, (-1, CELL))
    return rows.permute(0, 3, 1, 4, 2).contiguous().flatten(2, 3).view(torch.float32)


def _inside(pixels: Tensor) -> Tensor:
    """Without the half cells that overhang the image."""
    return pixels[..., CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2]


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
