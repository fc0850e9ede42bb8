"""Replay a generated room, a bag or photos through the real nodes, and report on them."""

import argparse
import time
from pathlib import Path

from sold2_ros.cli.flags import add_detector_flags, given, refuse_flags
from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.nodes.process import import_advice
from sold2_ros.runtime.threads import Threads
from sold2_ros.setting import specs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", nargs="?", default="room", help="A bag or a folder of photos. Default: a generated room."
    )
    parser.add_argument("--topic", default="", help="The bag's image topic, if it has several cameras.")
    parser.add_argument(
        "-o", "--output", type=Path, metavar="FOLDER", help="A new folder. Default: demo_output/DATE_TIME."
    )
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    try:
        from sold2_ros.cli.demo_report import report_on_lines, report_on_matching
        from sold2_ros.demo.bag import recording_path
        from sold2_ros.nodes.bag_player.replay import replay
        from sold2_ros.recordings.bags import write_bag
        from sold2_ros.recordings.kinds import Kind, kind_of
        from sold2_ros.recordings.recording import Recording
    except ImportError as error:
        raise OSError(import_advice(error)) from error

    threads = given(options, Threads)
    parameters = {
        "line_detector": given(options, Setup) | given(options, Settings) | threads,
        "match_diagnostics": threads,
    }
    output = options.output or Path("demo_output", time.strftime("%Y-%m-%d_%H-%M-%S"))
    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"{output} is not empty: choose a new output folder")
    with recording_path(options.input) as path:
        recording = Recording(path, wanted={"image": options.topic})
        if kind_of(path) is not Kind.BAG:
            refuse_flags(options, ["topic"], f"for {kind_of(path).value}: it is for a bag")
        if "line_detector" not in recording.nodes:
            refuse_flags(options, [*specs(Setup), *specs(Settings)], "for a bag without images")
        output.mkdir(parents=True, exist_ok=True)
        print("Starting the nodes. The first start compiles the kernels, which takes a little while.", flush=True)
        result = replay(
            recording, recording.topics, {node: parameters[node] for node in recording.nodes}, with_tracks=True
        )
        has_losses = recording.report_losses()
        write_bag(output / "bag", sorted(answer.record for answers in result.answers.values() for answer in answers))
        if "line_detector" in recording.nodes:
            print(f"\n{report_on_lines(result, recording, output / 'lines.png')}")
    if "match_diagnostics" in recording.nodes:
        print(f"\n{report_on_matching(result, output / 'matching.png')}")
    print(f"\nRecorded  {output / 'bag'}")
    return 1 if has_losses else 0
