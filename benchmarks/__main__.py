"""python -m benchmarks [PHOTO_FOLDER]: every CPU timing."""

import sys
from pathlib import Path

from benchmarks import commands, library, matching, nodes, stages, starting
from benchmarks.inputs import pictures
from benchmarks.timing import heading

images = pictures(Path(sys.argv[1]) if sys.argv[1:] else None)
library.time_detector(images, "cpu")
stages.time_each_stage(images)
stages.time_against_floors(images)
heading()
library.time_variants(images, "cpu")
library.time_against_kornia(images, "cpu")
matching.time_library("cpu")
commands.time_commands(images)
nodes.time_nodes(images)
starting.time_starts(images)
