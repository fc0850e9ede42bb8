"""The training loop: seeded, checkpointed, and resumed by running it again."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from sold2_ros.lines.networks.compact import Architecture, CompactNet
from sold2_ros.lines.networks.weights import load_network, save_compact, suited_settings
from sold2_ros.lines.settings import Settings
from sold2_ros.training.checkpoint import resume, run_identity, save_checkpoint
from sold2_ros.training.crops import Batch, Crops, Labelled
from sold2_ros.training.learner import Learner
from sold2_ros.training.recipe import Recipe
from sold2_ros.training.shapes import shapes_picture

CHECKPOINT_STEPS = 1000
WARM_UP_STEPS = 300
CONSISTENCY_RAMP_STEPS = 600
MAX_SHAPES = 1000
HELD_OUT_EVERY = 20  # Photos.
HELD_OUT_BATCHES = 16
HELD_OUT_PAIRS = 8  # In each batch.
TRIAL_TOLERANCE = 0.01
TRIAL_LEARNING_RATE = 0.02  # Large enough that bfloat16 does not round the step away.


def first_model(recipe: Recipe) -> tuple[CompactNet, Settings]:
    """The network before its first step, and the settings to save with it."""
    torch.manual_seed(recipe.seed)
    if not recipe.init:
        return CompactNet(Architecture()), Settings()
    network = load_network(recipe.init)
    if not isinstance(network, CompactNet):
        raise ValueError(f"init must be a compact model. {recipe.init} can be the teacher instead")
    # It stays in evaluation mode, because one camera's frames would skew the batch norms' statistics.
    return network.requires_grad_(), suited_settings(recipe.init)


def train(photos: Sequence[Labelled], folder: Path, recipe: Recipe, device: torch.device) -> Path:
    """Train, keeping all state in `folder`. Returns the weights file."""
    checkpoint = folder / "checkpoint.pt"
    weights = folder / "model.safetensors"
    identity = run_identity(recipe, photos)
    network, settings = first_model(recipe)
    learner = Learner(network, device)

    steps_done = 0
    if checkpoint.exists():
        steps_done = resume(checkpoint, identity, network, learner.optimiser)
    elif weights.exists():
        raise FileExistsError(f"{weights} exists and has no checkpoint to resume from: choose another output folder")

    training_photos, held_out_photos = _split(photos)
    crops = Crops(training_photos, min(MAX_SHAPES, recipe.steps), recipe.seed, device)
    held_out = _held_out_batches(held_out_photos, device)
    steps = range(steps_done + 1, recipe.steps + 1)
    progress = tqdm(steps, desc="Training", total=recipe.steps, initial=steps_done, unit="step", mininterval=1)
    for step, batch in zip(progress, crops.batches(steps.start, recipe.batch_size), strict=False):
        learner.step(batch, _consistency(step, recipe), _learning_rate(step, recipe))
        if step % CHECKPOINT_STEPS == 0 or step == recipe.steps:
            if learner.has_diverged():
                raise ValueError(f"the weights are not finite at step {step}: start again with a lower learning rate")
            save_checkpoint(checkpoint, identity, step, network, learner.optimiser)
            save_compact(network, settings, weights, {**identity, "step": step})
            if held_out:
                progress.set_postfix(held_out_loss=f"{learner.label_loss(held_out):.4f}")
    if steps_done == recipe.steps:  # The last run may have stopped between its checkpoint and its weights.
        save_compact(network, settings, weights, {**identity, "step": steps_done})
    return weights


def trial_step(device: torch.device) -> None:
    """Raise unless `device` draws the CPU's targets and learns from them."""
    expected = _trial_batch(torch.device("cpu"))
    batch = _trial_batch(device)
    # The images cannot be compared: each device draws its own noise.
    if not torch.allclose(batch.targets.cpu(), expected.targets, atol=TRIAL_TOLERANCE):
        raise RuntimeError("its crops differ from the CPU's")
    network = CompactNet(Architecture()).eval()  # With fixed batch norms, only learning changes the loss.
    learner = Learner(network, device)
    learner.step(batch, consistency=0, learning_rate=0)  # A GPU captures this step, and replays it for the next.
    loss_before = learner.label_loss([batch])
    learner.step(batch, consistency=0, learning_rate=TRIAL_LEARNING_RATE)
    if not learner.label_loss([batch]) < loss_before:
        raise RuntimeError("a step on it did not lower the loss")


def _trial_batch(device: torch.device) -> Batch:
    photos = [shapes_picture(np.random.default_rng(0))]
    return Crops(photos, shapes=0, seed=0, device=device).batch(step=0, pairs=2)


def _split(photos: Sequence[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """The photos to train on, and those held out."""
    training, held_out = [], []
    for number, photo in enumerate(photos, 1):
        if number % HELD_OUT_EVERY == 0:
            held_out.append(photo)
        else:
            training.append(photo)
    return training, held_out


def _consistency(step: int, recipe: Recipe) -> float:
    """Two views agree most easily on nothing, so a new network learns from the labels first."""
    if recipe.init:
        return recipe.consistency
    return recipe.consistency * min(step / CONSISTENCY_RAMP_STEPS, 1)


def _learning_rate(step: int, recipe: Recipe) -> float:
    """A short warm-up, then half a cosine."""
    warm_up_steps = min(WARM_UP_STEPS, recipe.steps / 10)
    warm_up = min(step / warm_up_steps, 1)
    decay = (1 + math.cos(math.pi * (step - 1) / recipe.steps)) / 2
    return recipe.learning_rate * (warm_up * decay)


def _held_out_batches(photos: Sequence[Labelled], device: torch.device) -> list[Batch]:
    if not photos:
        return []
    crops = Crops(photos, shapes=0, seed=0, device=device)
    return [crops.batch(step, HELD_OUT_PAIRS) for step in range(HELD_OUT_BATCHES)]
