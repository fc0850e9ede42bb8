"""Writes a map's lines as PLY or OBJ. Both are text, so that large coordinates keep their digits."""

from pathlib import Path

import numpy as np

from sold2_ros.files import written_whole
from sold2_ros.lines.mapping.fits import Floats, Integers
from sold2_ros.lines.mapping.settings import check_map_name

PLY_HEADER = """\
ply
format ascii 1.0
element vertex {vertices}
property double x
property double y
property double z
element edge {edges}
property int vertex1
property int vertex2
property int sightings
property float spread
end_header
"""


def write_lines(path: Path, endpoints: Floats, sightings: Integers, spreads: Floats) -> None:
    """In the format that the suffix names."""
    check_map_name(path)
    vertices = endpoints.reshape(-1, 3)
    edges = np.arange(len(vertices)).reshape(-1, 2)
    with written_whole(path) as partial, partial.open("w", encoding="ascii", newline="\n") as file:
        if path.suffix.lower() == ".ply":
            file.write(PLY_HEADER.format(vertices=len(vertices), edges=len(edges)))
            np.savetxt(file, vertices, "%.5f")
            np.savetxt(file, np.column_stack([edges, sightings, spreads]), "%d %d %d %.5f")
        else:
            np.savetxt(file, vertices, "v %.5f %.5f %.5f")
            np.savetxt(file, edges + 1, "l %d %d")  # OBJ counts from 1.
