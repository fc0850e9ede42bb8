"""Reads sensor_msgs/PointCloud2."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FLOAT32, FLOAT64 = 7, 8
_SAMPLES = dict(enumerate(("i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"), 1))


def read_fields(cloud: Any, names: Sequence[str]) -> NDArray[Any]:
    """A row for each point and a column for each value of the named fields, in float32 unless they need more."""
    by_name = {each.name: each for each in cloud.fields}
    if missing := [name for name in names if name not in by_name]:
        raise ValueError(f"it has no field {', '.join(missing)}, only {_listed(list(by_name))}")
    # Some writers leave row_step 0 where there is one row.
    row_step = cloud.row_step if cloud.height > 1 else cloud.width * cloud.point_step
    if row_step < cloud.width * cloud.point_step:
        raise ValueError(f"row_step is {row_step}, too small for {cloud.width} points of {cloud.point_step} bytes")
    if len(cloud.data) < cloud.height * row_step:
        raise ValueError(f"its data is truncated: {len(cloud.data)} bytes of {cloud.height * row_step}")
    views = [_view(cloud, by_name[name], row_step) for name in names]
    table = np.concatenate(views, axis=2, dtype=np.result_type(np.float32, *{each.dtype for each in views}))
    return table.reshape(-1, table.shape[2])


def descriptor_fields(cloud: Any, wanted: str = "") -> list[str]:
    """The fields that make up the descriptor: one with a count, or several with a stem and a number."""
    found: dict[str, list[str]] = {}
    numbered = defaultdict(list)
    for field in cloud.fields:
        if wanted or field.datatype in (FLOAT32, FLOAT64):  # PCL describes its padding as a field of bytes.
            if field.count > 1:
                found[field.name] = [field.name]
            elif match := re.fullmatch(r"(.*?)_?(\d+)", field.name):
                numbered[match[1]].append((int(match[2]), field.name))
    found |= {stem: [name for _, name in sorted(names)] for stem, names in numbered.items() if len(names) > 1}
    choices = [name for name in found if not wanted or wanted in (name, f"{name}_")]
    if len(choices) > 1:
        raise ValueError(f"it has several descriptors ({_listed(choices)}): name one in descriptor_field")
    if not choices:
        raise ValueError(
            f"it has no descriptor{wanted and f' {wanted}'}, only {_listed([f.name for f in cloud.fields])}"
        )
    return found[choices[0]]


def _view(cloud: Any, field: Any, row_step: int) -> NDArray[Any]:
    if field.datatype not in _SAMPLES:
        raise ValueError(f"its field {field.name} has the unknown datatype {field.datatype}")
    dtype = np.dtype(_SAMPLES[field.datatype]).newbyteorder(">" if cloud.is_bigendian else "<")
    shape = (cloud.height, cloud.width, max(field.count, 1))
    if 0 in shape:
        return np.zeros(shape, dtype)
    if field.offset + shape[2] * dtype.itemsize > cloud.point_step:
        raise ValueError(f"its field {field.name} reaches past the point_step of {cloud.point_step}")
    return np.ndarray(shape, dtype, cloud.data, field.offset, (row_step, cloud.point_step, dtype.itemsize))


def _listed(names: list[str]) -> str:
    return ", ".join(names[:12]) + (" and more" if len(names) > 12 else "") if names else "none"
