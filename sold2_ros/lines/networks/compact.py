"""The bundled network: a small U-shape at a quarter of the image's resolution, sharpened by the image's gradient."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

JUNCTION_WIDTH = 3.0  # The network learns a junction as the spot exp(-d² / JUNCTION_WIDTH).
JUNCTION_AREA = math.pi * JUNCTION_WIDTH  # Divided by this, a spot sums to 1, as a junction does in SOLD²'s own map.
CELL = 4
PIXELS = CELL * CELL
REACH = 80  # No pixel further off than this affects a map. A whole number of size steps.
# These keep one grey level of noise on a blank wall from being stretched into edges.
CONTRAST_FLOOR, GRADIENT_FLOOR = 0.01, 0.003
ROUNDING = 0.1  # Of the corner of |x|. Like SiLU, a smooth curve lets the maps move less when the camera does.


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.SiLU(True))


class CompactNet(nn.Module):
    """Maps (B, 1, H, W) grey images in [0, 1] to a junction map and a heatmap, each (B, H, W)."""

    size_step = 16
    min_side = 16
    derivatives: Tensor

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
        self.register_buffer("derivatives", _derivative_filters(), persistent=False)

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        maps = self.logits(images).sigmoid()
        return maps[:, 0].div_(JUNCTION_AREA), maps[:, 1]

    def logits(self, images: Tensor) -> Tensor:
        with torch.autocast(images.device.type, enabled=False):  # 8-bit grey levels need all of float32's head room.
            padded = functional.pad(images, (CELL,) * 4, mode="replicate")  # Zeros would draw a frame.
            edges, gradient = self._edges(padded), self._gradient(padded)
        fine = self.fine(edges)
        middle = self.middle(fine)
        middle = self.merge_middle(_doubled(self.coarse(middle)).add_(middle))
        fine = self.merge_fine(_doubled(middle).add_(fine))
        junctions, lines, trust = self.head(fine).float().chunk(3, dim=1)
        return _as_pixels([junctions, lines.addcmul(trust, gradient)])

    def _edges(self, padded: Tensor) -> Tensor:
        """Filter responses that ignore brightness, which side is the bright one and, down to the noise, contrast."""
        filters = self.stem.weight - self.stem.weight.mean((2, 3), keepdim=True)
        squares = functional.conv2d(padded, filters, stride=CELL).square()
        contrast = _local_mean((squares.mean(dim=1, keepdim=True) + 1e-12).sqrt()) + CONTRAST_FLOOR
        return (squares * contrast**-2).add_(ROUNDING).sqrt_()

    def _gradient(self, padded: Tensor) -> Tensor:
        """Each pixel's gradient against its surroundings', in the head's cells. It places a line more finely."""
        across, down = functional.conv2d(padded, self.derivatives, stride=CELL).chunk(2, dim=1)
        size = across.square().addcmul_(down, down).sqrt_()
        return size.div_(_local_mean(size.mean(dim=1, keepdim=True)).add_(GRADIENT_FLOOR)).sub_(1)


def _derivative_filters() -> Tensor:
    """A Gaussian's derivative along x, and then along y, at each pixel of a cell."""
    offsets = torch.arange(-2.0, 3.0)
    smooth = torch.softmax(-(offsets**2) / 1.6, dim=0)
    along_x = torch.outer(smooth, offsets * smooth / (offsets**2 * smooth).sum())
    places = [(x, CELL - 1 - x, y, CELL - 1 - y) for y in range(CELL) for x in range(CELL)]
    return torch.stack([functional.pad(each, place) for each in (along_x, along_x.T) for place in places])[:, None]


def _local_mean(values: Tensor) -> Tensor:
    return functional.avg_pool2d(values, 3, 1, 1, count_include_pad=False)


def _as_pixels(cells: list[Tensor]) -> Tensor:
    """The head's cells as maps. It is `pixel_shuffle` in one copy, without the half cells that overhang the image."""
    blocks = torch.stack([each.unflatten(1, (CELL, CELL)).permute(0, 3, 1, 4, 2) for each in cells], dim=1)
    return blocks.flatten(4).flatten(2, 3)[..., CELL // 2 : -CELL // 2, CELL // 2 : -CELL // 2]


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2.0)
