"""The descriptor's training loop: seeded, checkpointed, and resumed by running it again."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from sold2_ros.evaluation.lsd import lsd_segments
from sold2_ros.lines.description.network import DescriptorNet, save_descriptor
from sold2_ros.lines.detection.trial import trial_picture
from sold2_ros.training.checkpoint import resume, run_identity, save_checkpoint
from sold2_ros.training.descriptor.pairs import Pairs, Photo
from sold2_ros.training.descriptor.recipe import DescriptorRecipe

CHECKPOINT_STEPS = 1000
WARM_UP_SHARE = 0.02
TEMPERATURE = 0.07
WEIGHT_DECAY = 0.05


def train_descriptor(photos: Sequence[Photo], folder: Path, recipe: DescriptorRecipe, device: torch.device) -> Path:
    """Train, keeping all state in `folder`. Returns the weights file."""
    checkpoint = folder / "descriptor_checkpoint.pt"
    weights = folder / "descriptor.safetensors"
    identity = run_identity(recipe, photos)
    torch.manual_seed(recipe.seed)
    network = DescriptorNet().to(device)
    optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.99), weight_decay=WEIGHT_DECAY, fused=True)

    steps_done = 0
    if checkpoint.exists():
        steps_done = resume(checkpoint, identity, network, optimiser)
    elif weights.exists():
        raise FileExistsError(f"{weights} exists and has no checkpoint to resume from: choose another output folder")

    pairs = Pairs(photos, recipe.seed, device)
    steps = range(steps_done + 1, recipe.steps + 1)
    progress = tqdm(steps, desc="Training", total=recipe.steps, initial=steps_done, unit="step", mininterval=1)
    losses = []
    for step in progress:
        loss = info_nce(*network(*pairs.batch(step)).chunk(2))
        optimiser.zero_grad()
        loss.backward()
        optimiser.param_groups[0]["lr"] = _learning_rate(step, recipe)
        optimiser.step()
        losses.append(loss.detach())
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            if not loss.isfinite():
                raise ValueError(f"the loss is {loss.item()} at step {step}: start again with a lower learning rate")
            save_checkpoint(checkpoint, identity, step, network, optimiser)
            progress.set_postfix(loss=f"{torch.stack(losses).mean():.3f}")
            losses.clear()
    save_descriptor(network, weights, identity)
    return weights


def info_nce(first: Tensor, second: Tensor) -> Tensor:
    """How badly each descriptor picks out the one in the same row of the other view, both ways."""
    logits = first @ second.T / TEMPERATURE
    partners = torch.arange(len(logits), device=logits.device)
    return (functional.cross_entropy(logits, partners) + functional.cross_entropy(logits.T, partners)) / 2


def _learning_rate(step: int, recipe: DescriptorRecipe) -> float:
    """A short warm-up, then a straight fall to 0."""
    warm_up = step / (WARM_UP_SHARE * recipe.steps)
    decay = 1 - (step - 1) / recipe.steps
    return recipe.learning_rate * min(warm_up, decay)


def trial_step(device: torch.device) -> None:
    """Raise unless `device` can cut patches and take a step."""
    picture = trial_picture()
    batch = Pairs([Photo(picture, lsd_segments(picture))], seed=0, device=device).batch(step=0)
    descriptors = DescriptorNet().to(device)(*batch)
    info_nce(*descriptors.chunk(2)).backward()
