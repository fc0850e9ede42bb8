"""Whatever can be replayed as a camera: a bag, photos, or the generated room."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sold2_ros.messages import bags
from sold2_ros.messages.bags import Record
from sold2_ros.photos import SUFFIXES, find_photos, read_photo
from sold2_ros.training import room

ROOM = "room"
FRAME = "camera_optical_frame"
START = 1_700_000_000 * 10**9
PHOTO_PERIOD = 10**9 // 5
ROOM_PERIOD = 10**9 // 30
ROOM_FRAMES = 90

log = logging.getLogger(__name__)


@contextmanager
def opened_recording(name: str) -> Iterator[Path]:
    """The path of that name, or, for `room` where no such path exists, a temporary bag of the generated room."""
    if name != ROOM or Path(name).exists():
        yield Path(name).expanduser()
        return
    with TemporaryDirectory() as folder:
        bags.write_bag(Path(folder, ROOM), _room_records())
        yield Path(folder, ROOM)


def camera_records(path: Path, topic: str = "") -> Iterator[Record]:
    """Images and calibration, in order of time, from a bag, a photo or a folder of photos."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist")
    is_bag = (path / "metadata.yaml").exists() if path.is_dir() else path.suffix.lower() not in SUFFIXES
    return bags.read_camera(path, topic) if is_bag else _photo_records(path)


def check_recording(path: Path, topic: str = "") -> None:
    """Raise now whatever would stop the replay, and spare the user the wait for the detector."""
    if not any(record.type == bags.IMAGE for record in camera_records(path, topic)):
        raise ValueError(f"{path} holds no readable image")


def _photo_records(path: Path) -> Iterator[Record]:
    for number, photo in enumerate(find_photos(path)):
        time = START + number * PHOTO_PERIOD
        try:
            yield bags.image_record(time, "/camera/image_raw", bags.header(time, FRAME), read_photo(photo))
        except (OSError, ValueError) as error:
            log.warning("Skipped: %s", error)


def _room_records() -> Iterator[Record]:
    for number in range(ROOM_FRAMES):
        time = START + number * ROOM_PERIOD
        header = bags.header(time, FRAME)
        yield bags.camera_info_record(time, "/camera/camera_info", header, room.CAMERA, room.WIDTH, room.HEIGHT)
        yield bags.image_record(time, "/camera/image_raw", header, room.render(number / ROOM_FRAMES))
