"""The pictures of a folder, a video or a bag, for training and for scoring."""

from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

from sold2_ros.messages.cdr import Record, decoded
from sold2_ros.messages.image import pixels_of
from sold2_ros.recordings.photos import find_photos, read_photo
from sold2_ros.recordings.recording import Recording


class Source(NamedTuple):
    """A picture that has not been read yet. Reading a damaged one raises OSError or ValueError."""

    name: str
    read: Callable[[], NDArray[Any]]
    file: Path | None = None  # A frame has none.


def photos_of(folder: Path) -> list[Source]:
    return [Source(str(photo), partial(read_photo, photo), photo) for photo in find_photos(folder)]


def frames_of(path: Path, topic: str | None, max_frames: int) -> list[Source]:
    """Frames spread evenly through a recording, because neighbouring ones are much alike."""
    recording = Recording(path, ["line_detector"], {"image": topic or ""})
    images = (record for record in recording.as_stored() if record.topic == "image")
    stride = recording.frames // max_frames + 1
    chosen = list(islice(images, 0, None, stride))
    recording.report_losses()
    return [Source(f"a frame of {path}", partial(_pixels, record)) for record in chosen]


def _pixels(record: Record) -> NDArray[Any]:
    return pixels_of(decoded(record))
