"""What JPEG and video codecs do to an image: they round the cosine transform of each 8x8 block."""

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.fft import dct
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.camera.draws import Draws

BLOCK = 8
COSINES = dct(np.eye(BLOCK), norm="ortho", axis=0)
BLOCK_TRANSFORM = np.kron(COSINES, COSINES)  # Of a block's 64 pixels, row by row.
MIDDLE_GREY = 128

# The luminance table of ITU-T T.81, annex K, which libjpeg uses at quality 50.
JPEG_STEPS = np.array(
    [
        [16, 11, 10, 16, 24, 40, 51, 61],
        [12, 12, 14, 19, 26, 58, 60, 55],
        [14, 13, 16, 24, 40, 57, 69, 56],
        [14, 17, 22, 29, 51, 87, 80, 62],
        [18, 22, 37, 56, 68, 109, 103, 77],
        [24, 35, 55, 64, 81, 104, 113, 92],
        [49, 64, 78, 87, 103, 121, 120, 101],
        [72, 92, 95, 98, 112, 100, 103, 99],
    ]
).ravel()

# A pair is a range to draw from.
COMPRESSED_CHANCE = 0.4
BLANK_COMPRESSED_CHANCE = 0.7
VIDEO_CHANCE = 0.25  # Of the compressed crops.
JPEG_SCALES = (0.15, 1.5)  # Of the table: from quality 92 to 33.
BLANK_JPEG_SCALES = (0.6, 5)  # From quality 70 to 10.
VIDEO_STEPS = (5, 32)  # H.264's at QP 18 to 34. A video codec has one step for all frequencies.
JPEG_ROUNDING = 1 / 2
VIDEO_ROUNDING = 1 / 3  # Video encoders round towards 0, which saves bits.


def compressed(greys: Tensor, is_blank: NDArray[np.bool_], draws: Draws) -> Tensor:
    """Some of the (B, 1, H, W) crops, compressed. The blocks start anywhere, as they do in a cropped frame."""
    is_compressed = draws.chance(np.where(is_blank, BLANK_COMPRESSED_CHANCE, COMPRESSED_CHANCE))
    is_video = draws.chance(VIDEO_CHANCE)
    jpeg_scale = np.where(is_blank, draws.log_uniform(BLANK_JPEG_SCALES), draws.log_uniform(JPEG_SCALES))
    steps = np.where(is_video[:, None], draws.log_uniform(VIDEO_STEPS)[:, None], jpeg_scale[:, None] * JPEG_STEPS)
    rounding = np.where(is_video, VIDEO_ROUNDING, JPEG_ROUNDING)
    top, left = draws.rng.integers(BLOCK, size=2).tolist()

    height, width = greys.shape[2:]
    padded = functional.pad(greys, (left, BLOCK - left, top, BLOCK - top), mode="reflect")
    decoded = with_rounded_blocks(padded, torch.from_numpy(steps).to(greys), draws.per_crop(rounding))
    return greys.lerp(decoded[..., top : top + height, left : left + width], draws.per_crop(is_compressed))


def with_rounded_blocks(greys: Tensor, steps: Tensor, rounding: Tensor) -> Tensor:
    """Encodes and decodes whole blocks. `steps` is (B, 64), and `rounding` is added before a size is rounded down."""
    transform = torch.from_numpy(BLOCK_TRANSFORM).to(greys)
    steps = steps[:, None, None]
    blocks = functional.pixel_unshuffle(greys - MIDDLE_GREY, BLOCK).permute(0, 2, 3, 1)
    coefficients = blocks @ transform.T / steps
    rounded = (coefficients.abs() + rounding).floor_().copysign_(coefficients)
    blocks = (rounded * steps) @ transform
    return functional.pixel_shuffle(blocks.permute(0, 3, 1, 2), BLOCK) + MIDDLE_GREY
