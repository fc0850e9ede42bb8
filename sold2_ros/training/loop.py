"""The training loop: seeded, checkpointed, and resumed by running it again."""

import hashlib
import logging
import math
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader
from tqdm import tqdm

from sold2_ros.files import written_whole
from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.lines.networks.weights import save_compact
from sold2_ros.training.crops import Batches, Labelled
from sold2_ros.training.library import labelled_photos
from sold2_ros.training.recipe import Recipe

CHECKPOINT_STEPS = 1000
HELD_OUT_EVERY = 20
HELD_OUT_BATCHES = 16
WEIGHT_DECAY = 0.02

log = logging.getLogger(__name__)


def train(folder: Path, run: Path, recipe: Recipe, device: torch.device) -> Path:
    """Train on the photos below `folder`, keeping all state in the folder `run`. Returns the weights file."""
    photos = labelled_photos(folder, run / "labels", recipe)
    held_out = photos[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    trained_on = [each for number, each in enumerate(photos, 1) if number % HELD_OUT_EVERY]
    identity = {**asdict(recipe), "photos": len(photos), "photos_digest": _digest(photos)}

    torch.manual_seed(recipe.seed)
    network = CompactNet().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True)
    checkpoint, weights = run / "checkpoint.pt", run / "model.safetensors"
    done = _resume(checkpoint, identity, network, optimiser) if checkpoint.exists() else 0
    if weights.exists() and not done:
        raise FileExistsError(f"{weights} exists and has no checkpoint to resume from: choose another output folder")

    batches = _loader(Batches(trained_on, recipe.batch_size, recipe.seed), range(done, recipe.steps), device)
    progress = tqdm(batches, "Training", recipe.steps, initial=done, unit="step", mininterval=1)
    for step, (images, targets) in enumerate(progress, done + 1):
        optimiser.param_groups[0]["lr"] = recipe.learning_rate * _schedule(step, recipe.steps)
        optimiser.zero_grad()
        _loss(network, images, targets, device).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0, error_if_nonfinite=True)
        optimiser.step()
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with written_whole(checkpoint) as partial:
                torch.save({"identity": identity, "step": step, **state}, partial)
            save_compact(network, weights, {**identity, "step": step})
            if held_out:
                progress.set_postfix(held_out_loss=f"{_held_out_loss(network, held_out, device):.4f}")
    if done == recipe.steps:  # The last run may have stopped between its checkpoint and its weights.
        save_compact(network, weights, {**identity, "step": done})
    return weights


def _digest(photos: Sequence[Labelled]) -> str:
    digest = hashlib.sha256()
    for photo, _ in photos:
        digest.update(photo.tobytes())
    return digest.hexdigest()[:16]


def _resume(checkpoint: Path, identity: dict[str, Any], network: CompactNet, optimiser: torch.optim.Optimizer) -> int:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    changed = [f"{name} was {old}" for name, old in state["identity"].items() if identity[name] != old]
    if changed:
        raise ValueError(f"{checkpoint} is from another run ({', '.join(changed)}): choose another output folder")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming after step %d", state["step"])
    return int(state["step"])


def _loader(batches: Batches, steps: range, device: torch.device) -> DataLoader[Any]:
    if device.type == "cpu":  # The network needs every core.
        return DataLoader(batches, batch_size=None, sampler=steps)
    workers = min(len(os.sched_getaffinity(0)), 16)
    return DataLoader(batches, batch_size=None, sampler=steps, num_workers=workers, pin_memory=True)


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then half a cosine."""
    return min(step / min(300, steps / 10), 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _loss(network: CompactNet, images: Tensor, targets: Tensor, device: torch.device) -> Tensor:
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        logits = network.logits(images.to(device, non_blocking=True))
    return functional.binary_cross_entropy_with_logits(logits.float(), targets.to(device, non_blocking=True))


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


@torch.no_grad()
def _held_out_loss(network: CompactNet, photos: Sequence[Labelled], device: torch.device) -> float:
    network.eval()
    batches = _loader(Batches(photos, batch_size=16, seed=0), range(HELD_OUT_BATCHES), torch.device("cpu"))
    loss = sum(float(_loss(network, images, targets, device)) for images, targets in batches) / HELD_OUT_BATCHES
    network.train()
    return loss
