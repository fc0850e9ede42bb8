"""What the sensor and its image processor do. Images go in from 0 to 1, and come out in grey levels."""

import numpy as np
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from sold2_ros.training.camera.draws import Draws

Noise = NDArray[np.float64]  # For each crop, in the grey levels that it would have at full brightness.

# A pair is a range to draw from.
DIM_GAINS = (0.15, 0.6)
USUAL_GAINS = (0.6, 1.1)
INVERTED_CHANCE = 0.2
TONE_CURVES = (0.75, 1.35)
GAMMAS = (1, 2.2)
LINEAR_CHANCE = 0.5  # Machine-vision and thermal cameras apply no gamma.
DARKEST = 1e-4  # Interpolation and noise can undershoot 0, where a power is undefined.

# Standard deviations, in grey levels at half of the crop's white.
DIM_NOISE = (1, 5)
MEAN_USUAL_NOISE = 1.5
HEAVY_NOISE = (5, 25)
HEAVY_NOISE_CHANCE = 0.03
BLANK_NOISE = (4.5, 100)  # Where there is nothing to find, no strength of noise may be taken for lines.
BLANK_NOISE_CHANCE = 0.25
STRIPE_NOISE = (0.2, 2)
STRIPE_CHANCE = 0.04  # For rows, and again for columns.
BLANK_STRIPE_CHANCE = 0.3

MOSAIC_CHANCE = 0.2
COLOUR_CAST = 0.15  # How far the four filters' responses differ.
DEMOSAICED_NOISE_GAIN = 2  # Makes up for most of the noise that interpolation averages away.
DENOISING_CHANCE = 0.15
DENOISING_LIMITS = (1, 3)  # In deviations of the noise.
SHARPENING_CHANCE = 0.15
SHARPENING_AMOUNTS = (0.3, 1.5)


def sensed(
    images: Tensor, is_dim: NDArray[np.bool_], is_blank: NDArray[np.bool_], draws: Draws
) -> tuple[Tensor, Noise]:
    white = np.where(is_dim, draws.uniform(DIM_GAINS), draws.uniform(USUAL_GAINS))
    gamma = np.where(draws.chance(LINEAR_CHANCE), 1, draws.uniform(GAMMAS))
    has_mosaic = draws.chance(MOSAIC_CHANCE)
    noise = _noise_levels(is_dim, is_blank, draws)
    raw_noise = np.where(has_mosaic, DEMOSAICED_NOISE_GAIN * noise, noise)

    light = _power(_exposed(images, white, draws), gamma, draws)
    raw = _behind_colour_filters(light, has_mosaic, draws)
    raw = _with_shot_and_read_noise(raw, raw_noise, white, gamma, draws)
    demosaiced = raw.lerp(_smoothed(raw), draws.per_crop(has_mosaic))
    greys = 255 * _power(demosaiced, 1 / gamma, draws)
    greys = _with_stripes(greys, is_blank, draws)
    return _sharpened(_denoised(greys, noise, draws), draws), noise / white


def _noise_levels(is_dim: NDArray[np.bool_], is_blank: NDArray[np.bool_], draws: Draws) -> NDArray[np.float64]:
    noise = np.where(is_dim, draws.uniform(DIM_NOISE), draws.rng.exponential(MEAN_USUAL_NOISE, draws.count))
    noise = np.where(draws.chance(HEAVY_NOISE_CHANCE), draws.uniform(HEAVY_NOISE), noise)
    return np.where(is_blank & draws.chance(BLANK_NOISE_CHANCE), draws.log_uniform(BLANK_NOISE), noise)


def _exposed(images: Tensor, white: NDArray[np.float64], draws: Draws) -> Tensor:
    toned = _power(images, draws.log_uniform(TONE_CURVES), draws)
    is_inverted = draws.chance(INVERTED_CHANCE)
    offset = np.where(is_inverted, white, 0)
    slope = np.where(is_inverted, -white, white)
    return draws.per_crop(offset) + draws.per_crop(slope) * toned


def _behind_colour_filters(light: Tensor, has_mosaic: NDArray[np.bool_], draws: Draws) -> Tensor:
    """Each pixel of a 2x2 block sees another colour, and so another share of the light."""
    height, width = light.shape[2:]
    responses = 1 + COLOUR_CAST * draws.per_crop(has_mosaic) * draws.normal(2, 2)
    return light * responses.tile(height // 2, width // 2)


def _with_shot_and_read_noise(
    light: Tensor, noise: NDArray[np.float64], white: NDArray[np.float64], gamma: NDArray[np.float64], draws: Draws
) -> Tensor:
    """Read noise has one variance everywhere, and shot noise has a variance in proportion to the light."""
    middle = white / 2
    variance_at_middle = (noise / 255 * gamma * middle ** (gamma - 1)) ** 2  # By the slope of the gamma curve.
    read_share = draws.uniform((0.3, 1)) / gamma**4  # Gamma amplifies read noise in the shadows.
    read_variance = draws.per_crop(variance_at_middle * read_share)
    shot_variance = draws.per_crop(variance_at_middle * (1 - read_share) / middle**gamma) * light
    return light + (read_variance + shot_variance).sqrt_() * draws.normal(*light.shape[2:])


def _with_stripes(greys: Tensor, is_blank: NDArray[np.bool_], draws: Draws) -> Tensor:
    """Each row and each column has its own amplifier, with its own offset."""
    height, width = greys.shape[2:]
    chance = np.where(is_blank, BLANK_STRIPE_CHANCE, STRIPE_CHANCE)
    rows = draws.per_crop(draws.sometimes(chance, STRIPE_NOISE)) * draws.normal(height, 1)
    columns = draws.per_crop(draws.sometimes(chance, STRIPE_NOISE)) * draws.normal(1, width)
    return greys + rows + columns


def _denoised(greys: Tensor, noise: NDArray[np.float64], draws: Draws) -> Tensor:
    """Removes the detail that is as weak as noise, and keeps the edges."""
    limit = draws.per_crop(noise * draws.sometimes(DENOISING_CHANCE, DENOISING_LIMITS))
    detail = greys - _smoothed(greys)
    return greys - detail.clamp(-limit, limit)


def _sharpened(greys: Tensor, draws: Draws) -> Tensor:
    amount = draws.per_crop(draws.sometimes(SHARPENING_CHANCE, SHARPENING_AMOUNTS))
    return greys + amount * (greys - _smoothed(greys))


def _smoothed(images: Tensor) -> Tensor:
    """The 3x3 binomial filter, which is also the brightness that bilinear demosaicing gives."""
    padded = functional.pad(images, (1,) * 4, mode="reflect")
    down = padded[..., :-2, :] + 2 * padded[..., 1:-1, :] + padded[..., 2:, :]
    return (down[..., :-2] + 2 * down[..., 1:-1] + down[..., 2:]) / 16


def _power(images: Tensor, exponents: NDArray[np.float64], draws: Draws) -> Tensor:
    """Through the logarithm, which takes a third of the time of `**` on a CPU."""
    return images.clamp(min=DARKEST).log_().mul_(draws.per_crop(exponents)).exp_()
