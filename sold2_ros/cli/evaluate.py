"""Score the detector beside OpenCV's LSD on your own photos, video or bag."""

import argparse
import json
import logging
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sold2_ros.cli.flags import add_flags, detector_of, model_files
from sold2_ros.cli.outputs import add_output_flags, check_outputs, chosen_format, opened_output
from sold2_ros.cli.pictures import add_picture_arguments, picture_sources
from sold2_ros.lines.settings import Settings, Setup

if TYPE_CHECKING:
    from sold2_ros.evaluation.evaluate import Figures
    from sold2_ros.evaluation.scores import Detect
    from sold2_ros.lines.detector import LineDetector
    from sold2_ros.recordings.pictures import Source

MAX_FRAMES = 100
MIN_COLUMN_WIDTH = 9
DEFAULT_PICTURE = "evaluation_%Y-%m-%d_%H-%M-%S.png"
EARLIER_PICTURES = "evaluation_????-??-??_??-??-??.png"  # They may lie among the photos.

log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_picture_arguments(parser)
    add_output_flags(parser, "table", "json", default="table")
    parser.add_argument(
        "--picture",
        type=Path,
        metavar="FILE.png",
        help="Each detector on one photo, as it is and dimmed. Default: a new evaluation_DATE_TIME.png.",
    )
    parser.add_argument(
        "--model",
        action="append",
        dest="models",
        metavar="MODEL",
        help="compact, wireframe or the path of a weights file. Repeat it to compare several. Default: compact.",
    )
    add_flags(parser, "device", Setup, only="device")
    add_flags(parser, "preset", Setup, only="preset")
    add_flags(parser, "settings (each changes the preset; the defaults shown are those of ridge)", Settings)


def run(options: argparse.Namespace) -> int:
    from sold2_ros.evaluation.evaluate import evaluate_photos
    from sold2_ros.evaluation.label_files import label_file
    from sold2_ros.evaluation.lsd import lsd_segments
    from sold2_ros.evaluation.picture import comparison_picture
    from sold2_ros.recordings.photos import write_picture

    form = chosen_format(options, {".json": "json"}, "table", picture_flag="--picture")
    sources = [source for source in picture_sources(options, MAX_FRAMES) if not _is_earlier_picture(source)]
    options_by_column = _options_by_column(options)
    picture_path = options.picture or Path(time.strftime(DEFAULT_PICTURE))
    if picture_path.suffix.lower() != ".png":
        raise ValueError(f"{picture_path} must end in .png")
    photos = [source.file for source in sources if source.file is not None]
    weights = [file for own_options in options_by_column.values() for file in model_files(own_options)]
    inputs = [options.input, *photos, *map(label_file, photos), *weights]
    check_outputs([options.output, picture_path], inputs, options.overwrite)

    ours = {column: detector_of(own_options) for column, own_options in options_by_column.items()}
    max_side = min(detector.settings.max_side for detector in ours.values())
    detectors = {column: _warmed_up(detector) for column, detector in ours.items()} | {"LSD": lsd_segments}
    figures, middle_photo = evaluate_photos(sources, detectors, max_side)
    picture = comparison_picture(middle_photo, detectors)

    with opened_output(options.output) as stream:
        print(json.dumps(figures) if form == "json" else _table(figures), file=stream)
    write_picture(picture_path, picture)
    log.info("Drew %s", picture_path)
    return 0


def _is_earlier_picture(source: "Source") -> bool:
    return source.file is not None and source.file.match(EARLIER_PICTURES)


def _options_by_column(options: argparse.Namespace) -> dict[str, argparse.Namespace]:
    """The options with one model each. Several models' columns are named after them."""
    models = options.models or [Setup.model]
    columns = models if len(models) > 1 else ["sold2_ros"]
    return {
        column: argparse.Namespace(**vars(options), model=model) for column, model in zip(columns, models, strict=True)
    }


def _warmed_up(detector: "LineDetector") -> "Detect":
    detector.warm_up()
    return lambda photo: detector(photo).endpoints


def _table(figures: dict[str, "Figures"]) -> str:
    """A column for each detector, and a row for each figure."""
    widths = [max(len(column), MIN_COLUMN_WIDTH) for column in figures]
    rows = [_row("", list(figures), widths)]
    for name in figures["LSD"]:
        values = [column[name] for column in figures.values()]
        rows.append(_row(name, ["" if value is None else f"{value:.3f}" for value in values], widths))
    return "\n".join(rows)


def _row(name: str, cells: list[str], widths: list[int]) -> str:
    return f"{name:10}" + "".join(f"  {cell:>{width}}" for cell, width in zip(cells, widths, strict=True))
