"""Puts crops through a camera's stages, in their order and each at a random strength."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.camera.compression import compressed
from sold2_ros.training.camera.draws import Draws
from sold2_ros.training.camera.optics import blurred
from sold2_ros.training.camera.sensor import Noise, sensed
from sold2_ros.training.twin_views import rotation_matrix

DIM_CHANCE = 0.44
ENLARGED_ONE_IN = 6
SMALL_SIDES = (80, 88, 96, 112)  # Whole numbers of compression blocks.
UNDISTORTED_CHANCE = 0.3  # For a blank crop.
UNDISTORTED_ZOOMS = (1, 3.5)  # Along each of two axes, as in the corners of a wide lens's view.


def degraded(images: Tensor, is_blank: NDArray[np.bool_], rng: np.random.Generator) -> tuple[Tensor, Noise]:
    """(B, 1, H, W) square crops in [0, 1]. `is_blank` marks those with no line, which get the worst faults."""
    crop_side = images.shape[-1]
    order = rng.permutation(len(images))
    enlarged, full_size = np.split(order, [len(images) // ENLARGED_ONE_IN])
    seen = images.clone()
    noise = np.empty(len(images))
    seen[full_size], noise[full_size] = _photographed(images[full_size], is_blank[full_size], rng)
    if len(enlarged) > 0:
        # A smaller camera takes these, so enlarging them enlarges its noise and its blocks too.
        small = _resized(images[enlarged], int(rng.choice(SMALL_SIDES)))
        small, noise[enlarged] = _photographed(small, is_blank[enlarged], rng)
        seen[enlarged] = _resized(small, crop_side)
    undistorted = np.flatnonzero(is_blank & (rng.random(len(images)) < UNDISTORTED_CHANCE))
    if len(undistorted) > 0:
        seen[undistorted] = _stretched(seen[undistorted], rng)
    return _in_eight_bits(seen).div_(255), noise


def _photographed(images: Tensor, is_blank: NDArray[np.bool_], rng: np.random.Generator) -> tuple[Tensor, Noise]:
    """In grey levels."""
    draws = Draws(rng, len(images), images.device)
    is_dim = draws.chance(DIM_CHANCE)
    on_sensor = blurred(images, is_dim, draws)
    frames, noise = sensed(on_sensor, is_dim, is_blank, draws)
    return _in_eight_bits(compressed(_in_eight_bits(frames), is_blank, draws)), noise


def _stretched(images: Tensor, rng: np.random.Generator) -> Tensor:
    """The middle of each crop, its noise stretched as by undistorting. Only for blank crops: it would move lines."""
    count = len(images)
    turns = rotation_matrix(rng.uniform(0, 180, count))
    zooms = rng.uniform(*UNDISTORTED_ZOOMS, (count, 2, 1))
    to_source = np.concatenate([turns / zooms, np.zeros((count, 2, 1))], axis=2)
    grid = functional.affine_grid(torch.from_numpy(to_source).to(images), list(images.shape), align_corners=False)
    return functional.grid_sample(images, grid, padding_mode="reflection", align_corners=False)


def _resized(images: Tensor, side: int) -> Tensor:
    return functional.interpolate(images, (side, side), mode="bicubic", antialias=True)


def _in_eight_bits(greys: Tensor) -> Tensor:
    return greys.round_().clamp_(0, 255)
