"""Reads sensor_msgs/PointCloud2, and structured arrays in the same way."""

import re
from collections import defaultdict
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The datatypes of sensor_msgs/PointField, and NumPy's names for them.
FLOAT32 = 7
FLOAT64 = 8
_SAMPLES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", FLOAT32: "f4", FLOAT64: "f8"}

_NUMBERED_NAME = re.compile(r"(?P<stem>.*?)_?(?P<number>\d{1,18})")  # Such as f0 or feat_12.
_MAX_NAMES_LISTED = 12


def read_fields(cloud: Any, names: Sequence[str]) -> NDArray[Any]:
    """A row for each point and a column for each value of the named fields, in float32 unless they need more."""
    fields = {field.name: field for field in cloud.fields}
    missing = [name for name in names if name not in fields]
    if missing:
        raise ValueError(f"it has no field {', '.join(missing)}, only {_listed(list(fields))}")
    row_step = _checked_row_step(cloud)
    views = [_field_view(cloud, fields[name], row_step) for name in names]
    dtype = np.result_type(np.float32, *{view.dtype for view in views})
    with np.errstate(invalid="ignore"):  # Widening a signalling NaN would warn.
        table = np.concatenate(views, axis=2, dtype=dtype)
    return table.reshape(-1, table.shape[2])


def read_positions(cloud: Any) -> NDArray[Any]:
    """(N, 3) points."""
    positions = read_fields(cloud, "xyz")
    if positions.shape[1] != 3:
        raise ValueError(f"its fields x, y and z must have one value each, but have {positions.shape[1]} together")
    return positions


def as_cloud(rows: NDArray[Any]) -> Any:
    """A structured array of little-endian rows, as a cloud for the functions here."""
    datatypes = {sample: datatype for datatype, sample in _SAMPLES.items()}
    fields = []
    for name, (dtype, offset, *_) in (rows.dtype.fields or {}).items():
        datatype = datatypes.get(f"{dtype.base.kind}{dtype.base.itemsize}", 0)  # PointField has no 64-bit integers.
        count = dtype.itemsize // dtype.base.itemsize
        fields.append(SimpleNamespace(name=name, offset=offset, datatype=datatype, count=count))
    return SimpleNamespace(
        height=1, width=len(rows), fields=fields, is_bigendian=False, point_step=rows.itemsize, data=rows.tobytes()
    )


def has_descriptor(cloud: Any) -> bool:
    return bool(_float_descriptors(cloud))


def descriptor_fields(cloud: Any, wanted: str = "") -> list[str]:
    """The names of the fields that make up the `wanted` descriptor, or the only one."""
    if wanted:
        descriptors = _descriptors(cloud.fields)
        choices = [name for name in descriptors if wanted in (name, f"{name}_")]
    else:
        descriptors = _float_descriptors(cloud)
        choices = list(descriptors)
    if len(choices) > 1:
        raise ValueError(f"it has several descriptors ({_listed(choices)}): name one in descriptor_field")
    if not choices:
        missing = f"descriptor {wanted}" if wanted else "descriptor"
        raise ValueError(f"it has no {missing}, only {_listed([field.name for field in cloud.fields])}")
    return descriptors[choices[0]]


def _float_descriptors(cloud: Any) -> dict[str, list[str]]:
    """Floats only, because PCL describes its padding as an array of bytes."""
    return _descriptors([field for field in cloud.fields if field.datatype in (FLOAT32, FLOAT64)])


def _descriptors(fields: Sequence[Any]) -> dict[str, list[str]]:
    """Field names by descriptor. A descriptor is one field with a count, or several with a stem and a number."""
    descriptors = {}
    numbered_by_stem = defaultdict(list)
    for field in fields:
        if field.count > 1:
            descriptors[field.name] = [field.name]
        elif match := _NUMBERED_NAME.fullmatch(field.name):
            numbered_by_stem[match["stem"]].append((int(match["number"]), field.name))
    for stem, numbered in numbered_by_stem.items():
        if len(numbered) > 1:
            descriptors[stem] = [name for _, name in sorted(numbered)]
    return descriptors


def _checked_row_step(cloud: Any) -> int:
    row_bytes = cloud.width * cloud.point_step
    row_step = cloud.row_step if cloud.height > 1 else row_bytes  # Some writers leave it 0 where there is one row.
    if row_step < row_bytes:
        raise ValueError(f"row_step is {row_step}, too small for {cloud.width} points of {cloud.point_step} bytes")
    if len(cloud.data) < cloud.height * row_step:
        raise ValueError(f"its data is truncated: {len(cloud.data)} bytes of {cloud.height * row_step}")
    return int(row_step)


def _field_view(cloud: Any, field: Any, row_step: int) -> NDArray[Any]:
    """(height, width, count) values, not copied."""
    if field.datatype not in _SAMPLES:
        raise ValueError(f"its field {field.name} has the unknown datatype {field.datatype}")
    dtype = np.dtype(_SAMPLES[field.datatype]).newbyteorder(">" if cloud.is_bigendian else "<")
    count = max(field.count, 1)
    shape = (cloud.height, cloud.width, count)
    if cloud.height == 0 or cloud.width == 0:
        return np.zeros(shape, dtype)
    if field.offset + count * dtype.itemsize > cloud.point_step:
        raise ValueError(f"its field {field.name} reaches past the point_step of {cloud.point_step}")
    return np.ndarray(shape, dtype, cloud.data, field.offset, strides=(row_step, cloud.point_step, dtype.itemsize))


def _listed(names: list[str]) -> str:
    if not names:
        return "none"
    if len(names) > _MAX_NAMES_LISTED:
        return ", ".join(names[:_MAX_NAMES_LISTED]) + " and more"
    return ", ".join(names)
