"""Writes the detector's results as JSON, JSON Lines or CSV. A result is a picture's labels and its tables."""

import csv
import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TextIO

COLUMNS = ("x1", "y1", "x2", "y2", "score")
TRACK_COLUMNS = (*COLUMNS, "id", "age")
DECIMALS_2D = 3
DECIMALS_3D = 4
DECIMALS_RAYS = 7
FORMULA_STARTS = "=+-@"


class Result(NamedTuple):
    labels: dict[str, Any]  # The first names the picture.
    segments: Any  # An array, with a row of `columns` each.
    segments_3d: tuple[Sequence[str], Any] | None = None  # The columns, and an array.
    columns: Sequence[str] = COLUMNS


def write_table(form: str, results: Iterable[Result], stream: TextIO) -> None:
    writers = {"json": _write_json, "jsonl": _write_json_lines, "csv": _write_csv}
    writers[form](results, stream)


def _write_json(results: Iterable[Result], stream: TextIO) -> None:
    stream.write("[")
    try:
        separator = "\n"
        for result in results:
            stream.write(separator + _json_object(result))
            separator = ",\n"
    finally:
        stream.write("\n]\n")  # An interrupted run still leaves valid JSON.


def _write_json_lines(results: Iterable[Result], stream: TextIO) -> None:
    for result in results:
        stream.write(_json_object(result) + "\n")
        stream.flush()


def _json_object(result: Result) -> str:
    labels = json.dumps(result.labels).removeprefix("{").removesuffix("}")
    members = [labels, f'"segments": {_json_rows(result.columns, result.segments, DECIMALS_2D)}']
    if result.segments_3d is not None:
        columns, table = result.segments_3d
        members.append(f'"segments_3d": {_json_rows(columns, table, DECIMALS_3D)}')
    return "{" + ", ".join(members) + "}"


def _json_rows(columns: Sequence[str], table: Any, decimals: int) -> str:
    """A list with an object for each row.

    One format string fills in the whole table: `json.dumps` of a frame's rows takes a fifth as long as detecting them.
    """
    row_format = "{" + ", ".join(f'"{name}": %.{_decimals_of(name, decimals)}f' for name in columns) + "}"
    table_format = "[" + ", ".join([row_format] * len(table)) + "]"
    return table_format % tuple(table.ravel().tolist())


def _decimals_of(column: str, usual: int) -> int:
    if column in ("id", "age", "direction"):
        return 0
    return DECIMALS_RAYS if column.startswith("ray_") else usual


def _write_csv(results: Iterable[Result], stream: TextIO) -> None:
    writer = csv.writer(stream)
    for number, result in enumerate(results):
        first_label = next(iter(result.labels))
        if number == 0:
            writer.writerow([first_label, *result.columns])
        picture = result.labels[first_label]  # A photo's path, or a frame's number.
        if isinstance(picture, str):
            picture = _safe_for_spreadsheets(picture)
        rows = result.segments.astype(float).round(DECIMALS_2D).tolist()
        scores_end = len(COLUMNS)  # Whole numbers follow.
        writer.writerows([picture, *row[:scores_end], *map(int, row[scores_end:])] for row in rows)


def _safe_for_spreadsheets(path: str) -> str:
    """The same path, in a form that a spreadsheet will not take for a formula."""
    if path[0] in FORMULA_STARTS or path[0].isspace():
        return f"./{path}"
    return path
