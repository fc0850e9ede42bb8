"""The descriptor network, and its weights file."""

import json
import os
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from sold2_ros.files import written_whole
from sold2_ros.lines.description.patches import PATCH_SIZE

DESCRIPTOR_SIZE = 64
FORMAT_VERSION = 1  # It also stands for the patches' layout and the layers' sizes.
BUNDLED = Path(__file__).with_name("descriptor.safetensors")
VERSION_KEY = "sold2_ros_descriptor_version"


class DescriptorNet(nn.Module):
    """A perceptron reads each sample's patch. A segment's descriptor comes from the mean over its samples.

    A part of a segment shares its samples with the whole, so their descriptors are alike.
    """

    def __init__(self) -> None:
        super().__init__()
        self.per_sample = nn.Sequential(
            nn.Linear(PATCH_SIZE, 256), nn.ReLU(inplace=True), nn.Linear(256, 160), nn.ReLU(inplace=True)
        )
        self.per_segment = nn.Linear(160, DESCRIPTOR_SIZE)

    def forward(self, patches: Tensor, counts: Tensor) -> Tensor:
        """From the (S, PATCH_SIZE) patches, of which each segment has its count, to (N, 64) unit vectors."""
        features = self.per_sample(patches)
        rows = torch.arange(len(features), device=features.device)
        means = functional.embedding_bag(rows, features, offsets=counts.cumsum(0) - counts, mode="mean")
        return functional.normalize(self.per_segment(means))


def load_descriptor(weights: str | os.PathLike[str] | None) -> DescriptorNet:
    """The network in a weights file, or the bundled one. It is on the CPU and ready for inference."""
    path = BUNDLED if weights is None else Path(weights).expanduser()
    tensors = _read(path)
    with torch.device("meta"):  # Real first weights would be drawn from the caller's random numbers.
        network = DescriptorNet()
    try:
        network.load_state_dict(tensors, assign=True)
    except RuntimeError as error:
        first_mismatch = str(error).splitlines()[1].strip()  # After torch's heading.
        raise ValueError(f"{path} does not fit the descriptor network: {first_mismatch}") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise ValueError(f"{path} holds weights that are NaN or infinite")
    return network.float().eval().requires_grad_(False)


def save_descriptor(network: DescriptorNet, path: Path, recipe: dict[str, Any]) -> None:
    tensors = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    metadata = {VERSION_KEY: str(FORMAT_VERSION), "recipe": json.dumps(recipe)}
    with written_whole(path) as partial:
        partial.write_bytes(safetensors.torch.save(tensors, metadata))


def _read(path: Path) -> dict[str, Tensor]:
    if not path.is_file():
        raise FileNotFoundError(f"descriptor must be a weights file, and there is no file {path}")
    try:
        with safetensors.safe_open(path, "pt") as file:
            version = (file.metadata() or {}).get(VERSION_KEY)
    except safetensors.SafetensorError as error:
        raise ValueError(f"{path} is not a safetensors file, or it is damaged") from error
    if version is None:
        raise ValueError(f"{path} does not hold a line descriptor: `sold2 train --descriptor` makes one")
    if version != str(FORMAT_VERSION):
        raise ValueError(f"{path} has format version {version}, and this sold2_ros reads only {FORMAT_VERSION}")
    # Copies, because the loaded tensors map the file, which training may replace.
    return {name: tensor.clone() for name, tensor in safetensors.torch.load_file(path).items()}
