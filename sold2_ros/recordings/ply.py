"""Reads the vertices of a .ply file, with Open3D."""

import io
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sold2_ros.clouds.extra import import_extra

NOT_DESCRIPTORS = ("positions", "normals", "colors")  # Open3D joins these from several properties.


def read_ply(path: Path) -> NDArray[Any]:
    """A structured array with a row for each vertex."""
    open3d = import_extra("open3d", "a .ply file")
    path.open("rb").close()  # Open3D would not say why a file cannot be opened.
    # Open3D only prints a failure, and returns whatever was in memory for the points that it could not read.
    with redirect_stdout(io.StringIO()) as printed:
        cloud = open3d.t.io.read_point_cloud(str(path), format="ply")
    if "failed" in printed.getvalue() or cloud.is_empty():
        raise ValueError("it has no vertices, is cut short, or is not a .ply file")

    columns = dict(zip("xyz", cloud.point.positions.numpy().T, strict=True))
    for name, values in cloud.point.items():
        if name not in NOT_DESCRIPTORS and values.shape[1] == 1:
            columns[name] = values.numpy()[:, 0]
    return np.rec.fromarrays(list(columns.values()), [(name, column.dtype) for name, column in columns.items()])
