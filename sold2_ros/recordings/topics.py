"""Chooses which of a bag's topics feed which input of a node."""

import re
from collections.abc import Callable, Collection, Mapping

from sold2_ros.messages.types import (
    CAMERA_INFO,
    COMPRESSED_IMAGE,
    IMAGE,
    MARKER_ARRAY,
    ODOMETRY,
    POINT_CLOUD,
    QUATERNION,
    TF_MESSAGE,
    TRANSFORM,
)
from sold2_ros.recordings.topic_names import camera_words, name_different_cameras

TF, TF_STATIC = "/tf", "/tf_static"  # As for every ROS node, these lie outside its namespace.
TF_INPUTS = {TF: TF_MESSAGE, TF_STATIC: TF_MESSAGE}
CAMERA_INPUTS = {"image": IMAGE, "camera_info": CAMERA_INFO, "depth": IMAGE}
POSE_INPUTS = {**TF_INPUTS, "odom": ODOMETRY}  # What places a camera in a map.
MATCH_INPUTS = {
    **TF_INPUTS,
    "reference/features": POINT_CLOUD,
    "reference/points": POINT_CLOUD,
    "transform": TRANSFORM,
    "odom": ODOMETRY,
    "source/points": POINT_CLOUD,
    "source/features": POINT_CLOUD,
}
INPUTS = CAMERA_INPUTS | MATCH_INPUTS
LINE_OUTPUTS = {
    "segments": POINT_CLOUD,
    "markers": MARKER_ARRAY,
    "tracks": POINT_CLOUD,
    "track_markers": MARKER_ARRAY,
    "descriptors": POINT_CLOUD,
    "orientation": QUATERNION,
    "direction_markers": MARKER_ARRAY,
    "segments_3d": POINT_CLOUD,
    "markers_3d": MARKER_ARRAY,
    "overlay": IMAGE,
}
MAP_OUTPUTS = {"map": MARKER_ARRAY, "map_segments": POINT_CLOUD}
MAIN_INPUTS = {"line_detector": "image", "match_diagnostics": "source/features"}  # What each node answers.

_DEPTH_TOPIC = re.compile("depth(?!ai)")  # DepthAI is a maker's name, which its colour topics carry too.
_REGISTERED_DEPTH_TOPIC = re.compile("aligned|registered|to_(rgb|color)")

Names = Mapping[str, str]


class TopicAbsentError(ValueError):
    """The bag holds nothing for a node, and no topic was asked for."""


def short_name(name: str) -> str:
    """An input's name as a launch argument or a flag."""
    return name.removeprefix("/").removesuffix("/features").replace("/", "_")


def base_topic(topic: str) -> str:
    """An image topic without its transport."""
    return re.sub(r"/compressed(Depth)?$", "", topic)


def camera_info_beside(image_topic: str) -> str:
    return _namespace(base_topic(image_topic)) + "camera_info"


def camera_topics(types: Names, wanted: Names) -> dict[str, str]:
    """From the bag's topics and their `types`: the `wanted` camera or the only one, with its calibration and depth."""
    images = sorted(_topics_of_type(types, IMAGE, COMPRESSED_IMAGE))
    calibrations = sorted(_topics_of_type(types, CAMERA_INFO))
    streams = _without_compressed_copies(images)
    depths = [topic for topic in streams if _DEPTH_TOPIC.search(topic.lower())]
    cameras = [topic for topic in streams if topic not in depths]
    chosen = {}

    if wanted.get("image"):
        chosen["image"] = _wanted_image("image", wanted["image"], images)
    else:
        candidates = cameras if cameras else depths  # Depth serves as the picture in a bag that has no other.
        chosen["image"] = _only_candidate("image", candidates, images)

    if wanted.get("camera_info"):
        chosen["camera_info"] = _wanted_topic("camera_info", wanted["camera_info"], calibrations)
    elif candidates := _calibration_candidates(chosen["image"], streams, calibrations):
        chosen["camera_info"] = _only_candidate("camera_info", candidates, calibrations)

    if wanted.get("depth"):
        chosen["depth"] = _wanted_image("depth", wanted["depth"], images)
    elif "camera_info" in chosen and chosen["image"] not in depths:
        candidates = _depth_candidates(chosen["image"], cameras, depths)
        if len(candidates) == 1:
            chosen["depth"] = candidates[0]
    return chosen


def match_topics(types: Names, wanted: Names) -> dict[str, str]:
    """Each input's `wanted` topic, or the one that ends in its name. A bag's only cloud or pose serves too."""
    # Features first: in a bag without them, it does not matter that the other inputs are ambiguous.
    feature_inputs = [name for name in MATCH_INPUTS if name.endswith("features")]
    other_inputs = [name for name in MATCH_INPUTS if name not in feature_inputs and name not in TF_INPUTS]
    chosen: dict[str, str] = {}
    for input_name in feature_inputs + other_inputs:
        topics = sorted(_topics_of_type(types, MATCH_INPUTS[input_name]))
        if wanted.get(input_name):
            chosen[input_name] = _wanted_topic(input_name, wanted[input_name], topics)
            continue
        candidates = _match_candidates(input_name, topics, taken=chosen.values())
        is_required = input_name == MAIN_INPUTS["match_diagnostics"]
        if candidates or is_required:
            chosen[input_name] = _only_candidate(input_name, candidates, topics)
    return chosen | tf_topics(types, wanted, sensor_topic=chosen["source/features"])


def pose_topics(types: Names, wanted: Names, sensor_topic: str) -> dict[str, str]:
    """The TF topics, and the `wanted` odometry or the only clear one."""
    chosen = tf_topics(types, wanted, sensor_topic)
    topics = sorted(_topics_of_type(types, ODOMETRY))
    if wanted.get("odom"):
        chosen["odom"] = _wanted_topic("odom", wanted["odom"], topics)
    elif len(candidates := _match_candidates("odom", topics, taken=())) == 1:
        chosen["odom"] = candidates[0]
    return chosen


def tf_topics(types: Names, wanted: Names, sensor_topic: str) -> dict[str, str]:
    """The `wanted` TF topics, or else those in the deepest namespace that holds the sensor, or else the only ones."""
    topics = sorted(_topics_of_type(types, TF_MESSAGE))
    chosen = {}
    for input_name in TF_INPUTS:
        named_alike = [topic for topic in topics if f"/{topic}".endswith(input_name)]
        enclosing = [topic for topic in named_alike if sensor_topic.startswith(_namespace(topic))]
        if wanted.get(input_name):
            chosen[input_name] = _wanted_topic(input_name, wanted[input_name], topics)
        elif enclosing:
            chosen[input_name] = max(enclosing, key=len)
        elif len(named_alike) == 1:
            chosen[input_name] = named_alike[0]
    return chosen


def _match_candidates(input_name: str, topics: list[str], taken: Collection[str]) -> list[str]:
    topics = [topic for topic in topics if topic not in taken]
    named_alike = [topic for topic in topics if f"/{topic}".endswith(f"/{input_name}")]
    if named_alike:
        return named_alike
    if input_name == "source/features":
        with_features = [topic for topic in topics if topic.endswith("features")]
        if with_features:
            return with_features
    takes_any_name = input_name in ("source/features", "transform", "odom")
    return topics if takes_any_name and len(topics) == 1 else []


def _topics_of_type(types: Names, *message_types: str) -> list[str]:
    return [topic for topic, message_type in types.items() if message_type in message_types]


def _without_compressed_copies(images: list[str]) -> list[str]:
    return [topic for topic in images if topic == base_topic(topic) or base_topic(topic) not in images]


def _calibration_candidates(image: str, streams: list[str], calibrations: list[str]) -> list[str]:
    """Those in the deepest namespace that also holds the image. Among them, the names decide if they can."""
    enclosing = [topic for topic in calibrations if image.startswith(_namespace(topic))]
    possible = [topic for topic in enclosing if not _is_of_another_camera(topic, image, streams)]
    nearest = _highest(possible, lambda topic: topic.count("/"))
    named = [topic for topic in nearest if _is_named_after(topic, image)]
    candidates = _highest(named, lambda topic: len(camera_words(topic))) if named else nearest
    if camera_info_beside(image) in candidates:
        return [camera_info_beside(image)]
    return candidates


def _is_of_another_camera(calibration: str, image: str, streams: list[str]) -> bool:
    if _is_named_after(calibration, image):
        return False
    return name_different_cameras(calibration, image) or any(_is_named_after(calibration, other) for other in streams)


def _is_named_after(calibration: str, image: str) -> bool:
    """As left_camera_info is after left_image. A plain camera_info suits any image in its namespace."""
    if _DEPTH_TOPIC.search(calibration.lower()) and not _DEPTH_TOPIC.search(image.lower()):
        return False
    return image.startswith(_namespace(calibration)) and camera_words(calibration) <= camera_words(image)


def _depth_candidates(image: str, cameras: list[str], depths: list[str]) -> list[str]:
    """The depth topics that are named more like the image than like any other camera, and aligned if any is."""
    other_cameras = [topic for topic in cameras if base_topic(topic) != base_topic(image)]
    own = []
    for depth in depths:
        is_closest = all(_shared_words(depth, image) > _shared_words(depth, other) for other in other_cameras)
        if is_closest and not name_different_cameras(depth, image):
            own.append(depth)
    registered = [topic for topic in own if _REGISTERED_DEPTH_TOPIC.search(topic)]
    return registered if registered else own


def _shared_words(depth: str, image: str) -> int:
    # Drivers call their depth image_rect whichever camera it is registered to.
    return len((camera_words(depth) & camera_words(image)) - {"rect"})


def _highest(topics: list[str], score: Callable[[str], int]) -> list[str]:
    best = max(map(score, topics), default=0)
    return [topic for topic in topics if score(topic) == best]


def _namespace(topic: str) -> str:
    """Up to and including the last slash."""
    return topic[: topic.rfind("/") + 1]


def _is_same_topic(first: str, second: str) -> bool:
    return first.strip("/") == second.strip("/")


def _wanted_image(input_name: str, wanted: str, images: list[str]) -> str:
    """The transport may be left out of the name. In sorted `images`, a raw topic comes before its compressed copy."""
    for topic in images:
        if _is_same_topic(topic, wanted) or _is_same_topic(base_topic(topic), wanted):
            return topic
    raise ValueError(_no_such_topic(input_name, wanted, images))


def _wanted_topic(input_name: str, wanted: str, topics: list[str]) -> str:
    matches = [topic for topic in topics if _is_same_topic(topic, wanted)]
    if len(matches) != 1:
        raise ValueError(_no_such_topic(input_name, wanted, topics))
    return matches[0]


def _only_candidate(input_name: str, candidates: list[str], topics: list[str]) -> str:
    if not candidates:
        raise TopicAbsentError(_no_clear_topic(input_name, topics))
    if len(candidates) > 1:
        raise ValueError(_no_clear_topic(input_name, topics))
    return candidates[0]


def _no_such_topic(input_name: str, wanted: str, topics: list[str]) -> str:
    return f"the bag has no topic {wanted} for {input_name}. {_listing(topics)}"


def _no_clear_topic(input_name: str, topics: list[str]) -> str:
    argument = short_name(input_name)
    flag = "topic" if input_name == "image" else argument.replace("_", "-")
    return f"the bag has no clear topic for {input_name}: name one with {argument}:= or --{flag}. {_listing(topics)}"


def _listing(topics: list[str]) -> str:
    names = ", ".join(topics) if topics else "none"
    return f"Topics of that type: {names}"
