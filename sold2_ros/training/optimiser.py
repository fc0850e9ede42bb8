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

    def step(self, loss: Tensor, learning_rate: Tensor) -> None:
        self._network.zero_grad()
        loss.backward()
        for optimiser in self._optimisers:
            # A checkpoint brings its own options, which may be another device's.
            optimiser.param_groups[0].update(lr=learning_rate, capturable=learning_rate.is_cuda)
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
        banks = group["params"]
        directions = _orthogonalised([self._with_momentum(bank) for bank in banks])
        decay = 1 - group["lr"] * WEIGHT_DECAY
        for bank, direction in zip(banks, directions, strict=True):
            step_size = ADAM_STEP_SIZE * math.sqrt(max(direction.shape))
            bank.mul_(decay)
            bank.addcmul_(direction.view(bank.shape), group["lr"], value=-step_size)

    def _with_momentum(self, bank: Any) -> Tensor:
        gradient = bank.grad.flatten(1)  # A row for each filter.
        state = self.state[bank]
        if "momentum" not in state:
            state["momentum"] = torch.zeros_like(gradient)
        state["momentum"].lerp_(gradient, 1 - MOMENTUM)
        return gradient.lerp(state["momentum"], MOMENTUM)


def _orthogonalised(matrices: list[Tensor]) -> list[Tensor]:
    """Each matrix with all its singular values moved near 1, by the iteration X = aX + (bG + cG²)X with G = XXᵀ.

    Rows and columns of zeros change nothing, so the matrices are padded to one size and share their launches.
    """
    shapes = [matrix.shape for matrix in matrices]
    most_rows = max(rows for rows, _ in shapes)
    most_columns = max(columns for _, columns in shapes)
    stack = matrices[0].new_zeros(len(matrices), most_rows, most_columns)
    for index, (rows, columns) in enumerate(shapes):
        stack[index, :rows, :columns] = matrices[index]

    a, b, c = NEWTON_SCHULZ_COEFFICIENTS
    stack = stack / stack.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = stack @ stack.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=b, alpha=c)
        stack = torch.baddbmm(stack, polynomial, stack, beta=a)
    return [stack[index, :rows, :columns] for index, (rows, columns) in enumerate(shapes)]
