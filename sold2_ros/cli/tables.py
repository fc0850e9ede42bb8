"""Writes the detector's results as JSON, JSON Lines or CSV. A result is a picture's labels and its tables."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TextIO

COLUMNS = ("x1", "y1", "x2", "y2", "score")


class Result(NamedTuple):
    labels: dict[str, Any]  # The first names the picture.
    segments: Any  # An array, with a row of COLUMNS each.
    segments_3d: tuple[Sequence[str], Any] | None = None  # The columns, and an array.


def write_table(form: str, results: Iterable[Result], stream: TextIO) -> None:
    {"json": _write_json, "jsonl": _write_json_lines, "csv": _write_csv}[form](results, stream)


def _json(result: Result) -> str:
    tables = {"segments": _objects(COLUMNS, result.segments, 3)}
    if result.segments_3d:
        tables["segments_3d"] = _objects(*result.segments_3d, 4)
    return json.dumps(result.labels)[:-1] + "".join(f', "{name}": [{rows}]' for name, rows in tables.items()) + "}"


def _objects(columns: Sequence[str], table: Any, digits: int) -> str:
    """One format for the whole table: `json.dumps` of a frame's rows takes a fifth as long as detecting them."""
    row = "{" + ", ".join(f'"{name}": %.{digits}f' for name in columns) + "}"
    return ", ".join([row] * len(table)) % tuple(table.ravel().tolist())


def _write_json(results: Iterable[Result], stream: TextIO) -> None:
    stream.write("[")
    try:
        for number, result in enumerate(results):
            stream.write(("," if number else "") + "\n" + _json(result))
    finally:
        stream.write("\n]\n")


def _write_json_lines(results: Iterable[Result], stream: TextIO) -> None:
    for result in results:
        stream.write(_json(result) + "\n")
        stream.flush()


def _write_csv(results: Iterable[Result], stream: TextIO) -> None:
    writer = csv.writer(stream)
    for number, result in enumerate(results):
        key, name = next(iter(result.labels.items()))
        if not number:
            writer.writerow([key, *COLUMNS])
        if isinstance(name, str) and (name[0] in "=+-@" or name[0].isspace()):
            name = f"./{name}"  # The same path, which a spreadsheet will not take for a formula.
        writer.writerows([name, *row] for row in result.segments.astype(float).round(3).tolist())
