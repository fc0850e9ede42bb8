"""Muon for the convolutions, which learns in half of AdamW's steps here, and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor

from sold2_ros.lines.networks.compact import CompactNet

WEIGHT_DECAY = 0.02


class Optimiser:
    """The network must be channels-last, so that each filter bank is a matrix without a copy."""

    def __init__(self, network: CompactNet) -> None:
        if not hasattr(torch.optim, "Muon"):
            raise OSError(f"training needs torch 2.9 or later, not {torch.__version__}")
        self._network = network
        self._filters = [each for each in network.parameters() if each.ndim == 4 and each is not network.head.weight]
        self._matrices = [_matrix(each.data) for each in self._filters]
        rest = [each for each in network.parameters() if each.ndim < 4 or each is network.head.weight]
        self._parts = [
            torch.optim.Muon(self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True),
        ]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self._network.zero_grad()
        loss.backward()
        for matrix, filters in zip(self._matrices, self._filters, strict=True):
            assert filters.grad is not None
            matrix.grad = _matrix(filters.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _matrix(filters: Tensor) -> Tensor:
    return filters.permute(0, 2, 3, 1).view(len(filters), -1)
