"""The settings of a line map. They import nothing heavy."""

from dataclasses import dataclass
from pathlib import Path

from sold2_ros.setting import Checked, setting

MAP_SUFFIXES = (".ply", ".obj")


@dataclass(frozen=True)
class MapSettings(Checked):
    merge_distance: float = setting(0.04, "Metres within which parallel lines are one edge of the map.", (0.001, 10))
    min_sightings: int = setting(3, "Frames that must see a line before it is in the map.", (1, 1000))
    forget_after: int = setting(30, "Frames after its last sighting at which a line with fewer is dropped.", (1, 10**6))
    max_lines: int = setting(50_000, "The map's size limit. The lines seen longest ago make room.", (1, 10**6))


def check_map_name(path: Path) -> None:
    if path.suffix.lower() not in MAP_SUFFIXES:
        raise ValueError(f"a map's name must end in {' or '.join(MAP_SUFFIXES)}, unlike {path}")
