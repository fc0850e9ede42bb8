"""Makes crops look as a poor camera would see them."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

DIM_SHARE = 0.35
BLUR_RADIUS = 3


def degraded(images: Tensor, is_blank: NDArray[np.bool_], rng: np.random.Generator) -> Tensor:
    """Blur, exposure, noise and 8-bit rounding, in a camera's order, for (B, 1, H, W) images in [0, 1]."""
    count = len(images)
    is_dim = rng.random(count) < DIM_SHARE  # Little light brings a long exposure and noise together.
    gain = np.where(is_dim, rng.uniform(0.15, 0.6, count), rng.uniform(0.6, 1.1, count))
    noise = np.where(is_dim, rng.uniform(1, 5, count), rng.exponential(1.5, count))
    noise = np.where(rng.random(count) < 0.03, rng.uniform(5, 25, count), noise)
    # Where there is nothing to find, noise may be of any strength: it must never be taken for lines.
    noise = np.where(is_blank & (rng.random(count) < 0.7), np.exp(rng.uniform(1.5, 4.6, count)), noise)
    is_negative, gamma = rng.random(count) < 0.2, np.exp(rng.uniform(-0.3, 0.3, count))
    choices = np.stack([gamma, 255 * gain * is_negative, 255 * gain * (1 - 2 * is_negative), noise])
    gammas, blacks, gains, noises = torch.from_numpy(choices).to(images)[..., None, None, None]

    padded = functional.pad(images, (BLUR_RADIUS,) * 4, mode="reflect").transpose(0, 1)
    blurred = functional.conv2d(padded, torch.from_numpy(_blurs(is_dim, rng)).to(images), groups=count).transpose(0, 1)
    generator = torch.Generator(images.device).manual_seed(int(rng.integers(2**62)))
    grain = torch.randn(images.shape, generator=generator, device=images.device)
    return (blacks + gains * blurred.clamp(1e-4, 1) ** gammas + noises * grain).round_().clamp_(0, 255).div_(255)


def _blurs(is_dim: NDArray[np.bool_], rng: np.random.Generator) -> NDArray[np.float64]:
    """For each crop a streak, a defocus or none. Each is symmetric about its centre, so that no edge moves."""
    size = (len(is_dim), 1, 1, 1)
    y, x = np.mgrid[-BLUR_RADIUS : BLUR_RADIUS + 1, -BLUR_RADIUS : BLUR_RADIUS + 1]
    turned = (x + 1j * y) * np.exp(1j * rng.uniform(0, np.pi, size))
    streak = (rng.uniform(1.5, 4, size) - np.abs(turned.real)).clip(0, 1) * (1 - np.abs(turned.imag)).clip(0, 1)
    sigma = np.where(rng.random(size) < 0.15, rng.uniform(0.4, 1.2, size), 0.01)
    defocus = np.exp(-(x * x + y * y) / (2 * sigma**2))
    blurs = np.where(rng.random(size) < np.where(is_dim, 0.7, 0.1).reshape(size), streak, defocus.round(6))
    return blurs / blurs.sum(axis=(2, 3), keepdims=True)
