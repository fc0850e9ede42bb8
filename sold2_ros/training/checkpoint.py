"""Saves a run's state, and resumes only the same run from it."""

import hashlib
import io
import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch
from torch import nn

from sold2_ros.files import written_whole
from sold2_ros.lines.networks.weights import FORMAT_VERSION
from sold2_ros.training.crops import Labelled
from sold2_ros.training.descriptor.recipe import DescriptorRecipe
from sold2_ros.training.optimiser import Optimiser
from sold2_ros.training.recipe import Recipe

Identity = dict[str, Any]
AnyOptimiser = Optimiser | torch.optim.Optimizer
log = logging.getLogger(__name__)


def run_identity(recipe: Recipe | DescriptorRecipe, photos: Sequence[Labelled]) -> Identity:
    """What tells one run from another."""
    digest = hashlib.sha256()
    for photo, _ in photos:
        digest.update(photo.tobytes())
    return {**asdict(recipe), "format": FORMAT_VERSION, "photos": len(photos), "photos_digest": digest.hexdigest()[:16]}


def save_checkpoint(path: Path, identity: Identity, step: int, network: nn.Module, optimiser: AnyOptimiser) -> None:
    state = {"identity": identity, "step": step, "network": network.state_dict(), "optimiser": optimiser.state_dict()}
    content = io.BytesIO()  # Writing a file itself, torch turns a full disk into a RuntimeError that hides the cause.
    torch.save(state, content)
    with written_whole(path) as partial_file:
        partial_file.write_bytes(content.getvalue())


def resume(path: Path, identity: Identity, network: nn.Module, optimiser: AnyOptimiser) -> int:
    """Loads the checkpoint into `network` and `optimiser`, and returns the number of steps done."""
    state = torch.load(path, map_location="cpu", weights_only=True)
    earlier = state["identity"]
    changed = [f"{name} was {earlier.get(name)}" for name, value in identity.items() if earlier.get(name) != value]
    if changed:
        raise ValueError(f"{path} is from another run ({', '.join(changed)}): choose another output folder")
    network.load_state_dict(state["network"])
    optimiser.load_state_dict(state["optimiser"])
    log.info("Resuming after step %d", state["step"])
    return int(state["step"])
