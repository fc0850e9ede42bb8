"""A command's outputs: their flags, their format, and that none overwrites an input, or an earlier one unasked."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TextIO

from sold2_ros.files import written_whole


def add_output_flags(parser: argparse.ArgumentParser, *formats: str, default: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Default: standard output.")
    parser.add_argument("--format", choices=formats, help=f"Default: as the output's suffix says, or else {default}.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist.")


def wants_format(options: argparse.Namespace, name: str) -> bool:
    """Whether the flag names this format or, without the flag, the output's suffix does."""
    return options.format == name if options.format else str(options.output).lower().endswith(f".{name}")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], overwrite: bool) -> None:
    taken = {each.resolve(): "one of the inputs" for each in inputs}
    for output in filter(None, outputs):
        if output.resolve() in taken:
            raise ValueError(f"{output} is {taken[output.resolve()]}")
        if output.exists() and not output.is_file():
            raise ValueError(f"{output} is not a plain file")
        if output.exists() and not overwrite:
            raise FileExistsError(f"{output} exists: pass --overwrite to replace it")
        taken[output.resolve()] = "named for two outputs"


def check_bag_folder(output: Path, source: Path, overwrite: bool) -> None:
    """Replacing a bag removes its folder, so that must hold nothing but a bag, and not the input."""
    if source.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"{output} is the input, or holds it")
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists: pass --overwrite to replace it")
    own = ("metadata.yaml", f"{output.name}.db3")
    if output.exists() and not (output.is_dir() and all(each.name in own for each in output.iterdir())):
        raise FileExistsError(f"{output} holds more than a bag that this command wrote, and is left alone")


@contextmanager
def growing_output(path: Path | None) -> Iterator[TextIO]:
    """The file itself, which keeps what was written however the run ends, or standard output."""
    if path is None:
        yield sys.stdout
        return
    with path.open("w", encoding="utf-8", errors="surrogateescape") as file:
        yield file


@contextmanager
def opened_output(path: Path | None) -> Iterator[TextIO]:
    """The file, which appears once it is whole, or standard output."""
    with written_whole(path) if path else nullcontext() as partial, growing_output(partial) as stream:
        yield stream
