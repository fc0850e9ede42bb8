"""Asks the ROS graph why a topic is silent."""

from rclpy.node import Node
from rclpy.qos import QoSCompatibility, ReliabilityPolicy, qos_check_compatible

from sold2_ros.messages.types import COMPRESSED_IMAGE, IMAGE
from sold2_ros.nodes.common.adaptive_subscription import AdaptiveSubscription
from sold2_ros.nodes.dds_profile import MIN_SOCKET_BYTES, has_large_sockets
from sold2_ros.recordings.topics import base_topic

MAX_LISTED = 8
IMAGE_TYPES = {IMAGE, COMPRESSED_IMAGE}


def why_silent(node: Node, name: str, subscription: AdaptiveSubscription) -> str:
    """A sentence or two for the input of that `name`."""
    publishers = node.get_publishers_info_by_topic(subscription.topic)
    if not publishers:
        return _without_publisher(node, name, subscription)
    offers = [publisher.qos_profile for publisher in publishers if publisher.topic_type == subscription.kind]
    if not offers:
        return _with_another_type(name, subscription, publishers[0].topic_type)
    verdicts = [qos_check_compatible(offer, request) for offer in offers for request in subscription.profiles()]
    if all(verdict == QoSCompatibility.ERROR for verdict, _ in verdicts):
        _, reason = verdicts[0]
        return f"Its QoS is incompatible: {reason.removeprefix('ERROR: ').rstrip(';')}. Check qos_overrides."
    sentence = "Its publisher sends nothing, or what it sends is lost on the way."
    if not has_large_sockets() and any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
        return f"{sentence} For large best-effort messages, set net.core.rmem_max to {MIN_SOCKET_BYTES} and restart."
    return sentence


def _with_another_type(name: str, subscription: AdaptiveSubscription, published_type: str) -> str:
    sentence = f"It carries {published_type}, not {subscription.kind}."
    if {published_type, subscription.kind} == IMAGE_TYPES:
        return f"{sentence} {_transport_advice(name, subscription.topic)}"
    return sentence


def _without_publisher(node: Node, name: str, subscription: AdaptiveSubscription) -> str:
    kinds = IMAGE_TYPES if subscription.kind in IMAGE_TYPES else {subscription.kind}
    own_prefix = f"{node.get_fully_qualified_name()}/"
    topics = sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if kinds.intersection(types) and not topic.startswith(own_prefix) and node.count_publishers(topic)
    )
    other_transports = [topic for topic in topics if base_topic(topic) == base_topic(subscription.topic)]
    if other_transports:
        # image_transport offers every transport on every topic, whether or not it can work.
        suited = [topic for topic in other_transports if topic.endswith("Depth") == (name == "depth")]
        best = suited[0] if suited else other_transports[0]
        return f"Only {best} is published. {_transport_advice(name, best)}"
    listed = ", ".join(topics[:MAX_LISTED]) if topics else "none"
    if len(topics) > MAX_LISTED:
        listed += " and more"
    return f"It has no publisher. Topics of its kind: {listed}."


def _transport_advice(name: str, topic: str) -> str:
    compressed = "compressedDepth" if name == "depth" else "compressed"
    return f"Set {name}_transport to {'raw' if topic == base_topic(topic) else compressed}."
