"""Whatever can be replayed into the nodes: a bag, a video, or photos."""

import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

from numpy.typing import NDArray

from sold2_ros.messages import cdr, compose
from sold2_ros.messages.cdr import Record
from sold2_ros.messages.image import pixels_of
from sold2_ros.messages.types import COMPRESSED_IMAGE, IMAGE
from sold2_ros.recordings import bags
from sold2_ros.recordings.kinds import Kind, kind_of
from sold2_ros.recordings.photos import PHOTO_SUFFIXES, find_photos, read_photo
from sold2_ros.recordings.topics import TF_STATIC, Names, TopicAbsentError, camera_topics, match_topics, pose_topics
from sold2_ros.recordings.videos import Video

# Videos and photos have no headers, so their images are given this frame, and stamps from this time on.
CAMERA_FRAME = "camera_optical_frame"
START = 1_700_000_000 * 10**9
PHOTO_PERIOD = 10**9 // 5

LOGGED_SKIPS = 5  # For each input.
MAX_STATIC_TF_COPIES = 50
MIN_RATE = 1
MAX_RATE = 240
_TOPIC_CHOOSERS = {"line_detector": camera_topics, "match_diagnostics": match_topics}
NODES = tuple(_TOPIC_CHOOSERS)

ChooseTopics = Callable[[Collection[str]], Names]

log = logging.getLogger(__name__)


class Recording:
    """Yields records in order of time, each under the name of the input that it feeds, with images decompressed.

    `wanted` names topics, by input, or is a function that picks them from the bag's topics.
    Of the `nodes` asked for, those that the recording has nothing for are left out.
    `with_poses` adds the TF and odometry that place the camera.
    What cannot be read is passed over, so call `report_losses` after reading.
    """

    def __init__(
        self,
        path: Path,
        nodes: Sequence[str] = NODES,
        wanted: Names | ChooseTopics | None = None,
        with_poses: bool = False,
    ) -> None:
        self._source = _open_source(path)
        self._given = Counter[str]()  # Messages, by input, since reading last began.
        self._skipped = Counter[str]()
        contents = self._source.contents
        if wanted is None or not self._source.has_named_topics:
            wanted = {}
        elif callable(wanted):
            wanted = wanted(contents.types)

        self.nodes: list[str] = []
        self.topics: dict[str, str] = {}  # By input.
        absences = []
        for node in nodes:
            try:
                self.topics |= _TOPIC_CHOOSERS[node](contents.types, wanted)
                self.nodes.append(node)
            except TopicAbsentError as error:
                absences.append(error)
        if not self.nodes:
            for sentence in self._source.damage():
                log.warning("%s.", sentence)
            raise absences[0]
        if with_poses and "image" in self.topics:
            self.topics = pose_topics(contents.types, wanted, self.topics["image"]) | self.topics

        self.frames = contents.counts[self.topics["image"]] if "image" in self.topics else 0
        self.rate = _frames_per_second(self.frames, contents.seconds)

    def __iter__(self) -> Iterator[Record]:
        for record in self.as_stored():
            try:
                yield _decompressed(record) if record.type == COMPRESSED_IMAGE else record
            except ValueError as error:
                self.skip(record.topic, error)

    def as_stored(self) -> Iterator[Record]:
        """The same records, with compressed images left so."""
        self._given.clear()
        self._skipped.clear()
        for number, record in enumerate(self._source.records(self.topics)):
            if number == 0:
                for copy in self._needed_from_the_start(first_input=record.topic):
                    yield copy._replace(time=record.time)
            self._given[record.topic] += 1
            yield record

    def first_records(self, input_name: str, count: int) -> Iterator[Record]:
        """A look ahead, which counts nothing as read. There are none of an input that it lacks."""
        if input_name in self.topics:
            yield from islice(self._source.records({input_name: self.topics[input_name]}), count)

    def _needed_from_the_start(self, first_input: str) -> Iterator[Record]:
        """Calibration and static TF are often recorded after the data that needs them, so copies go ahead of it."""
        if first_input != "camera_info":
            yield from self.first_records("camera_info", 1)
        if TF_STATIC in self.topics:
            topic = self.topics[TF_STATIC]
            count = min(self._source.contents.counts[topic], MAX_STATIC_TF_COPIES)
            copies = list(self.first_records(TF_STATIC, count))
            yield from reversed(copies)  # So that a link which changes later starts with its first pose.

    def skip(self, input_name: str, error: ValueError) -> None:
        """Counts as lost a message that was given, but turned out to be unreadable."""
        self._skipped[input_name] += 1
        if self._skipped[input_name] <= LOGGED_SKIPS:
            log.warning("Skipped a message of %s: %s", self.topics[input_name], error)

    def report_losses(self) -> bool:
        """After reading to the end, logs what could not be read, and returns whether there was any."""
        damage = self._source.damage()
        counts = []
        for input_name, topic in self.topics.items():
            total = max(self._source.contents.counts[topic], self._given[input_name])
            lost = min(total - self._given[input_name] + self._skipped[input_name], total)
            if lost > 0:
                what = "frames" if input_name == "image" else f"messages of {topic}"
                counts.append(f"{lost} of {total} {what} could not be read")
        if damage and not counts:
            counts.append("It does not say how many messages are missing")
        for sentence in damage + counts:
            log.warning("%s.", sentence)
        return bool(counts)


class _Source(Protocol):
    has_named_topics: bool  # Only then can a user choose among them.

    @property
    def contents(self) -> bags.Contents: ...

    def damage(self) -> list[str]:
        """A sentence for each file that was found to be damaged."""

    def records(self, topics: Names) -> Iterator[Record]:
        """In order of time, each under the name of its input. `topics` gives the topic of each input."""


def _open_source(path: Path) -> _Source:
    kind = kind_of(path)
    if kind is Kind.VIDEO:
        return _VideoSource(path)
    if kind is Kind.PHOTOS and (path.is_dir() or path.suffix.lower() in PHOTO_SUFFIXES):
        return _PhotoSource(path)
    return _BagSource(path)


class _BagSource:
    has_named_topics = True

    def __init__(self, path: Path) -> None:
        self._bag = bags.Bag(path)
        self.contents = self._bag.contents

    def damage(self) -> list[str]:
        return self._bag.damage()

    def records(self, topics: Names) -> Iterator[Record]:
        for record in self._bag.records(topics.values()):
            for input_name, topic in topics.items():
                if topic == record.topic:
                    yield record._replace(topic=input_name)


class _VideoSource:
    has_named_topics = False

    def __init__(self, path: Path) -> None:
        self._path = path
        self._video = Video(path)

    @property
    def contents(self) -> bags.Contents:
        return _only_images(self._video.count, self._video.seconds)

    def damage(self) -> list[str]:
        return [f"{self._path} is cut short or damaged"] if self._video.is_damaged else []

    def records(self, topics: Names) -> Iterator[Record]:
        for time, frame in self._video:
            yield _image_record(START + time, frame)


class _PhotoSource:
    has_named_topics = False

    def __init__(self, path: Path) -> None:
        self._photos = find_photos(path)
        seconds = (len(self._photos) - 1) * PHOTO_PERIOD / 1e9
        self.contents = _only_images(len(self._photos), seconds)

    def damage(self) -> list[str]:
        return []  # An unreadable photo is named as it is skipped.

    def records(self, topics: Names) -> Iterator[Record]:
        for number, photo in enumerate(self._photos):
            try:
                yield _image_record(START + number * PHOTO_PERIOD, read_photo(photo))
            except (OSError, ValueError) as error:
                log.warning("Skipped: %s", error)


def _only_images(count: int, seconds: float) -> bags.Contents:
    return bags.Contents(types={"image": IMAGE}, counts={"image": count}, seconds=seconds)


def _image_record(time: int, pixels: NDArray[Any]) -> Record:
    header = compose.header(time, CAMERA_FRAME)
    return cdr.encoded(time, "image", compose.image(header, pixels))


def _frames_per_second(frames: int, seconds: float) -> float:
    seconds = max(seconds, 1e-3)  # A single frame takes no time.
    rate = round((frames - 1) / seconds, 2)
    return min(max(rate, MIN_RATE), MAX_RATE)


def _decompressed(record: Record) -> Record:
    message = cdr.decoded(record)
    return cdr.encoded(record.time, record.topic, compose.image(message.header, pixels_of(message)))
