"""Whatever can be replayed into the nodes: a bag, or photos."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path

from sold2_ros.messages import bags, compose
from sold2_ros.messages.bags import Record
from sold2_ros.messages.image import compressed_pixels
from sold2_ros.messages.topics import COMPRESSED_IMAGE, IMAGE, Names, TopicAbsentError, camera_topics, match_topics
from sold2_ros.photos import SUFFIXES, find_photos, read_photo

CAMERA_FRAME = "camera_optical_frame"
START = 1_700_000_000 * 10**9
PHOTO_PERIOD = 10**9 // 5
_CHOOSERS = {"line_detector": camera_topics, "match_diagnostics": match_topics}
NODES = tuple(_CHOOSERS)

log = logging.getLogger(__name__)


class Recording:
    """Yields records in order of time, each under the name of the input that it feeds, with images decompressed.

    `wanted` names topics, by input. Of the `nodes` asked for, those that the recording has nothing for are left out.
    """

    def __init__(self, path: Path, nodes: Sequence[str] = NODES, wanted: Names | None = None) -> None:
        if not path.exists():
            raise FileNotFoundError(f"{path} does not exist")
        self._path = path
        is_bag = (path / "metadata.yaml").exists() if path.is_dir() else path.suffix.lower() not in SUFFIXES
        self._photos = [] if is_bag else find_photos(path)
        types = bags.topic_types(path) if is_bag else {"image": IMAGE}
        self.nodes: list[str] = []
        self.topics: dict[str, str] = {}  # By input.
        absences = []
        for node in nodes:
            try:
                self.topics |= _CHOOSERS[node](types, (wanted or {}) if is_bag else {})
                self.nodes.append(node)
            except TopicAbsentError as error:
                absences.append(error)
        if not self.nodes:
            raise absences[0]

    def __iter__(self) -> Iterator[Record]:
        for number, photo in enumerate(self._photos):
            time = START + number * PHOTO_PERIOD
            try:
                yield bags.encoded(time, "image", compose.image(compose.header(time, CAMERA_FRAME), read_photo(photo)))
            except (OSError, ValueError) as error:
                log.warning("Skipped: %s", error)
        for record in () if self._photos else bags.read_bag(self._path, self.topics.values()):
            try:
                raw = _decompressed(record) if record.type == COMPRESSED_IMAGE else record
            except ValueError as error:
                log.warning("Skipped a frame of %s: %s", record.topic, error)
                continue
            yield from (raw._replace(topic=name) for name, topic in self.topics.items() if topic == record.topic)


def _decompressed(record: Record) -> Record:
    message = bags.decoded(record)
    return bags.encoded(record.time, record.topic, compose.image(message.header, compressed_pixels(message)))
