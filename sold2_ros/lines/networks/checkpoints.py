"""Reads the weights in a file from `torch.save`, without running any code that it holds."""

import pickle
import warnings
import zipfile
from collections import OrderedDict
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

STORAGE_TYPES = {
    "BFloat16Storage": torch.bfloat16,
    "ByteStorage": torch.uint8,
    "DoubleStorage": torch.float64,
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "LongStorage": torch.int64,
}
HEADER_PICKLES = 3  # A magic number, a version, and the writer's byte order.
COUNT_BYTES = 8


def read_checkpoint(path: Path) -> dict[str, Tensor]:
    if not zipfile.is_zipfile(path):
        return _read_stream(path)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # torch asks for a bug report when it meets other pickles.
        return _weights_in(torch.load(path, map_location="cpu", weights_only=True))


def _weights_in(checkpoint: dict[str, Any]) -> dict[str, Any]:
    return dict(checkpoint.get("model_state_dict", checkpoint))


def _read_stream(path: Path) -> dict[str, Tensor]:
    """The format from before torch 1.6, which torch 2.16 reads only by running the file's code.

    After the header come the checkpoint, the order of its storages, and each storage's length and values.
    """
    with path.open("rb") as file:
        for _ in range(HEADER_PICKLES):
            _InertUnpickler(file).load()
        unpickler = _InertUnpickler(file)
        views = _weights_in(unpickler.load())
        order = _InertUnpickler(file).load()
        storages = {key: _read_storage(file, unpickler.storage_types[key]) for key in order}
    return {name: storages[view.key].as_strided(view.shape, view.strides, view.offset) for name, view in views.items()}


def _read_storage(file: BinaryIO, dtype: torch.dtype) -> Tensor:
    count = int.from_bytes(file.read(COUNT_BYTES), "little")
    return torch.frombuffer(bytearray(file.read(count * dtype.itemsize)), dtype=dtype, count=count)


class _View(NamedTuple):
    """Where a tensor lies in a storage."""

    key: str
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]


class _InertUnpickler(pickle.Unpickler):
    """Builds only plain values, with a `_View` in the place of each tensor."""

    def __init__(self, file: BinaryIO) -> None:
        super().__init__(file)
        self.storage_types: dict[str, torch.dtype] = {}

    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if (module, name) == ("torch._utils", "_rebuild_tensor_v2"):
            return lambda key, offset, shape, strides, *_: _View(key, offset, shape, strides)
        if module == "torch" and name in STORAGE_TYPES:
            return name
        raise pickle.UnpicklingError(f"{module}.{name} is not part of a plain tensor")

    def persistent_load(self, reference: tuple[Any, ...]) -> str:
        _, type_name, key, *_ = reference
        self.storage_types[key] = STORAGE_TYPES[type_name]
        return key
