"""The bundled network: a small U-shape at a quarter of the image's resolution, sharpened by the image's gradient."""

import math
from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from sold2_ros.lines.networks.gradient import CELL, relative_gradient

JUNCTION_WIDTH = 3.0  # The network learns a junction as the spot exp(-d² / JUNCTION_WIDTH).
JUNCTION_AREA = math.pi * JUNCTION_WIDTH  # Divided by this, a spot sums to 1, as a junction does in SOLD²'s own map.
PIXELS_PER_CELL = CELL * CELL
STEM_CELLS = 3  # The side of the first filters.
# How many cells before a cut, and after it, affect the maps across it if the first filters after the stem are 1x1.
# They differ because a strided convolution is centred on the first of the two cells that it stands for.
REACH_IN_CELLS = (15, 12)
CONTRAST_FLOOR = 0.01  # Keeps one grey level of noise on a blank wall from being stretched into edges.
ROUNDING = 0.1  # Of the corner of |x|. Like SiLU, a smooth curve lets the maps move less when the camera does.
INITIAL_BIASES = (-3.0, -3.0, 1.0)  # Before training, junctions and lines are unlikely, and the gradient is trusted.

Gradient = Callable[[Tensor], Tensor]


class Architecture(NamedTuple):
    """The channels of the stem, and at 1/4, 1/8 and 1/16 of the image's size. Int8 kernels work on 16 at a time."""

    stem: int = 32
    fine: int = 32
    middle: int = 32
    coarse: int = 48
    fine_kernel: int = 1  # The side of the first filters after the stem.
    last: int = 16  # The channels that the head reads.


def _conv(inputs: int, outputs: int, stride: int = 1, side: int = 3) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, side, stride=stride, padding=side // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.SiLU(inplace=True))


class CompactNet(nn.Module):
    """Maps (B, 1, H, W) grey images in [0, 1] to a junction map and a heatmap, each (B, H, W)."""

    size_step = 16
    min_side = 16

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        stem, fine, middle, coarse, fine_kernel, last = architecture
        self.stem = nn.Conv2d(1, stem, STEM_CELLS * CELL, stride=CELL, bias=False)
        self.fine = _conv(stem, fine, side=fine_kernel)
        self.middle = nn.Sequential(_conv(fine, middle, stride=2), _conv(middle, middle))
        self.coarse = nn.Sequential(
            _conv(middle, coarse, stride=2), _conv(coarse, coarse), nn.Conv2d(coarse, middle, 1)
        )
        self.merge_middle = _conv(middle, fine)
        self.merge_fine = _conv(fine, last)
        # For each pixel: a junction, a line, and how far to trust the gradient. The head's cells straddle four of the
        # features' cells, which hides their seams.
        self.head = nn.Conv2d(last, 3 * PIXELS_PER_CELL, 2, padding=1)
        with torch.no_grad():
            self.head.get_parameter("bias").copy_(torch.tensor(INITIAL_BIASES).repeat_interleave(PIXELS_PER_CELL))

    def forward(self, images: Tensor, gradient_of: Gradient = relative_gradient) -> tuple[Tensor, Tensor]:
        junctions, lines = self.logits(images, gradient_of)
        return junctions.sigmoid().div_(JUNCTION_AREA), lines.sigmoid_()

    def logits(self, images: Tensor, gradient_of: Gradient = relative_gradient) -> tuple[Tensor, Tensor]:
        with torch.autocast(images.device.type, enabled=False):  # 8-bit grey levels need all of float32's head room.
            padded = with_margin(images)
            gradient = gradient_of(padded[:, 0].contiguous())
            edges = self.edges(padded)
        pixels = functional.pixel_shuffle(self.cells(edges).float(), CELL)
        junctions, lines, trust = _inside(pixels).unbind(1)
        return junctions, lines.addcmul(trust, _inside(gradient))

    @property
    def margins(self) -> tuple[int, int]:
        """The pixels that a piece of an image needs before and after it on each axis, in whole size steps."""
        reaches = (CELL * (cells + self.architecture.fine_kernel // 2) for cells in REACH_IN_CELLS)
        before, after = (math.ceil(reach / self.size_step) * self.size_step for reach in reaches)
        return before, after

    def stem_filters(self) -> Tensor:
        """Each sums to 0, so that it ignores brightness."""
        return self.stem.weight - self.stem.weight.mean((2, 3), keepdim=True)

    def edges(self, padded: Tensor) -> Tensor:
        """Filter responses that ignore which side is the bright one and, down to the noise, contrast."""
        squares = functional.conv2d(padded, self.stem_filters(), stride=CELL).square()
        strength = (squares.mean(dim=1, keepdim=True) + 1e-12).sqrt()
        local_strength = functional.avg_pool2d(strength, 3, stride=1, padding=1, count_include_pad=False)
        contrast = local_strength + CONTRAST_FLOOR
        return (squares * contrast**-2).add_(ROUNDING).sqrt_()  # |response / contrast|, with its corner rounded.

    def cells(self, edges: Tensor) -> Tensor:
        """The U-shape and the head. `int8/tracing.py` must know every operation that is used here."""
        fine = self.fine(edges)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        middle = self.merge_middle(_doubled(coarse) + middle)
        fine = self.merge_fine(_doubled(middle) + fine)
        return self.head(fine)


def with_margin(images: Tensor) -> Tensor:
    """A cell wider on each side. Zeros there would draw a frame."""
    return functional.pad(images, (CELL,) * 4, mode="replicate")


def _inside(pixels: Tensor) -> Tensor:
    """Without the half cells that overhang the image."""
    return pixels[..., CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2]


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
