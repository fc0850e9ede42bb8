"""Reads a pair of scans from .npz, .pcd or .ply files."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.rigid import Transform, as_transform
from sold2_ros.messages.point_cloud import as_cloud
from sold2_ros.recordings.cloud_scans import read_scan
from sold2_ros.recordings.pcd import read_pcd
from sold2_ros.recordings.ply import read_ply

Arrays = Mapping[str, NDArray[Any]]
NUMBER_KINDS = "buif"  # NumPy's codes for booleans, unsigned and signed integers, and floats.
CLOUD_READERS = {".pcd": read_pcd, ".ply": read_ply}
MAX_TRANSFORM_BYTES = 10_000


def read_pair(
    reference: Path, source: Path, setup: MatchSetup, transform_file: Path | None = None
) -> tuple[Scan, Scan, Transform | NoPose]:
    """The two scans, and the transform from the source to the reference."""
    return _read_scan_file(reference, setup), _read_scan_file(source, setup), _pose(source, setup, transform_file)


def _read_scan_file(path: Path, setup: MatchSetup) -> Scan:
    read_rows = CLOUD_READERS.get(path.suffix.lower())
    if read_rows is None:
        with _opened(path) as arrays:
            return _scan_from(path, arrays, setup)
    try:
        return read_scan(as_cloud(read_rows(path)), setup)
    except ValueError as error:
        raise ValueError(f"cannot read {path}: {error}") from error


def _pose(source: Path, setup: MatchSetup, transform_file: Path | None) -> Transform | NoPose:
    if setup.pose == "identity":
        return np.eye(4)
    if setup.pose == "none":
        return NoPose("pose is set to none")
    if transform_file is not None:
        return _read_transform_file(transform_file)
    if source.suffix.lower() not in CLOUD_READERS:
        with _opened(source) as arrays:
            if "transform" in list(arrays):
                return as_transform(_numeric_array(source, arrays, "transform"))
    advice = "pass --transform with a file of the 4x4 matrix from source to reference, or --pose identity"
    if setup.pose == "transform":
        raise ValueError(f"{source} has no array `transform`: {advice}")
    return NoPose(advice)


def _read_transform_file(path: Path) -> Transform:
    """An .npy file, or text with the 16 numbers row by row. The last row may be left out, as in KITTI's poses."""
    if path.stat().st_size > MAX_TRANSFORM_BYTES:
        raise ValueError(f"{path} is too large to be one 4x4 transform")
    try:
        if path.suffix.lower() == ".npy":
            values = np.load(path, allow_pickle=False).ravel().tolist()
        else:
            content = path.read_bytes()
            text = content.decode("utf-16" if content.startswith((BOM_UTF16_LE, BOM_UTF16_BE)) else "utf-8-sig")
            values = re.sub(r"#.*|[,;\[\]]", " ", text).split()
        if len(values) == 12:
            values += [0, 0, 0, 1]
        if len(values) != 16:
            raise ValueError(f"it has {len(values)} values")
        return as_transform(np.array(values, float).reshape(4, 4))
    except (ValueError, TypeError, EOFError) as error:
        raise ValueError(f"{path} does not hold a 4x4 transform: {error}") from error


@contextmanager
def _opened(path: Path) -> Iterator[Arrays]:
    """An array is read only when it is asked for, so the file's other entries may hold anything."""
    with path.open("rb") as file:
        try:
            arrays = NpzFile(file, allow_pickle=False)
        except Exception as error:  # NumPy passes on whatever zipfile raises.
            raise ValueError(f"{path} is not an .npz file, and its name does not end in .pcd or .ply") from error
        with arrays:
            yield arrays


def _scan_from(path: Path, arrays: Arrays, setup: MatchSetup) -> Scan:
    """The features lie on the superpoints, called `nodes`, if the file has them, and otherwise on `points`."""
    names = list(arrays)
    if setup.use_fpfh or not (setup.descriptor_field or "features" in names or "nodes" in names):
        return Scan(_numeric_array(path, arrays, "points"))
    if "nodes" in names:
        positions = _numeric_array(path, arrays, "nodes")
        dense_points = _numeric_array(path, arrays, "points") if "points" in names else None
    else:
        positions = _numeric_array(path, arrays, "points")
        dense_points = None
    features_name = setup.descriptor_field or "features"
    features = _numeric_array(path, arrays, features_name)
    return Scan(positions, features, dense_points, descriptor_name=f"the array `{features_name}`")


def _numeric_array(path: Path, arrays: Arrays, name: str) -> NDArray[Any]:
    names = list(arrays)  # In older NumPy, `in` on the file itself reads the array.
    if name not in names:
        raise ValueError(f"{path} has no array of numbers called {name}. It has: {', '.join(names) or 'none'}")
    try:
        array = np.asarray(arrays[name])
    except Exception as error:  # NumPy passes on whatever zipfile and zlib raise.
        raise ValueError(f"{name} in {path} is damaged, or holds Python objects instead of numbers") from error
    if array.dtype.kind not in NUMBER_KINDS:
        raise ValueError(f"{name} in {path} must hold numbers, not {array.dtype}")
    return array
