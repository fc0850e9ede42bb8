"""Puts crops through a camera's stages, in their order and each at a random strength."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.camera.compression import compressed
from sold2_ros.training.camera.draws import Draws
from sold2_ros.training.camera.optics import blurred
from sold2_ros.training.camera.sensor import sensed

DIM_CHANCE = 0.42
ENLARGED_ONE_IN = 6
SMALL_SIDES = (80, 88, 96, 112)  # Whole numbers of compression blocks.


def degraded(images: Tensor, is_blank: NDArray[np.bool_], rng: np.random.Generator) -> Tensor:
    """(B, 1, H, W) square crops in [0, 1]. `is_blank` marks those with no line, which get the worst faults."""
    crop_side = images.shape[-1]
    order = rng.permutation(len(images))
    enlarged, full_size = np.split(order, [len(images) // ENLARGED_ONE_IN])
    seen = images.clone()
    seen[full_size] = _photographed(images[full_size], is_blank[full_size], rng)
    if len(enlarged) > 0:
        # A smaller camera takes these, so enlarging them enlarges its noise and its blocks too.
        small = _resized(images[enlarged], int(rng.choice(SMALL_SIDES)))
        seen[enlarged] = _resized(_photographed(small, is_blank[enlarged], rng), crop_side)
    return _in_eight_bits(seen).div_(255)


def _photographed(images: Tensor, is_blank: NDArray[np.bool_], rng: np.random.Generator) -> Tensor:
    """In grey levels."""
    draws = Draws(rng, len(images), images.device)
    is_dim = draws.chance(DIM_CHANCE)
    on_sensor = blurred(images, is_dim, draws)
    frames = _in_eight_bits(sensed(on_sensor, is_dim, is_blank, draws))
    return _in_eight_bits(compressed(frames, is_blank, draws))


def _resized(images: Tensor, side: int) -> Tensor:
    return functional.interpolate(images, (side, side), mode="bicubic", antialias=True)


def _in_eight_bits(greys: Tensor) -> Tensor:
    return greys.round_().clamp_(0, 255)
