"""What the lens and the shutter do to an image: defocus and motion blur."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.camera.draws import Draws

# In pixels. A pair is a range to draw from.
RADIUS = 3
STREAK_HALF_LENGTHS = (1.5, 4)
DEFOCUS_SIGMAS = (0.4, 1.2)
SHARP_SIGMA = 0.01

DIM_STREAK_CHANCE = 0.7  # Little light brings a long exposure.
USUAL_STREAK_CHANCE = 0.1
DEFOCUS_CHANCE = 0.15


def blurred(images: Tensor, is_dim: NDArray[np.bool_], draws: Draws) -> Tensor:
    """Each crop has its own kernel. As channels of one image, they need only one grouped convolution."""
    kernels = torch.from_numpy(_kernels(is_dim, draws)).to(images)
    padded = functional.pad(images, (RADIUS,) * 4, mode="reflect")
    as_channels = padded.transpose(0, 1)
    return functional.conv2d(as_channels, kernels[:, None], groups=len(images)).transpose(0, 1)


def _kernels(is_dim: NDArray[np.bool_], draws: Draws) -> NDArray[np.float64]:
    """For each crop a streak, a defocus or none. Each is symmetric about its centre, so that no edge moves."""
    y, x = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]

    angle = draws.uniform((0, np.pi))[:, None, None]
    half_length = draws.uniform(STREAK_HALF_LENGTHS)[:, None, None]
    rotated = (x + 1j * y) * np.exp(1j * angle)
    along, across = np.abs(rotated.real), np.abs(rotated.imag)
    streak = (half_length - along).clip(0, 1) * (1 - across).clip(0, 1)

    sigma = SHARP_SIGMA + draws.sometimes(DEFOCUS_CHANCE, DEFOCUS_SIGMAS)[:, None, None]
    defocus = np.exp(-(x * x + y * y) / (2 * sigma**2)).round(6)

    is_streaked = draws.chance(np.where(is_dim, DIM_STREAK_CHANCE, USUAL_STREAK_CHANCE))
    kernels = np.where(is_streaked[:, None, None], streak, defocus)
    return kernels / kernels.sum(axis=(1, 2), keepdims=True)
