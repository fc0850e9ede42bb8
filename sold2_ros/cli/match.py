"""Report how well point features match, for a bag or a pair of .pcd, .ply or .npz files."""

import argparse
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from sold2_ros.cli.flags import add_flags, given, refuse_flags
from sold2_ros.cli.outputs import add_output_flags, check_outputs, chosen_format, opened_output
from sold2_ros.clouds.settings import MatchSetup, Scoring, Thresholds
from sold2_ros.recordings.topics import MATCH_INPUTS, TF, TF_INPUTS, short_name

if TYPE_CHECKING:
    from sold2_ros.clouds.comparer import Comparer
    from sold2_ros.clouds.report import Report

COLUMNS = ("loss", "floor", "shuffled_loss", "auc", "top1", "pir", "chance_pir")
CONSENSUS_COLUMNS = ("inliers", "rotation_error", "translation_error")
SCAN_SUFFIXES = (".npz", ".pcd", ".ply")
MIN_COLUMN_WIDTH = 6
PLOT_SUFFIXES = (".png", ".svg", ".pdf")
MOUNT_FLAGS = ("mount_frame", "mount_x", "mount_y", "mount_z", "mount_roll", "mount_pitch", "mount_yaw")
# The flags that have an effect only if this input of a bag is read.
FLAGS_BY_INPUT = {
    "transform": ("transform_tolerance",),
    "odom": ("max_odom_gap", *MOUNT_FLAGS),
    TF: ("tf_fixed_frame",),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", type=Path, metavar="BAG|REFERENCE")
    parser.add_argument("second", type=Path, nargs="?", metavar="SOURCE")
    add_output_flags(parser, "table", "json", default="table")
    parser.add_argument("--plot", type=Path, metavar="FILE", help="A .png, .svg or .pdf.")
    topics = parser.add_argument_group("a bag's topics")
    for name in MATCH_INPUTS:
        flag = f"--{short_name(name).replace('_', '-')}"
        text = f"Default: the topic that ends in {name}."
        if name == "transform":
            text += " For two files, a file with the 4x4 matrix from source to reference."
        topics.add_argument(flag, dest=name, metavar="TOPIC", help=text)
    add_flags(parser, "inputs", MatchSetup)
    add_flags(parser, "scoring (each changes the preset; the defaults shown are those of indoor)", Scoring)
    add_flags(parser, "levels", Thresholds)


def run(options: argparse.Namespace) -> int:
    # These are imported late, so that --help does not wait for torch.
    from sold2_ros.clouds.comparer import Comparer
    from sold2_ros.clouds.trial import check_device
    from sold2_ros.runtime.device import choose_device

    setup = MatchSetup(**given(options, MatchSetup))
    scoring = replace(setup.scoring(), **given(options, Scoring))
    thresholds = Thresholds(**given(options, Thresholds))
    _check_output_paths(options)
    form = chosen_format(options, {".json": "json"}, "table", picture_flag="--plot")
    device, _ = choose_device(setup.device, check_device)
    if setup.use_fpfh:
        refuse_flags(options, ["descriptor_field", "pool"], "with --use-fpfh")
    compare = Comparer(scoring, thresholds, setup.pool, device)

    if options.second is not None:
        return _match_files(options, form, setup, compare)
    if options.first.suffix.lower() in SCAN_SUFFIXES:
        raise ValueError("give two files: the reference, then the source")
    return _match_bag(options, form, setup, compare)


def level_counts(reports: Sequence["Report"]) -> str:
    counts = Counter(report.level for report in reports)
    return f"{len(reports)} pairs: " + ", ".join(f"{counts[level]} {level.name}" for level in sorted(counts))


def _check_output_paths(options: argparse.Namespace) -> None:
    inputs = [options.first, *options.first.glob("*")]  # A bag may be a folder of files.
    if options.second is not None:
        inputs.append(options.second)
        if options.transform and Path(options.transform).exists():
            inputs.append(Path(options.transform))
    check_outputs([options.output, options.plot], inputs, options.overwrite)
    if options.plot is not None and options.plot.suffix.lower() not in PLOT_SUFFIXES:
        raise ValueError(f"{options.plot} must end in .png, .svg or .pdf")


def _match_files(options: argparse.Namespace, form: str, setup: MatchSetup, compare: "Comparer") -> int:
    from sold2_ros.recordings.scan_files import read_pair

    pose_flags = chain.from_iterable(FLAGS_BY_INPUT.values())
    topic_flags = [name for name in MATCH_INPUTS if name != "transform"]
    refuse_flags(options, [*topic_flags, *pose_flags, "scan_gap", "max_wait"], "for files: it is for a bag")
    if setup.pose in ("identity", "none"):
        refuse_flags(options, ["transform"], f"with --pose {setup.pose}")
    if setup.pose in ("odom", "tf"):
        raise ValueError(f"--pose {setup.pose} is for a bag: files have no odometry or TF")
    if setup.against == "earlier":
        raise ValueError("--against earlier is for a bag: the first file is the reference")
    transform_file = Path(options.transform) if options.transform else None
    reference, source, transform = read_pair(options.first, options.second, setup, transform_file)
    report = compare(reference, source, transform).report
    text = _report_as_json(report) if form == "json" else _report_as_text(report)
    _write_outputs(options, text, times=[0.0], reports=[report])
    return 0


def _match_bag(options: argparse.Namespace, form: str, setup: MatchSetup, compare: "Comparer") -> int:
    """Returns the exit status, which is 1 if any message could not be read."""
    from sold2_ros.pipelines.matching.offline import score_recording
    from sold2_ros.recordings.recording import Recording

    topics = {name: getattr(options, name) for name in MATCH_INPUTS}
    recording = Recording(options.first, ["match_diagnostics"], topics)
    _refuse_unused_inputs(options, setup, recording.topics)
    times, reports = score_recording(recording, setup, compare)
    text = _series_as_json(times, reports) if form == "json" else _series_as_table(times, reports)
    _write_outputs(options, text, times, reports)
    return 1 if recording.report_losses() else 0


def _refuse_unused_inputs(options: argparse.Namespace, setup: MatchSetup, present: Collection[str]) -> None:
    from sold2_ros.pipelines.matching.pipeline import MatchPipeline

    pipeline = MatchPipeline(setup, is_published=lambda name: name in present)
    pose_origin = pipeline.pose_origin()
    for name, flags in FLAGS_BY_INPUT.items():
        if name != pose_origin:
            topic_flags = [] if name == TF else [name]
            refuse_flags(options, [*topic_flags, *flags], f"unless the pose comes from {short_name(name)}: see --pose")
    if pose_origin not in (TF, "odom"):  # Odometry takes the sensor's mounting from TF.
        refuse_flags(options, TF_INPUTS, "unless the pose comes from tf or odom: see --pose")
    if "reference/features" in pipeline.needed_inputs():
        refuse_flags(options, ["scan_gap"], "against the reference: see --against")
    else:
        refuse_flags(options, ["reference/features", "reference/points"], "against an earlier scan: see --against")


def _write_outputs(options: argparse.Namespace, text: str, times: Sequence[float], reports: Sequence["Report"]) -> None:
    with opened_output(options.output) as stream:
        print(text, file=stream)
    if options.plot is not None:
        from sold2_ros.clouds.plot import write_plot

        write_plot(options.plot, times, reports)


def _report_as_text(report: "Report") -> str:
    lines = [f"{report.level.name}: {report.message}"]
    for name, value in report.figures().items():
        lines.append(f"{name:18}{value:.6g}")
    return "\n".join(lines)


def _report_as_json(report: "Report") -> str:
    details = {
        "matches": report.matches.tolist(),
        "match_is_right": report.match_is_right.tolist(),
        "ref_node_loss": _nan_as_null(report.ref_node_loss.tolist()),
        "src_node_loss": _nan_as_null(report.src_node_loss.tolist()),
    }
    return json.dumps({**_summary(report), **details})


def _series_as_table(times: Sequence[float], reports: Sequence["Report"]) -> str:
    """A row for each pair, with its message where that says something new. A figure that is not known is a dash."""
    known = {name for report in reports for name in report.figures()}
    widths = {name: max(len(name), MIN_COLUMN_WIDTH) for name in COLUMNS + CONSENSUS_COLUMNS if name in known}
    headings = [name.rjust(width) for name, width in widths.items()]
    lines = ["  ".join(["seconds", "level", *headings])]
    previous_words = None
    for time, report in zip(times, reports, strict=True):
        figures = report.figures()
        figure_cells = [_cell(figures.get(name)).rjust(width) for name, width in widths.items()]
        cells = [f"{time - times[0]:7.2f}", f"{report.level.name:5}", *figure_cells]
        words = (report.level, re.sub(r"[\d.]+", "", report.message))
        if words != previous_words or not figures:
            cells.append(report.message)
        lines.append("  ".join(cells))
        previous_words = words
    lines.append(level_counts(reports))
    return "\n".join(lines)


def _cell(figure: float | None) -> str:
    if figure is None:
        return "-"
    return str(figure) if isinstance(figure, int) else f"{figure:.3f}"


def _series_as_json(times: Sequence[float], reports: Sequence["Report"]) -> str:
    """An array with each pair on its own line."""
    rows = [json.dumps({"stamp": time, **_summary(report)}) for time, report in zip(times, reports, strict=True)]
    return "[\n" + ",\n".join(rows) + "\n]"


def _summary(report: "Report") -> dict[str, object]:
    summary = {"level": report.level.name, "message": report.message, "features": report.features, **report.figures()}
    if report.motion is not None:
        summary["motion"] = report.motion.tolist()
    return summary


def _nan_as_null(values: Iterable[float]) -> list[float | None]:
    """JSON has no NaN."""
    return [None if math.isnan(value) else value for value in values]
