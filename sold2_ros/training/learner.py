"""One step of learning: the loss of a batch, its gradients, and the optimiser's update."""

from collections.abc import Callable

import torch
from torch import Tensor

from sold2_ros.kernels.capture import ReplayedStep
from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.training.crops import Batch
from sold2_ros.training.loss import map_loss
from sold2_ros.training.optimiser import Optimiser


class Learner:
    """A network and its optimiser, on a device.

    A step has hundreds of small launches, so a GPU replays it as a CUDA graph instead of waiting for Python.
    """

    def __init__(self, network: CompactNet, device: torch.device) -> None:
        self.network = network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.optimiser = Optimiser(network)
        # A graph would hold a plain number fixed.
        self._consistency = torch.zeros((), device=device)
        self._learning_rate = torch.zeros((), device=device)
        self._learn: Callable[..., None] = self._learn_from
        if device.type == "cuda":
            self._learn = ReplayedStep(self._learn_from, device)

    def step(self, batch: Batch, consistency: float, learning_rate: float) -> None:
        self._consistency.fill_(consistency)
        self._learning_rate.fill_(learning_rate)
        self._learn(*batch)

    def has_diverged(self) -> bool:
        return not all(parameter.isfinite().all() for parameter in self.network.parameters())

    @torch.no_grad()
    def label_loss(self, batches: list[Batch]) -> float:
        """The mean loss against the labels alone. The network learns nothing from these batches."""
        was_training = self.network.training
        self.network.eval()
        losses = [float(self._loss(batch, consistency=0.0)) for batch in batches]
        self.network.train(was_training)
        return sum(losses) / len(losses)

    def _learn_from(self, *fields: Tensor) -> None:
        loss = self._loss(Batch(*fields), self._consistency)
        self.optimiser.step(loss, self._learning_rate)

    def _loss(self, batch: Batch, consistency: Tensor | float) -> Tensor:
        device = batch.images.device
        with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
            logits = torch.stack(self.network.logits(batch.images), dim=1)
        return map_loss(logits.float(), batch, consistency)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())
