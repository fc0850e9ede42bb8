"""How alike descriptors are: their dot product."""

import numpy as np
import torch
from numpy.typing import NDArray

from sold2_ros.kernels import Array, Float2d, cpu_kernel, f32, summing, unsigned
from sold2_ros.lines.description.network import DESCRIPTOR_SIZE


def all_similarities(first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
    """The matrix product `first @ second.T`. NumPy's or torch's would wake threads that then spin."""
    similarities = np.empty((len(first), len(second)), np.float32)
    _compare[len(first)](*map(torch.from_numpy, (similarities, first, second)))
    return similarities


@summing
def similarity_of(first: Array, row: int, second: Array, other_row: int) -> float:
    total = f32(0)
    for axis in range(DESCRIPTOR_SIZE):
        total += first[unsigned(row), unsigned(axis)] * second[unsigned(other_row), unsigned(axis)]
    return total


@cpu_kernel
def _compare(row: int, similarities: Float2d, first: Float2d, second: Float2d) -> None:
    for column in range(len(second)):
        similarities[unsigned(row), column] = similarity_of(first, row, second, column)
