"""Random choices, one for each crop of a batch."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor


class Draws:
    """The host makes the choices, and the device only the noise of single pixels."""

    def __init__(self, rng: np.random.Generator, count: int, device: torch.device) -> None:
        self.rng = rng
        self.count = count
        self._device = device
        self._generator = torch.Generator(device).manual_seed(int(rng.integers(2**62)))

    def chance(self, probability: ArrayLike) -> NDArray[np.bool_]:
        return self.rng.random(self.count) < np.asarray(probability)

    def uniform(self, limits: tuple[float, float]) -> NDArray[np.float64]:
        return self.rng.uniform(*limits, self.count)

    def log_uniform(self, limits: tuple[float, float]) -> NDArray[np.float64]:
        low, high = np.log(limits)
        return np.exp(self.uniform((low, high)))

    def sometimes(self, probability: ArrayLike, limits: tuple[float, float]) -> NDArray[np.float64]:
        """A strength within the limits for some crops, and 0 for the others."""
        return self.chance(probability) * self.uniform(limits)

    def normal(self, height: int, width: int) -> Tensor:
        """(B, 1, height, width) white noise."""
        return torch.randn(self.count, 1, height, width, generator=self._generator, device=self._device)

    def per_crop(self, values: NDArray[Any]) -> Tensor:
        """(B,) values on the device, in a shape that scales (B, 1, H, W) crops."""
        return torch.as_tensor(values, dtype=torch.float32, device=self._device).view(-1, 1, 1, 1)
