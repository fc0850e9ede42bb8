"""Train or fine-tune the compact model on unlabelled photos, a video or a bag."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_flags, given
from sold2_ros.cli.pictures import add_picture_arguments, picture_sources
from sold2_ros.lines.settings import Setup
from sold2_ros.training.recipe import Recipe

MAX_FRAMES = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_picture_arguments(parser)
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
    from sold2_ros.runtime.device import choose_device
    from sold2_ros.training.labels import teacher_of
    from sold2_ros.training.library import labelled_photos
    from sold2_ros.training.loop import first_model, train, trial_step

    recipe = Recipe.of(**given(options, Recipe))
    first_model(recipe)  # A bad --init is refused before minutes of labelling.
    setup = Setup(**given(options, Setup))
    device, _ = choose_device(setup.device, trial_step)
    sources = picture_sources(options, MAX_FRAMES)
    teacher = teacher_of(recipe.teacher, device)
    photos = labelled_photos(sources, options.output / "labels", recipe, teacher)
    weights = train(photos, options.output, recipe, device)
    print(f"Wrote {weights}. Use it with --model or model:=")
    return 0
