"""The `sold2` command. Each subcommand imports its heavy modules only when it runs, so that help comes at once."""

import argparse
import logging
import sys
from collections.abc import Sequence
from contextlib import suppress

from sold2_ros import __version__
from sold2_ros.cli import demo, detect, evaluate, export, match, match_lines, train
from sold2_ros.cli import map as map_command
from sold2_ros.cli.flags import add_flags, given
from sold2_ros.errors import USER_ERRORS
from sold2_ros.files import writing
from sold2_ros.runtime.process import tune_process
from sold2_ros.runtime.threads import Threads

COMMANDS = {
    "detect": detect,
    "map": map_command,
    "match-lines": match_lines,
    "match": match,
    "demo": demo,
    "train": train,
    "evaluate": evaluate,
    "export": export,
}
INTERRUPTED = 130  # The exit status that shells give for Ctrl-C.


def main(arguments: Sequence[str] | None = None) -> int:
    tune_process()
    options = _parser().parse_args(arguments)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("sold2_ros").setLevel(logging.INFO)
    try:
        Threads(**given(options, Threads)).apply()
        status = int(options.run(options))
        with writing("standard output"):
            sys.stdout.flush()
        return status
    except USER_ERRORS as error:
        print(f"sold2 {options.command}: {error}", file=sys.stderr)
        _drop_unwritable_output()
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED


def _drop_unwritable_output() -> None:
    """Python would try it again on leaving, report the error a second time, and change the exit status."""
    try:
        sys.stdout.flush()
    except OSError:
        with suppress(OSError):
            sys.stdout.close()


def _parser() -> argparse.ArgumentParser:
    """A command's module gives its help as a docstring, and has `add_arguments` and `run`."""
    parser = argparse.ArgumentParser(
        prog="sold2", description="SOLD² line detection and matching diagnostics for ROS 2."
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(title="commands", dest="command", required=True)
    for name, module in COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        add_flags(command, "CPU", Threads)
        command.set_defaults(run=module.run)
    return parser
