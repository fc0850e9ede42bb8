"""Fuse a bag's 3D lines into a wireframe map."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_detector_flags, add_flags
from sold2_ros.lines.mapping.settings import MapSettings
from sold2_ros.pipelines.lines.settings import Geometry, Region


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="BAG", help="A bag with images, depth and poses. room is a generated one.")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help="A .ply or .obj file.")
    parser.add_argument("--picture", type=Path, metavar="PNG", help="Default: the output's name, with .png.")
    parser.add_argument("--overwrite", action="store_true", help="Replace outputs that exist.")
    bag = parser.add_argument_group("topics")
    bag.add_argument("--topic", help="The image topic. Default: the only camera.")
    bag.add_argument("--camera-info", metavar="TOPIC", help="Default: the one beside the image topic.")
    bag.add_argument("--depth", metavar="TOPIC", help="Registered depth. Default: the only camera's.")
    bag.add_argument("--tf", metavar="TOPIC", help="Default: /tf, in the camera's namespace or above it.")
    bag.add_argument("--tf-static", metavar="TOPIC", help="Default: /tf_static, likewise.")
    bag.add_argument("--odom", metavar="TOPIC", help="Take poses from this odometry. Default: only if TF has none.")
    parser.add_argument(
        "--map-frame", metavar="FRAME", help="Default: map, or else the root of the camera's TF tree or the odometry's."
    )
    parser.add_argument("--track", action="store_true", help="Also match lines by their track ids.")
    add_flags(parser, "the map", MapSettings)
    add_flags(parser, "where lines are wanted", Region)
    add_flags(parser, "the camera", Geometry)
    add_detector_flags(parser)


def run(options: argparse.Namespace) -> int:
    from sold2_ros.cli.map_recording import map_recording

    return map_recording(options)
