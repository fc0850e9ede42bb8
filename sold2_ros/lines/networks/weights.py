"""Finds, reads and writes the networks' weights. A network is returned only with every weight filled from the file."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.torch
import torch
from torch import Tensor

from sold2_ros.files import written_whole
from sold2_ros.lines.networks.checkpoints import read_checkpoint
from sold2_ros.lines.networks.compact import Architecture, CompactNet
from sold2_ros.lines.networks.hourglass import HourglassNet
from sold2_ros.lines.settings import Settings
from sold2_ros.setting import specs

Network = CompactNet | HourglassNet
Model = str | os.PathLike[str]
FORMAT_VERSION = 3
OLDEST_FORMAT_VERSION = 2
TUNED_SETTINGS = ("seed_threshold", "ridge_threshold", "anchor_radius", "max_gain", "line_threshold", "inlier_ratio")
BUNDLED = Path(__file__).with_name("compact.safetensors")
WIREFRAME_REPO = "kornia/sold2"
WIREFRAME_FILE = "sold2_wireframe.safetensors"
WIREFRAME_REVISION = "e405765e9c81c8c4c57bd2978cc65aaa290b65ff"
METADATA_KEY = "sold2_ros"
HEADER_START = 8  # A safetensors file begins with its JSON header's length, in this many bytes.

# Patterns in the authors' and kornia's keys, and what they become.
_RENAMED = {
    r"^(module\.|model\.)+": "",
    r"^backbone_net\.net\.": "backbone.",
    r"(conv_block_lst\.2)\.0\.": r"\1.",
}
_UNUSED = re.compile(r"w_(junc|heatmap|desc)$|descriptor_decoder\.|backbone\.score\.1\.")


class Description(NamedTuple):
    """What a compact model's file says about it."""

    architecture: Architecture
    settings: Settings


def load_network(model: Model) -> Network:
    """The network for `compact`, `wireframe` or the path of a weights file, on the CPU and ready for inference."""
    path = _path(model)
    description = _compact_description(path)
    weights = _read_weights(path)
    with torch.random.fork_rng(devices=[]):  # New layers draw random weights, from the calling program's generator.
        if description is None:
            return _filled(HourglassNet(), _hourglass_keys(weights), path)
        return _filled(CompactNet(description.architecture), weights, path)


def suited_settings(model: Model) -> Settings:
    description = _compact_description(_path(model))
    return Settings.paper() if description is None else description.settings


def save_compact(network: CompactNet, settings: Settings, path: Path, recipe: dict[str, Any]) -> None:
    tuned = {name: getattr(settings, name) for name in TUNED_SETTINGS}
    description = {
        "format_version": FORMAT_VERSION,
        "architecture": network.architecture._asdict(),
        "settings": tuned,
        "recipe": recipe,
    }
    weights = {name: value.cpu().contiguous() for name, value in network.state_dict().items()}
    with written_whole(path) as partial:
        partial.write_bytes(safetensors.torch.save(weights, {METADATA_KEY: json.dumps(description)}))


def _path(model: Model) -> Path:
    if model == "wireframe":
        return _download_wireframe()
    path = BUNDLED if model == "compact" else Path(model).expanduser()
    if not path.is_file():
        raise FileNotFoundError(f"model must be compact, wireframe or a weights file, and there is no file {path}")
    return path


def _download_wireframe() -> Path:
    try:
        from huggingface_hub import hf_hub_download  # Slow to import, and no other model needs it.

        return Path(hf_hub_download(WIREFRAME_REPO, WIREFRAME_FILE, revision=WIREFRAME_REVISION))
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        raise OSError(
            f"cannot download the wireframe weights ({type(error).__name__}: {error})\n"
            f"Get https://huggingface.co/{WIREFRAME_REPO}/resolve/{WIREFRAME_REVISION}/{WIREFRAME_FILE} "
            "and pass its path: model:=PATH, --model PATH or LineDetector(model=PATH)."
        ) from error


def _is_safetensors(path: Path) -> bool:
    """By its content, because files in the hub's cache have no suffix."""
    with path.open("rb") as file:
        file.seek(HEADER_START)
        return file.read(1) == b"{"


def _read_weights(path: Path) -> dict[str, Tensor]:
    with _failures_named(path):
        if _is_safetensors(path):
            return safetensors.torch.load_file(path)
        return read_checkpoint(path)


def _compact_description(path: Path) -> Description | None:
    """Read from the file's header alone, and checked. The hourglass's files have none."""
    if not _is_safetensors(path):
        return None
    with _failures_named(path), safetensors.safe_open(path, "pt") as tensors:
        metadata = tensors.metadata()
        names = tensors.keys()
        shapes = {name: tensors.get_slice(name).get_shape() for name in names}
    if metadata is None or METADATA_KEY not in metadata:
        return None
    fields = _json_object(metadata[METADATA_KEY], path)
    _check_version(fields.get("format_version"), path)
    architecture = _architecture(fields, path)
    _check_shapes(architecture, shapes, path)
    settings = _checked_settings(fields.get("settings"), path)
    return Description(architecture, settings)


def _json_object(text: str, path: Path) -> dict[str, Any]:
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _bad_metadata(path, f"it is not JSON ({error})") from error
    if not isinstance(fields, dict):
        raise _bad_metadata(path, "it is not a JSON object")
    return fields


def _check_version(version: Any, path: Path) -> None:
    if type(version) is not int:
        raise _bad_metadata(path, "it needs a format_version that is a whole number")
    if version > FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}: upgrade sold2_ros to read it")
    if version < OLDEST_FORMAT_VERSION:
        raise ValueError(f"{path} has format version {version}: train it again")


def _architecture(fields: dict[str, Any], path: Path) -> Architecture:
    if fields["format_version"] == 2:  # It has three widths, and its stem is as wide as the first.
        widths = fields.get("widths")
        if not isinstance(widths, list) or len(widths) != 3 or not _are_counts(widths):
            raise _bad_metadata(path, "it needs widths that are three whole numbers over 0")
        fine, middle, coarse = widths
        return Architecture(stem=fine, fine=fine, middle=middle, coarse=coarse, fine_kernel=3, last=fine)
    sizes = fields.get("architecture")
    if not isinstance(sizes, dict) or set(sizes) != set(Architecture._fields) or not _are_counts(sizes.values()):
        names = ", ".join(Architecture._fields)
        raise _bad_metadata(path, f"it needs an architecture with a whole number over 0 for each of {names}")
    return Architecture(**sizes)


def _are_counts(values: Iterable[Any]) -> bool:
    return all(type(value) is int and value > 0 for value in values)


def _check_shapes(architecture: Architecture, shapes: dict[str, list[int]], path: Path) -> None:
    """A network's memory grows with the square of its widths, so the file must really hold tensors that wide."""
    stem, fine, middle, coarse, fine_kernel, last = architecture
    expected_shapes = {
        "fine.0.weight": [fine, stem, fine_kernel, fine_kernel],
        "merge_fine.0.weight": [last, fine, 3, 3],
        "middle.1.0.weight": [middle, middle, 3, 3],
        "coarse.1.0.weight": [coarse, coarse, 3, 3],
    }
    for name, shape in expected_shapes.items():
        if shapes.get(name) != shape:
            raise _bad_metadata(path, f"its widths call for a {name} of the shape {shape}, but the file has none")


def _checked_settings(values: Any, path: Path) -> Settings:
    if not isinstance(values, dict):
        raise _bad_metadata(path, "it needs settings that are a JSON object")
    for name in values:
        if name not in specs(Settings):
            raise _bad_metadata(path, f"there is no setting {name!r}")
    try:
        return Settings(**values)
    except ValueError as error:
        raise _bad_metadata(path, str(error)) from error


def _bad_metadata(path: Path, problem: str) -> ValueError:
    return ValueError(f"{path} has bad metadata: {problem}")


@contextmanager
def _failures_named(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception:  # torch.load raises whatever its unpickler meets.
        # torch's own message is left out, because it advises loading the file in a way that can run its code.
        raise ValueError(
            f"{path} is not a safetensors file or a torch checkpoint of plain tensors, or it is damaged"
        ) from None


def _hourglass_keys(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """The authors' or kornia's keys as ours, without what only training and matching use."""
    for pattern, replacement in _RENAMED.items():
        weights = {re.sub(pattern, replacement, str(name)): value for name, value in weights.items()}
    return {name: value for name, value in weights.items() if not _UNUSED.match(name)}


def _filled(network: Network, weights: dict[str, Tensor], path: Path) -> Network:
    network.to("cpu", torch.float32)  # Whatever the calling program's defaults are.
    try:
        missing, unexpected = network.load_state_dict(weights, strict=False)
    except RuntimeError as error:
        first_mismatch = str(error).splitlines()[1].strip()  # After torch's heading.
        raise ValueError(f"{path} does not fit the network: {first_mismatch}") from error
    refusal = f"{path} does not hold a SOLD² detector's weights"
    if missing:
        raise ValueError(f"{refusal}: it lacks {len(missing)}, such as {missing[0]}")
    if unexpected:
        raise ValueError(f"{refusal}: it has an unknown one, {unexpected[0]}")
    if not all(value.isfinite().all() for value in network.state_dict().values()):
        raise ValueError(f"{path} holds weights that are NaN or infinite")
    return network.eval().requires_grad_(False)
