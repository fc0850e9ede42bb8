"""python -m benchmarks [PHOTO_FOLDER]: every CPU timing."""

from benchmarks import commands, library, matching, nodes, stages, starting, tracking, world
from benchmarks.inputs import pictures_from_command_line
from benchmarks.tables import print_peer_heading

images = pictures_from_command_line()
library.time_detector(images, "cpu")
library.compare_int8_with_floats(images)
stages.time_each_stage(images)
stages.time_against_floors(images)
print_peer_heading()
library.time_variants(images, "cpu")
library.time_against_kornia(images, "cpu")
world.time_against_lsd(images)
matching.time_library("cpu")
tracking.time_against_lsd(images)
tracking.time_by_count(images)
commands.time_commands(images)
nodes.time_nodes(images)
nodes.time_on_a_shared_computer(images)
starting.time_starts(images)
