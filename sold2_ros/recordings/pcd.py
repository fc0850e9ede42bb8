"""Reads PCL's .pcd files.

Open3D keeps only the first value of a field with a count, which is how PCL stores a descriptor.
"""

import io
import struct
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib.recfunctions import unstructured_to_structured
from numpy.typing import NDArray

from sold2_ros.clouds.extra import import_extra
from sold2_ros.clouds.settings import MAX_POINTS

MAX_HEADER_LINES = 100
MAX_LINE_BYTES = 2**16
SIZES = struct.Struct("<II")  # Compressed data starts with its own size and the size of what it holds.
MAX_LZF_RATIO = 100


def read_pcd(path: Path) -> NDArray[Any]:
    """A structured array with a row for each point. Each field has one axis, as long as its count."""
    with path.open("rb") as file:
        header = _read_header(file)
        try:
            dtype = _row_type(header)
            count = int(header["WIDTH"][0]) * int(header.get("HEIGHT", ["1"])[0])
            encoding = header["DATA"][0].lower()
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ValueError("its header lacks a valid FIELDS, SIZE, TYPE, COUNT, WIDTH, HEIGHT or DATA") from error
        if not 0 < count <= MAX_POINTS:
            raise ValueError(f"it has {count:,} points, and must have from 1 to {MAX_POINTS:,}")
        if encoding not in _DECODERS:
            raise ValueError(f"its DATA is {encoding}, and not one of {', '.join(_DECODERS)}")
        rows = _DECODERS[encoding](file.read(), dtype, count)
    if len(rows) < count:
        raise ValueError(f"it is cut short, after {len(rows):,} of {count:,} points")
    return rows[:count]


def _read_header(file: BinaryIO) -> dict[str, list[str]]:
    header = {}
    for _ in range(MAX_HEADER_LINES):
        words = file.readline(MAX_LINE_BYTES).decode("utf-8-sig", errors="replace").split()
        if words:
            header[words[0].upper()] = words[1:]
        if "DATA" in header:
            return header
    raise ValueError("it is not a .pcd file")


def _row_type(header: dict[str, list[str]]) -> np.dtype[Any]:
    names = header["FIELDS"]
    counts = header.get("COUNT", ["1"] * len(names))
    fields: list[tuple[str, str, tuple[int]]] = []
    for name, kind, size, count in zip(names, header["TYPE"], header["SIZE"], counts, strict=True):
        unique_name = "_" * (len(fields) + 1) if name == "_" else name  # PCL calls all of its padding "_".
        fields.append((unique_name, f"<{kind.lower()}{size}", (int(count),)))
    dtype = np.dtype(fields)
    if any(dtype[name].base.kind not in "fiu" or dtype[name].itemsize == 0 for name, _, _ in fields) or not fields:
        raise ValueError("a field holds no numbers")
    return dtype


def _decode_ascii(data: bytes, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    columns = sum(dtype[name].shape[0] for name in dtype.names or ())
    try:
        table = np.loadtxt(io.BytesIO(data), ndmin=2) if data.strip() else np.zeros((0, columns))
    except ValueError as error:
        raise ValueError(f"it is cut short, or has a line that is not {columns} numbers") from error
    if len(table) > count or table.shape[1] != columns:
        raise ValueError(f"it is cut short, or does not hold {count:,} points with {columns} values each")
    with np.errstate(invalid="ignore", over="ignore"):  # A point with no return may have NaN in every field.
        return unstructured_to_structured(table, dtype)


def _decode_binary(data: bytes, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    return np.frombuffer(data, dtype, min(count, len(data) // dtype.itemsize))


def _decode_compressed(data: bytes, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
    """The data holds one field of every point, then the next field."""
    lzf = import_extra("lzf", "a compressed .pcd file")
    size = count * dtype.itemsize
    plain = None
    if SIZES.size < len(data) and size < MAX_LZF_RATIO * len(data):
        compressed_size, _ = SIZES.unpack_from(data)
        with suppress(ValueError):
            plain = lzf.decompress(data[SIZES.size : SIZES.size + compressed_size], size)
    if plain is None or len(plain) != size:
        raise ValueError("its compressed data is cut short or damaged")

    rows = np.empty(count, dtype)
    offset = 0
    for name in dtype.names or ():
        rows[name] = np.frombuffer(plain, dtype[name], count, offset)
        offset += count * dtype[name].itemsize
    return rows


_DECODERS = {"ascii": _decode_ascii, "binary": _decode_binary, "binary_compressed": _decode_compressed}
