"""Find line segments in photos, a video or a bag."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_detector_flags, add_flags, refuse_flags
from sold2_ros.cli.outputs import add_output_flags, chosen_format
from sold2_ros.pipelines.lines.settings import Description, Geometry, MarkerStyle, Region
from sold2_ros.recordings.topics import LINE_OUTPUTS
from sold2_ros.setting import specs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", type=Path, nargs="+", metavar="PATH", help="Photos and folders, or one bag or video.")
    add_output_flags(parser, "json", "jsonl", "csv", "bag", "video", default="json for photos and jsonl otherwise")
    parser.add_argument("--overlays", type=Path, metavar="FOLDER", help="Draw each picture as NAME.lines.png.")
    parser.add_argument(
        "--track",
        action="store_true",
        help="Follow lines through a bag, a video or a folder of frames. Rows get an id and an age, a bag gets "
        "tracks and track_markers, and pictures are coloured by id.",
    )
    parser.add_argument(
        "--manhattan",
        action="store_true",
        help="Find the scene's three directions. Pictures get a rotation and rows a direction, a bag gets orientation "
        "and direction_markers, and drawings are coloured by direction.",
    )
    parser.add_argument("--calibration", metavar="YAML", help="The camera's calibration file, in ROS's form.")
    add_flags(parser, "tracking", Description)
    add_flags(parser, "where lines are wanted", Region)
    bag = parser.add_argument_group("bags")
    bag.add_argument("--topic", help="The image topic. Default: the only camera.")
    bag.add_argument("--camera-info", metavar="TOPIC", help="Default: the one beside the image topic.")
    bag.add_argument("--depth", metavar="TOPIC", help="Registered depth, for 3D lines. Default: the only camera's.")
    bag.add_argument(
        "--outputs",
        nargs="+",
        choices=LINE_OUTPUTS,
        metavar="NAME",
        help=f"The node's topics to write, of {', '.join(LINE_OUTPUTS)}. Default: all but overlay and descriptors.",
    )
    add_flags(parser, "a bag's camera", Geometry)
    add_flags(parser, "markers and pictures", MarkerStyle)
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    from sold2_ros.recordings.kinds import Kind, kind_of

    recordings = [path for path in options.inputs if kind_of(path) is not Kind.PHOTOS]
    if recordings and len(options.inputs) > 1:
        raise ValueError(f"give one input at a time to read {recordings[0]}")
    kind = kind_of(options.inputs[0])
    form = _output_format(options, is_recording=bool(recordings) or options.track)
    if kind is not Kind.BAG:
        bag_flags = ["topic", "camera_info", "depth", "depth_tolerance", "check_depth_frame"]
        if not options.calibration:
            bag_flags.append("image_is")
        refuse_flags(options, bag_flags, f"for {kind.value}: it is for a bag")
        if options.manhattan and not options.calibration:
            raise ValueError("--manhattan needs a calibration: name its file with --calibration")
    if options.calibration:
        refuse_flags(options, ["camera_info"], "with --calibration")
    if form != "bag":
        marker_flags = [name for name in specs(MarkerStyle) if name != "colour_by"]
        refuse_flags(options, ["outputs", *marker_flags], f"for {form} output: it is for a bag")
    if not options.track:
        refuse_flags(options, ["descriptor", "colour_by"], "without --track")

    if not recordings and not options.track and form not in ("bag", "video"):
        from sold2_ros.cli.detect_photos import detect_in_photos

        return detect_in_photos(options, form)

    from sold2_ros.cli.detect_recording import detect_in_recording

    if len(options.inputs) > 1:  # For tracks, a bag or a video, photos are played as a recording.
        raise ValueError(
            "--track takes one input: put the frames in a folder" if options.track else f"a {form} takes one input"
        )
    return detect_in_recording(options, form)


def _output_format(options: argparse.Namespace, is_recording: bool) -> str:
    from sold2_ros.recordings.kinds import ROS1_SUFFIX, STORAGE_SUFFIXES, WRITTEN_VIDEO_SUFFIXES

    suffix = options.output.suffix.lower() if options.output else ""
    if suffix == ROS1_SUFFIX:
        raise ValueError("ROS 1 bags are read but not written: name a folder, or a file that ends in .mcap or .db3")
    if not is_recording:
        default = "json"
    elif options.output and not suffix:  # A folder.
        default = "bag"
    else:
        default = "jsonl"
    by_suffix = {".json": "json", ".jsonl": "jsonl", ".csv": "csv"}
    by_suffix |= dict.fromkeys(STORAGE_SUFFIXES, "bag")
    by_suffix |= dict.fromkeys(WRITTEN_VIDEO_SUFFIXES, "video")
    form = chosen_format(options, by_suffix, default, picture_flag="--overlays")

    if form in ("bag", "video") and not options.output:
        raise ValueError(f"a {form} needs --output")
    if form == "video" and suffix not in WRITTEN_VIDEO_SUFFIXES:
        raise ValueError(f"a video's name must end in one of {', '.join(WRITTEN_VIDEO_SUFFIXES)}")
    return form
