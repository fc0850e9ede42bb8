"""A command's outputs: their flags, their format, and that none overwrites an input, or an earlier one unasked."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from sold2_ros.files import writing, written_whole

# These promise a format, so no other is written under them unless --format asks for it.
FORMAT_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".jfif", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
    *(".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm"),
    *(".bag", ".db3", ".mcap"),
    *(".csv", ".h5", ".html", ".json", ".jsonl", ".mat", ".npy", ".npz", ".parquet", ".pkl", ".tsv", ".xlsx", ".xml"),
    *(".dxf", ".gz", ".pcd", ".pdf", ".ply", ".svg", ".yaml", ".yml", ".zip"),
}


def add_output_flags(parser: argparse.ArgumentParser, *formats: str, default: str) -> None:
    parser.add_argument("-o", "--output", type=Path, metavar="PATH", help="Default: standard output.")
    parser.add_argument("--format", choices=formats, help=f"Default: as the output's suffix says, or else {default}.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist.")


def chosen_format(options: argparse.Namespace, by_suffix: Mapping[str, str], default: str, picture_flag: str) -> str:
    """The format that the flag names or, without the flag, that the output's suffix does."""
    suffix = options.output.suffix.lower() if options.output else ""
    if options.format is not None:
        return str(options.format)
    if suffix in by_suffix:
        return by_suffix[suffix]
    if suffix in FORMAT_SUFFIXES:
        raise ValueError(
            f"--output does not write {suffix} files: use {', '.join(by_suffix)} or --format, "
            f"and {picture_flag} for a picture"
        )
    return default


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path], overwrite: bool) -> None:
    """Raises unless each output may be written. None stands for standard output."""
    input_files = {_identity(path) for path in inputs}
    output_files = set()
    for output in outputs:
        if output is None:
            continue
        file = _identity(output)
        if file in input_files:
            raise ValueError(f"{output} is one of the inputs")
        if file in output_files:
            raise ValueError(f"{output} is named for two outputs")
        if output.exists() and not output.is_file():
            raise ValueError(f"{output} is not a plain file")
        _check_overwrite(output, overwrite)
        output_files.add(file)


def settings_files(*paths: str | None) -> list[Path]:
    """The files that settings such as a mask name. They are inputs too."""
    return [Path(path).expanduser() for path in paths if path]


def _identity(path: Path) -> tuple[int, int] | Path:
    """It is the same for every name of one file, hard links included."""
    if not path.exists():
        return path.resolve()
    status = path.stat()
    return status.st_dev, status.st_ino


def check_bag_folder(output: Path, source: Path, overwrite: bool) -> None:
    """A folder that exists must hold nothing but a bag of ours, and not the input."""
    if source.resolve().is_relative_to(output.resolve()):
        raise ValueError(f"{output} is the input, or holds it")
    _check_overwrite(output, overwrite)
    if output.exists() and not _holds_only_our_bag(output):
        raise FileExistsError(f"{output} holds more than a bag that this command wrote, and is left alone")


def _check_overwrite(output: Path, overwrite: bool) -> None:
    if output.exists() and not overwrite:
        raise FileExistsError(f"{output} exists: pass --overwrite to replace it")


def _holds_only_our_bag(folder: Path) -> bool:
    bag_files = ("metadata.yaml", f"{folder.name}.db3")
    return folder.is_dir() and all(file.name in bag_files for file in folder.iterdir())


@contextmanager
def growing_output(path: Path | None) -> Iterator[TextIO]:
    """The file itself, which keeps what was written however the run ends, or standard output."""
    if path is None:
        with writing("standard output"):
            yield sys.stdout
        return
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _open_text(path) as file:
            yield file


@contextmanager
def opened_output(path: Path | None) -> Iterator[TextIO]:
    """The file, which appears once it is whole, or standard output."""
    if path is None:
        with growing_output(None) as stream:
            yield stream
        return
    with written_whole(path) as partial, _open_text(partial) as file:
        yield file


def _open_text(path: Path) -> TextIO:
    return path.open("w", encoding="utf-8", errors="surrogateescape")
