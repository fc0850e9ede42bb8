"""The training loop: seeded, checkpointed, and resumed by running it again."""

import hashlib
import logging
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from sold2_ros.files import written_whole
from sold2_ros.lines.networks.compact import CompactNet
from sold2_ros.lines.networks.weights import load_network, save_compact, suited_settings
from sold2_ros.lines.settings import Settings
from sold2_ros.training.crops import Batch, Crops, Labelled
from sold2_ros.training.loss import map_loss
from sold2_ros.training.optimiser import Optimiser
from sold2_ros.training.recipe import Recipe
from sold2_ros.training.shapes import shapes_picture

CHECKPOINT_STEPS = 1000
HELD_OUT_EVERY = 20
HELD_OUT_BATCHES = 16
MAX_SHAPES = 1000
CONSISTENCY_RAMP = 600  # Steps. Two views agree most easily on nothing, so the labels go first.

log = logging.getLogger(__name__)


def first_model(recipe: Recipe) -> tuple[CompactNet, Settings]:
    torch.manual_seed(recipe.seed)
    network = load_network(recipe.init) if recipe.init else CompactNet()
    if not isinstance(network, CompactNet):
        raise ValueError(f"init must be a compact model. {recipe.init} can be the teacher instead")
    return network.train().requires_grad_(), suited_settings(recipe.init) if recipe.init else Settings()


def train(photos: Sequence[Labelled], run: Path, recipe: Recipe, device: torch.device) -> Path:
    """Train, keeping all state in the folder `run`. Returns the weights file."""
    network, settings = first_model(recipe)
    optimiser = Optimiser(network.to(device, memory_format=torch.channels_last))  # type: ignore[call-overload]
    identity = {**asdict(recipe), "photos": len(photos), "photos_digest": _digest(photos)}
    checkpoint, weights = run / "checkpoint.pt", run / "model.safetensors"
    done = _resume(checkpoint, identity, network, optimiser) if checkpoint.exists() else 0
    if weights.exists() and not done:
        raise FileExistsError(f"{weights} exists and has no checkpoint to resume from: choose another output folder")

    trained_on = [each for number, each in enumerate(photos, 1) if number % HELD_OUT_EVERY]
    crops = Crops(trained_on, min(MAX_SHAPES, recipe.steps), recipe.seed, device)
    held_out = _held_out_batches(photos[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY], device)
    progress = tqdm(
        range(done + 1, recipe.steps + 1), "Training", recipe.steps, initial=done, unit="step", mininterval=1
    )
    for step in progress:
        consistency = recipe.consistency * (1 if recipe.init else min(step / CONSISTENCY_RAMP, 1))
        loss = _loss(network, crops.batch(step, recipe.batch_size), consistency)
        optimiser.step(loss, recipe.learning_rate * _schedule(step, recipe.steps))
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            if not loss.isfinite():
                raise ValueError(f"the loss is {loss.item()} at step {step}: start again with a lower learning rate")
            state = {"network": network.state_dict(), "optimiser": optimiser.state_dict()}
            with written_whole(checkpoint) as partial:
                torch.save({"identity": identity, "step": step, **state}, partial)
            save_compact(network, settings, weights, {**identity, "step": step})
            if held_out:
                progress.set_postfix(held_out_loss=f"{_held_out_loss(network, held_out):.4f}")
    if done == recipe.steps:  # The last run may have stopped between its checkpoint and its weights.
        save_compact(network, settings, weights, {**identity, "step": done})
    return weights


def trial_step(device: torch.device) -> None:
    """Raise unless `device` cuts the CPU's crops and can take a step."""
    photo = [shapes_picture(np.random.default_rng(0))]
    expected, batch = (Crops(photo, 0, 0, each).batch(0, 2) for each in (torch.device("cpu"), device))
    if not torch.allclose(batch.targets.cpu(), expected.targets, atol=0.01):
        raise RuntimeError("its crops differ from the CPU's")
    network = CompactNet().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    Optimiser(network).step(_loss(network, batch, 0.5), 0.001)


def _digest(photos: Sequence[Labelled]) -> str:
    digest = hashlib.sha256()
    for photo, _ in photos:
        digest.update(photo.tobytes())
    return digest.hexdigest()[:16]


def _resume(checkpoint: Path, identity: dict[str, Any], network: CompactNet, optimiser: Optimiser) -> int:
    state = torch.load(checkpoint, map_location="cpu", weights_only=True)
    changed = [f"{name} was {old}" for name, old in state["identity"].items() if identity[name] != old]
    if changed:
        raise ValueError(f"{checkpoint} is from another run ({', '.join(changed)}): choose another output folder")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming after step %d", state["step"])
    return int(state["step"])


def _schedule(step: int, steps: int) -> float:
    """A short warm-up, then half a cosine."""
    return min(step / min(300, steps / 10), 1) * (1 + math.cos(math.pi * (step - 1) / steps)) / 2


def _loss(network: CompactNet, batch: Batch, consistency: float) -> Tensor:
    device = batch.images.device
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        logits = torch.stack(network.logits(batch.images), dim=1)
    return map_loss(logits.float(), batch, consistency)


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu._is_avx512_bf16_supported())


def _held_out_batches(photos: Sequence[Labelled], device: torch.device) -> list[Batch]:
    crops = Crops(photos, 0, 0, device) if photos else None
    return [crops.batch(step, 8) for step in range(HELD_OUT_BATCHES)] if crops else []


@torch.no_grad()
def _held_out_loss(network: CompactNet, batches: list[Batch]) -> float:
    network.eval()
    loss = sum(float(_loss(network, batch, 0.0)) for batch in batches) / len(batches)
    network.train()
    return loss
