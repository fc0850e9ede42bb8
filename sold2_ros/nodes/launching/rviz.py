"""RViz, with one of the layouts in config/ pointed at a launch's topics."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import NamedTuple

from sold2_ros.recordings.topics import base_topic

SHOWN_OUTPUTS = {
    "line_detector": ("markers", "track_markers", "direction_markers", "markers_3d", "map", "overlay"),
    "match_diagnostics": ("matches", "node_loss"),
}


class Display(NamedTuple):
    layout: Path
    remappings: list[tuple[str, str]]


def display_of(layout: Path, nodes: Sequence[str], topics: Mapping[str, str], is_compressed: bool) -> Display:
    """The layouts name their topics from the root. The remappings lead from there to the launch's."""
    remappings = [("/" + name.lstrip("/"), topic) for name, topic in topics.items()]
    remappings += [(f"/{node}/{output}", f"{node}/{output}") for node in nodes for output in SHOWN_OUTPUTS[node]]
    if not is_compressed:
        return Display(layout, remappings)
    # The Camera display takes its transport from the name in the layout, and looks for camera_info beside that name.
    remappings = [(name, topic) for name, topic in remappings if name != "/image"]
    remappings.append(("/image/compressed", f"{base_topic(topics['image'])}/compressed"))
    remappings.append(("/image/camera_info", topics["camera_info"]))
    with NamedTemporaryFile("w", encoding="utf-8", prefix="sold2_", suffix=".rviz", delete=False) as file:
        file.write(layout.read_text(encoding="utf-8").replace("Value: /image\n", "Value: /image/compressed\n"))
    return Display(Path(file.name), remappings)
