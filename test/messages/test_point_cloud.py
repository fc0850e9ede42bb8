from types import SimpleNamespace

import numpy as np
import pytest

from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.messages import compose
from sold2_ros.messages.point_cloud import FLOAT32, FLOAT64
from sold2_ros.pipelines.matching.inputs import read_input
from support.scans import needs_open3d

VALUES = np.random.default_rng(0).random((6, 15)).astype(np.float32)
XYZ = {"x": 1, "y": 1, "z": 1}
PCL_PADDING = SimpleNamespace(name="_", offset=0, datatype=2, count=4)


def cloud(counts, sample="<f4", height=1, padding=0, reverse_fields=False, **changes):
    """VALUES' columns as fields with these counts, and `padding` bytes before each field and after each row."""
    datatype = FLOAT32 if sample.endswith("f4") else FLOAT64
    fields = []
    point_bytes = np.empty((len(VALUES), 0), np.uint8)
    column = 0
    for name, count in counts.items():
        point_bytes = np.pad(point_bytes, ((0, 0), (0, padding)), constant_values=255)
        fields.append(SimpleNamespace(name=name, offset=point_bytes.shape[1], datatype=datatype, count=count))
        values = VALUES[:, column : column + count].astype(sample)
        point_bytes = np.hstack([point_bytes, values.view(np.uint8)])
        column += count
    fields.append(PCL_PADDING)
    if reverse_fields:
        fields.reverse()
    row_bytes = np.pad(point_bytes.reshape(height, -1), ((0, 0), (0, padding)))
    message = SimpleNamespace(
        header=compose.header(0, "lidar"),
        height=height,
        width=len(VALUES) // height,
        fields=fields,
        is_bigendian=sample.startswith(">"),
        point_step=point_bytes.shape[1],
        row_step=row_bytes.shape[1],
        data=row_bytes.tobytes(),
    )
    vars(message).update(changes)
    return message


def read(message, **setup):
    return read_input("source/features", message, MatchSetup(**setup)).content


@pytest.mark.parametrize("descriptor", [{"fpfh": 12}, {f"feat_{n}": 1 for n in range(12)}], ids=["count", "numbered"])
@pytest.mark.parametrize("sample", ["<f4", ">f4", "<f8", ">f8"])
@pytest.mark.parametrize(("height", "padding", "reverse_fields"), [(1, 0, False), (2, 3, True)])
def test_any_layout_gives_the_same_scan(descriptor, sample, height, padding, reverse_fields):
    scan = read(cloud(XYZ | descriptor, sample, height, padding, reverse_fields))
    np.testing.assert_array_equal(np.hstack([scan.positions, scan.features]), VALUES)


def test_a_parameter_chooses_among_descriptors():
    message = cloud(XYZ | {"shot": 8, "rf": 2, "f0": 1, "f1": 1})
    assert read(message) == "it has several descriptors (shot, rf, f): name one in descriptor_field"
    np.testing.assert_array_equal(read(message, descriptor_field="shot").features, VALUES[:, 3:11])
    np.testing.assert_array_equal(read(message, descriptor_field="f").features, VALUES[:, 13:])
    assert read(message, descriptor_field="fpfh").startswith("it has no descriptor fpfh, only x, y, z, shot")


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        (cloud({"fpfh": 12}), "no field x, y, z, only fpfh"),
        (cloud(XYZ | {"x": 4, "fpfh": 8}), "x, y and z must have one value each, but have 6 together"),
        (cloud(XYZ | {"fpfh": 12}, data=b"cut"), "truncated: 3 bytes of 360"),
        (cloud(XYZ | {"fpfh": 12}, width=0), "the cloud is empty"),
        (cloud(XYZ | {"fpfh": 12}, point_step=20), "fpfh reaches past the point_step of 20"),
        (cloud(XYZ | {"fpfh": 12}, height=2, row_step=60), "row_step is 60"),
        (cloud(XYZ | {"fpfh": 12}, width=20_001), "20,001 points, and the limit is 20,000 (set pool"),
    ],
)
def test_an_unreadable_cloud_carries_the_cause(message, cause):
    assert cause in read(message)


@needs_open3d
def test_a_cloud_with_no_descriptor_is_a_raw_scan():
    scan = read(cloud(XYZ | {"intensity": 1}))
    np.testing.assert_array_equal(scan.positions, VALUES[:, :3])
    assert scan.features is None
