"""Muon for the convolutions, which learns in half of AdamW's steps here, and AdamW for the rest."""

import math
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from sold2_ros.lines.networks.compact import CompactNet

WEIGHT_DECAY = 0.02
ADAM_BETAS = (0.9, 0.99)

# Muon's constants are from Jordan et al. (2024), and its step size is from Liu et al. (2025).
MOMENTUM = 0.95
NEWTON_SCHULZ_STEPS = 5
NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.775, 2.0315)
ADAM_STEP_SIZE = 0.2  # The root mean square of AdamW's steps. With Muon's the same, they share a learning rate.


class Optimiser:
    def __init__(self, network: CompactNet) -> None:
        self._network = network
        filter_banks, other_parameters = [], []
        for parameter in network.parameters():
            if parameter.ndim == 4 and parameter is not network.head.weight:
                filter_banks.append(parameter)
            else:
                other_parameters.append(parameter)
        self._optimisers = [
            Muon(filter_banks),
            torch.optim.AdamW(other_parameters, betas=ADAM_BETAS, weight_decay=WEIGHT_DECAY, fused=True),
        ]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        for optimiser in self._optimisers:
            optimiser.param_groups[0]["lr"] = learning_rate
            optimiser.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [optimiser.state_dict() for optimiser in self._optimisers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for optimiser, state in zip(self._optimisers, states, strict=True):
            optimiser.load_state_dict(state)


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonal steps. torch's own works in bfloat16, which most CPUs emulate, slowly."""

    def __init__(self, filter_banks: Iterable[Tensor]) -> None:
        super().__init__(filter_banks, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for bank in group["params"]:
            gradient = bank.grad.flatten(1)  # A row for each filter.
            momentum = self.state[bank].setdefault("momentum", torch.zeros_like(gradient))
            momentum.lerp_(gradient, 1 - MOMENTUM)
            direction = _orthogonalised(gradient.lerp(momentum, MOMENTUM))
            step_size = group["lr"] * ADAM_STEP_SIZE * math.sqrt(max(direction.shape))
            bank.mul_(1 - group["lr"] * WEIGHT_DECAY)
            bank.sub_(direction.view(bank.shape), alpha=step_size)


def _orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values moved near 1, by the iteration X = aX + (bG + cG²)X with G = XXᵀ."""
    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix
