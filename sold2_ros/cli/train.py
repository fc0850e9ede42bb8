"""Train the compact model on unlabelled photos."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_flags, given
from sold2_ros.lines.settings import Setup
from sold2_ros.training.recipe import Recipe


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("photos", type=Path, metavar="PHOTO_FOLDER")
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        default=Path("runs/compact"),
        metavar="FOLDER",
        help="Holds the labels, the checkpoint and model.safetensors. The same command resumes. Default: %(default)s.",
    )
    add_flags(parser, "device", Setup, only="device")
    add_flags(parser, "recipe", Recipe)


def run(options: argparse.Namespace) -> int:
    from sold2_ros.device import choose_device
    from sold2_ros.training.loop import train

    recipe = Recipe(**given(options, Recipe))
    device, _ = choose_device(Setup(**given(options, Setup)).device)
    weights = train(options.photos, options.output, recipe, device)
    print(f"Wrote {weights}. Use it with --model or model:=")
    return 0
