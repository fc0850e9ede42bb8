"""The input of the commands that take single pictures from a folder, a video or a bag."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from sold2_ros.cli.flags import refuse_flags

if TYPE_CHECKING:
    from sold2_ros.recordings.pictures import Source


def add_picture_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", type=Path, metavar="PATH", help="A folder of photos, a video or a bag.")
    parser.add_argument("--topic", help="The bag's image topic, if it has several cameras.")


def picture_sources(options: argparse.Namespace, max_frames: int) -> list["Source"]:
    from sold2_ros.recordings.kinds import Kind, kind_of
    from sold2_ros.recordings.pictures import frames_of, photos_of

    kind = kind_of(options.input)
    if kind is not Kind.BAG:
        refuse_flags(options, ["topic"], f"for {kind.value}: it is for a bag")
    if kind is Kind.PHOTOS:
        return photos_of(options.input)
    return frames_of(options.input, options.topic, max_frames)
