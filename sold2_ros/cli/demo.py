"""Replay a generated room, a bag or photos through the real nodes, and report on them."""

import argparse
import time
from pathlib import Path

from sold2_ros.cli.flags import add_detector_flags, add_flags, given, refuse_flags
from sold2_ros.demo import ROOM_MAP
from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.nodes.process import import_advice
from sold2_ros.pipelines.lines.settings import Placement
from sold2_ros.recordings.topics import TF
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
    add_flags(parser, "a map of a bag with depth (the room always has one)", Placement)
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    try:
        from sold2_ros.cli.demo_report import report_on_lines, report_on_map, report_on_matching
        from sold2_ros.demo.bag import is_room, recording_path
        from sold2_ros.nodes.bag_player.replay import replay
        from sold2_ros.recordings.bags import write_bag
        from sold2_ros.recordings.kinds import Kind, kind_of
        from sold2_ros.recordings.recording import Recording
    except ImportError as error:
        raise OSError(import_advice(error)) from error

    threads = given(options, Threads)
    placement = given(options, Placement)
    if is_room(options.input):
        placement = ROOM_MAP | placement
    if not placement.get("map_frame"):
        refuse_flags(options, ["map_poses"], "without --map-frame")
        placement = {}
    parameters = {
        "line_detector": given(options, Setup) | given(options, Settings) | placement | threads,
        "match_diagnostics": threads,
    }
    output = options.output or Path("demo_output", time.strftime("%Y-%m-%d_%H-%M-%S"))
    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"{output} is not empty: choose a new output folder")
    with recording_path(options.input) as path:
        recording = Recording(path, wanted={"image": options.topic}, with_poses=bool(placement))
        if is_room(options.input) and placement == ROOM_MAP:
            del recording.topics[TF]  # It is there for RViz.
        if "depth" not in recording.topics:
            refuse_flags(options, ["map_frame"], "without depth")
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
        if placement:
            print(f"\n{report_on_map(result, output / 'map.png')}")
    if "match_diagnostics" in recording.nodes:
        print(f"\n{report_on_matching(result, output / 'matching.png')}")
    print(f"\nRecorded  {output / 'bag'}")
    return 1 if has_losses else 0
