"""Train the compact model, or the line descriptor, on unlabelled photos, a video or a bag."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_flags, given, refuse_flags
from sold2_ros.cli.pictures import add_picture_arguments, picture_sources
from sold2_ros.lines.settings import Setup
from sold2_ros.setting import specs
from sold2_ros.training.descriptor.recipe import DescriptorRecipe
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
    parser.add_argument(
        "--descriptor",
        action="store_true",
        help="Train the line descriptor instead, into descriptor.safetensors. Of the recipe it takes only --steps "
        f"({DescriptorRecipe.steps}), --learning-rate ({DescriptorRecipe.learning_rate}) and --seed.",
    )
    add_flags(parser, "device", Setup, only="device")
    add_flags(parser, "recipe", Recipe)


def run(options: argparse.Namespace) -> int:
    return _train_descriptor(options) if options.descriptor else _train_detector(options)


def _train_descriptor(options: argparse.Namespace) -> int:
    from sold2_ros.runtime.device import choose_device
    from sold2_ros.training.descriptor.loop import train_descriptor, trial_step
    from sold2_ros.training.descriptor.photos import photos_with_segments

    refuse_flags(options, [name for name in specs(Recipe) if name not in specs(DescriptorRecipe)], "with --descriptor")
    recipe = DescriptorRecipe(**given(options, DescriptorRecipe))
    device, _ = choose_device(Setup(**given(options, Setup)).device, trial_step)
    photos = photos_with_segments(picture_sources(options, MAX_FRAMES))
    weights = train_descriptor(photos, options.output, recipe, device)
    print(f"Wrote {weights}. Use it with --descriptor or descriptor:=")
    return 0


def _train_detector(options: argparse.Namespace) -> int:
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
