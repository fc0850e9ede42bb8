import struct

import numpy as np
import pytest

from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.recordings.scan_files import read_pair
from support.scans import MOUNT, needs_open3d

ARRAYS = {"nodes": np.eye(3), "features": np.ones((3, 4)), "transform": np.eye(4)}
ROWS = np.random.default_rng(0).normal(size=(50, 36)).astype(np.float32)  # x, y, z and a descriptor.


def read(folder, **changes):
    np.savez(folder / "scan.npz", **ARRAYS | changes)
    return read_pair(folder / "scan.npz", folder / "scan.npz", MatchSetup())


def test_unused_entries_may_hold_anything(tmp_path):
    _, source, transform = read(tmp_path, config={"voxel": 0.05}, scene="kitchen", nothing=None)
    np.testing.assert_array_equal(source.positions, np.eye(3))
    np.testing.assert_array_equal(transform, np.eye(4))


@pytest.mark.parametrize("name", ["nodes", "points", "features", "transform"])
@pytest.mark.parametrize(("value", "cause"), [("scan.ply", "must hold numbers"), ({}, "holds Python objects")])
def test_a_used_entry_without_numbers_is_named(tmp_path, name, value, cause):
    with pytest.raises(ValueError, match=rf"{name} in .*scan\.npz .*{cause}"):
        read(tmp_path, **{name: value})


def pcd_bytes(encoding):
    """As PCL writes a cloud with FPFH. Only its binary form has padding."""
    fields = "FIELDS fpfh x y z\nSIZE 4 4 4 4\nTYPE F F F F\nCOUNT 33 1 1 1"
    rows = np.roll(ROWS, -3, axis=1)
    if encoding == "ascii":
        data = "".join(" ".join(map(str, row)) + "\n" for row in rows).encode()
    elif encoding == "binary":
        fields = "FIELDS fpfh _ x y z _\nSIZE 4 1 4 4 4 1\nTYPE F U F F F U\nCOUNT 33 4 1 1 1 4"
        data = np.insert(rows, [33, 36], 0, axis=1).tobytes() + bytes(1000)
    else:
        plain = ROWS[:, 3:].tobytes() + ROWS[:, :3].T.tobytes()
        compressed = pytest.importorskip("lzf").compress(plain, 2 * len(plain))
        data = struct.pack("<II", len(compressed), len(plain)) + compressed
    header = f"# .PCD v0.7\nVERSION 0.7\n{fields}\nWIDTH 10\nHEIGHT 5\nVIEWPOINT 0 0 0 1 0 0 0\nPOINTS 50\n"
    return f"{header}DATA {encoding}\n".encode() + data


def ply_bytes():
    properties = "".join(f"property float {name}\n" for name in [*"xyz", *(f"feat_{n}" for n in range(33))])
    return (
        f"ply\nformat binary_little_endian 1.0\nelement vertex 50\n{properties}end_header\n".encode() + ROWS.tobytes()
    )


def windows_pcd_bytes():
    return b"\xef\xbb\xbf" + pcd_bytes("ascii").replace(b"\n", b" \r\n").replace(b" -", b"\t-")


def read_bytes(path, content, **setup):
    path.write_bytes(content)
    return read_pair(path, path, MatchSetup(**setup))[0]


each_cloud_file = pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ascii.pcd", lambda: pcd_bytes("ascii")),
        ("binary.pcd", lambda: pcd_bytes("binary")),
        ("compressed.pcd", lambda: pcd_bytes("binary_compressed")),
        ("Windows.PCD", windows_pcd_bytes),
        pytest.param("scan é.PLY", ply_bytes, marks=needs_open3d),
    ],
)


@each_cloud_file
def test_points_and_descriptors_are_read(tmp_path, name, content):
    scan = read_bytes(tmp_path / name, content())
    np.testing.assert_array_equal(np.column_stack([scan.positions, scan.features]), ROWS)
    assert read_bytes(tmp_path / name, content(), use_fpfh=True).features is None


@each_cloud_file
@pytest.mark.parametrize("kept_bytes", [0, 60, 3000])
def test_a_cut_file_is_refused_and_prints_nothing(tmp_path, capsys, name, content, kept_bytes):
    with pytest.raises(ValueError, match=f"cannot read .*{name}: .*(cut short|not a)"):
        read_bytes(tmp_path / name, content()[:kept_bytes])
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (b"WIDTH 10", b"WIDTH 9000000000", "must have from 1 to 5,000,000"),
        (b"WIDTH 10", b"WIDTH 9", "does not hold 45 points"),
        (b"TYPE F", b"TYPE O", "its header lacks a valid"),
        (b"COUNT 33", b"COUNT", "its header lacks a valid"),
        (b"DATA ascii", b"DATA zip", "its DATA is zip"),
        (b"x y z", b"a b c", "it has no field x, y, z"),
    ],
)
def test_a_bad_pcd_header_is_named(tmp_path, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        read_bytes(tmp_path / "scan.pcd", pcd_bytes("ascii").replace(old, new))


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, MOUNT, header="source to reference"),
        lambda path: np.savetxt(path, MOUNT, delimiter=",", newline="\r\n", encoding="utf-8-sig"),
        lambda path: np.savetxt(path, MOUNT[:3].reshape(1, 12)),
        lambda path: path.write_text(str(MOUNT), encoding="utf-16"),
    ],
)
def test_a_transform_is_read_as_people_save_it(tmp_path, write):
    np.savez(tmp_path / "scan.npz", **ARRAYS)
    write(tmp_path / "pose.txt")
    *_, transform = read_pair(tmp_path / "scan.npz", tmp_path / "scan.npz", MatchSetup(), tmp_path / "pose.txt")
    np.testing.assert_allclose(transform, MOUNT, atol=1e-7)
