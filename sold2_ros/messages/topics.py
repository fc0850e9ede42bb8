"""Chooses which of a bag's topics feed which input of a node."""

from collections.abc import Mapping

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
POINT_CLOUD = "sensor_msgs/msg/PointCloud2"
CAMERA_INPUTS = {"image": IMAGE, "camera_info": CAMERA_INFO}
MATCH_INPUTS = {
    "reference/features": POINT_CLOUD,
    "reference/points": POINT_CLOUD,
    "transform": "geometry_msgs/msg/TransformStamped",
    "odom": "nav_msgs/msg/Odometry",
    "source/points": POINT_CLOUD,
    "source/features": POINT_CLOUD,
}
INPUTS = CAMERA_INPUTS | MATCH_INPUTS
MAIN_INPUTS = {"line_detector": "image", "match_diagnostics": "source/features"}  # What each node answers.

Names = Mapping[str, str]


class TopicAbsentError(ValueError):
    """The bag holds nothing for a node, and no topic was asked for."""


def short_name(name: str) -> str:
    """An input's name as a launch argument or a flag."""
    return name.removesuffix("/features").replace("/", "_")


def camera_topics(types: Names, wanted: Names) -> dict[str, str]:
    """From the bag's topics and their `types`: the `wanted` camera, or else the only one, depth aside."""
    images = sorted(topic for topic, kind in types.items() if kind in (IMAGE, COMPRESSED_IMAGE))
    if name := wanted.get("image"):
        cameras = [each for each in images if _same(each, name) or _same(each, f"{name}/compressed")][:1]
    else:
        cameras = [each for each in images if "depth" not in each.lower()]
        cameras = [
            each for each in cameras if not (each.endswith("/compressed") and each.rpartition("/")[0] in cameras)
        ]
    image = _only("image", name, cameras, images)
    calibrations = [topic for topic, kind in types.items() if kind == CAMERA_INFO]
    above = [each for each in calibrations if image.startswith(each[: each.rfind("/") + 1])]
    named = [each for each in calibrations if _same(each, wanted.get("camera_info", ""))]
    nearest = max(named or above, key=lambda each: each.count("/"), default=None)
    return {"image": image, "camera_info": nearest} if nearest else {"image": image}


def match_topics(types: Names, wanted: Names) -> dict[str, str]:
    """Each input's `wanted` topic, or the one that ends in its name. A bag's only pose of a type serves too."""
    chosen: dict[str, str] = {}
    # Features first: in a bag without them, it does not matter that the other inputs are ambiguous.
    for name, kind in sorted(MATCH_INPUTS.items(), key=lambda each: not each[0].endswith("features")):
        of_kind = sorted(topic for topic in types if types[topic] == kind)
        if wanted.get(name):
            matches = [each for each in of_kind if _same(each, wanted[name])]
        else:
            matches = [each for each in of_kind if f"/{each}".endswith(f"/{name}")]
            if not matches and name == "source/features":
                matches = [each for each in of_kind if each.endswith("features") and each not in chosen.values()]
            elif not matches and kind != POINT_CLOUD and len(of_kind) == 1:
                matches = of_kind
        if matches or wanted.get(name) or name == "source/features":
            chosen[name] = _only(name, wanted.get(name), matches, of_kind)
    return chosen


def _same(topic: str, name: str) -> bool:
    return topic.strip("/") == name.strip("/")


def _only(name: str, wanted: str | None, matches: list[str], choices: list[str]) -> str:
    if len(matches) == 1:
        return matches[0]
    how = f"{short_name(name)}:= or --{'topic' if name == 'image' else short_name(name).replace('_', '-')}"
    problem = f"has no topic {wanted} for {name}" if wanted else f"has no clear topic for {name}: name one with {how}"
    error = ValueError if wanted or matches else TopicAbsentError
    raise error(f"the bag {problem}. Topics of that type: {', '.join(choices) or 'none'}")
