"""Find line segments in image files and folders."""

import argparse
import csv
import json
import logging
import os
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from sold2_ros.cli.flags import add_detector_flags, given
from sold2_ros.cli.outputs import add_output_flags, check_outputs, opened_output, wants_format
from sold2_ros.lines.settings import Settings, Setup

COLUMNS = ("x1", "y1", "x2", "y2", "score")
OVERLAY_SUFFIX = ".lines.png"

Result = dict[str, Any]
log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="PATH", help="An image, or a folder to search.")
    add_output_flags(parser, "json", "csv")
    parser.add_argument("--overlays", type=Path, metavar="FOLDER", help=f"Draw each image as NAME{OVERLAY_SUFFIX}.")
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    from tqdm import tqdm

    from sold2_ros.lines.detector import LineDetector
    from sold2_ros.lines.overlay import draw_overlay
    from sold2_ros.photos import read_photo, write_picture

    setup, changes = Setup(**given(options, Setup)), given(options, Settings)
    photos = _photos(options.inputs)
    overlays = _overlay_paths(photos, options.overlays) if options.overlays else {}
    check_outputs([*overlays.values(), options.output], photos, options.overwrite)
    detector = LineDetector(setup.model, setup.device, setup.settings())
    detector.settings = replace(detector.settings, **changes)
    unreadable = []

    def results() -> Iterator[Result]:
        for path in tqdm(photos, unit="image", delay=1, disable=None):
            try:
                image = read_photo(path)
            except (OSError, ValueError) as error:
                log.error("Skipped: %s", error)
                unreadable.append(path)
                continue
            segments = detector(image)
            if overlays:
                write_picture(overlays[path], draw_overlay(image, segments))
            rows = segments.table().astype(float).round(3).tolist()
            yield {"image": str(path), "width": image.shape[1], "height": image.shape[0], "segments": rows}

    with opened_output(options.output) as stream:
        (_write_csv if wants_format(options, "csv") else _write_json)(results(), stream)
    return 1 if unreadable else 0


def _photos(inputs: list[Path]) -> list[Path]:
    """Each image once, without the overlays that an earlier run left in a folder."""
    from sold2_ros.photos import find_photos

    found = [each for path in inputs for each in find_photos(path) if each == path or OVERLAY_SUFFIX not in each.name]
    if not found:
        raise ValueError(f"found no images but overlays ({OVERLAY_SUFFIX})")
    return list({os.path.abspath(each): each for each in found}.values())


def _overlay_paths(photos: list[Path], folder: Path) -> dict[Path, Path]:
    """Subfolders and suffixes are kept, so no two images share an overlay."""
    root = os.path.commonpath([os.path.abspath(each.parent) for each in photos])
    return {each: folder / f"{os.path.relpath(each, root)}{OVERLAY_SUFFIX}" for each in photos}


def _write_json(results: Iterable[Result], stream: TextIO) -> None:
    stream.write("[")
    for number, result in enumerate(results):
        segments = [dict(zip(COLUMNS, row, strict=True)) for row in result["segments"]]
        stream.write(("," if number else "") + "\n" + json.dumps(result | {"segments": segments}))
    stream.write("\n]\n")


def _write_csv(results: Iterable[Result], stream: TextIO) -> None:
    writer = csv.writer(stream)
    writer.writerow(["image", *COLUMNS])
    for result in results:
        name = result["image"]
        if name[0] in "=+-@" or name[0].isspace():
            name = f"./{name}"  # The same path, which a spreadsheet will not take for a formula.
        writer.writerows([name, *row] for row in result["segments"])
