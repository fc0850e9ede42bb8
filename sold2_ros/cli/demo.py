"""Replay a generated room, a bag or photos through the real node, and report on it."""

import argparse
import statistics
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sold2_ros.cli.flags import add_detector_flags, given
from sold2_ros.lines.settings import Settings, Setup
from sold2_ros.nodes.process import import_advice

if TYPE_CHECKING:
    from sold2_ros.nodes.replay import Replay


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
        from sold2_ros.messages.bags import write_bag
        from sold2_ros.messages.recordings import camera_records, check_recording, opened_recording
        from sold2_ros.nodes.replay import replay
    except ImportError as error:
        raise OSError(import_advice(error)) from error

    parameters = given(options, Setup) | given(options, Settings)
    output = options.output or Path("demo_output", time.strftime("%Y-%m-%d_%H-%M-%S"))
    if output.exists() and any(output.iterdir()):
        raise FileExistsError(f"{output} is not empty: choose a new output folder")
    with opened_recording(options.input) as path:
        check_recording(path, options.topic)
        output.mkdir(parents=True, exist_ok=True)
        print("Starting the node. Its first start compiles the kernels, which takes a little while.", flush=True)
        result = replay(camera_records(path, options.topic), parameters)
        if not result.segments or not result.markers:
            raise ValueError(f"the node answered none of the {result.frames} frames: its log is above")
        write_bag(output / "lines", sorted(result.markers + result.segments))
        _draw_a_frame(result, path, options.topic, output / "lines.png")
    print(_report(result), f"Picture   {output / 'lines.png'}", f"Bag       {output / 'lines'}", sep="\n")
    return 0


def _draw_a_frame(result: "Replay", recording: Path, topic: str, picture: Path) -> None:
    from sold2_ros.lines.overlay import draw_overlay
    from sold2_ros.messages.bags import IMAGE, decoded
    from sold2_ros.messages.image import image_pixels
    from sold2_ros.messages.recordings import camera_records
    from sold2_ros.messages.segments import cloud_segments
    from sold2_ros.photos import write_picture

    answer = result.segments[len(result.segments) // 2]
    frame = next(each for each in camera_records(recording, topic) if each.type == IMAGE and each.time == answer.time)
    write_picture(picture, draw_overlay(image_pixels(decoded(frame)), cloud_segments(decoded(answer))))


def _report(result: "Replay") -> str:
    from sold2_ros.messages.bags import decoded

    answered, seconds = len(result.markers), result.answer_times[-1] - result.answer_times[0]
    rate = f", at {(answered - 1) / seconds:.1f} Hz" if answered > 1 else ""
    median, worst = 1e3 * statistics.median(result.latencies), 1e3 * max(result.latencies)
    segments = statistics.mean(decoded(each).width for each in result.segments)
    return (
        f"\nFrames    {answered} of {result.frames} answered{rate}\n"
        f"Latency   {median:.1f} ms median, {worst:.1f} ms worst, from image sent to markers received\n"
        f"Segments  {segments:.0f} a frame"
    )
