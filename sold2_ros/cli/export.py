"""Write the network as an ONNX file, for TensorRT and for programs in other languages."""

import argparse
from pathlib import Path

from sold2_ros.cli.flags import add_flags, given, model_files
from sold2_ros.cli.outputs import check_outputs
from sold2_ros.files import written_whole
from sold2_ros.lines.settings import Setup


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("sold2.onnx"), metavar="FILE.onnx", help="Default: %(default)s."
    )
    parser.add_argument("--overwrite", action="store_true", help="Replace the file if it exists.")
    add_flags(parser, "network", Setup, only="model")


def run(options: argparse.Namespace) -> int:
    from sold2_ros.lines.networks.export import as_onnx
    from sold2_ros.lines.networks.weights import load_network

    check_outputs([options.output], model_files(options), options.overwrite)
    network = load_network(Setup(**given(options, Setup)).model)
    with written_whole(options.output) as partial:
        partial.write_bytes(as_onnx(network))
    print(f"Wrote {options.output}")
    return 0
