"""Match the lines of two photos, and draw the matches."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sold2_ros.cli.flags import add_detector_flags, add_flags, detector_of, model_files
from sold2_ros.cli.outputs import check_outputs, opened_output, settings_files
from sold2_ros.cli.tables import DECIMALS_2D
from sold2_ros.pipelines.lines.settings import Description

if TYPE_CHECKING:
    from sold2_ros.lines.matching.matcher import Matches
    from sold2_ros.lines.segments import Segments


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, nargs=2, metavar="PHOTO", help="Two views of one scene.")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("matches.png"),
        metavar="PNG",
        help="The photos side by side, with each match in a colour of its own. Default: %(default)s.",
    )
    parser.add_argument("--json", type=Path, metavar="PATH", help="Also write the ends and the score of each match.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist.")
    add_flags(parser, "descriptor", Description)
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    from sold2_ros.lines.images.overlay import draw_matches
    from sold2_ros.lines.matching.matcher import LineMatcher
    from sold2_ros.recordings.photos import read_photo, write_picture

    if options.output.suffix.lower() != ".png":
        raise ValueError(f"--output is a picture, and must end in .png, unlike {options.output}")
    inputs = options.photos + model_files(options) + settings_files(options.descriptor)
    check_outputs([options.output, options.json], inputs, options.overwrite)
    first_image, second_image = map(read_photo, options.photos)

    matcher = LineMatcher(detector_of(options), options.descriptor or None)
    first, second = matcher.describe(first_image), matcher.describe(second_image)
    matches = matcher.match(first, second)

    write_picture(options.output, draw_matches(first_image, first, second_image, second, matches.indices))
    if options.json:
        with opened_output(options.json) as stream:
            document = {"images": list(map(str, options.photos)), "matches": _rows(first, second, matches)}
            stream.write(json.dumps(document) + "\n")
    print(f"{len(matches)} matches between {len(first)} and {len(second)} segments. Wrote {options.output}")
    return 0


def _rows(first: "Segments", second: "Segments", matches: "Matches") -> list[dict[str, Any]]:
    columns = first.endpoints[matches.indices[:, 0]], second.endpoints[matches.indices[:, 1]], matches.scores
    rounded = [column.astype(float).round(DECIMALS_2D).tolist() for column in columns]
    return [dict(zip(("first", "second", "score"), row, strict=True)) for row in zip(*rounded, strict=True)]
