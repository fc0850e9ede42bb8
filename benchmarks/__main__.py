"""python -m benchmarks [PHOTO_FOLDER]: every CPU timing."""

import sys
from pathlib import Path

from benchmarks import library, matching, programs
from benchmarks.inputs import pictures
from benchmarks.timing import heading

images = pictures(Path(sys.argv[1]) if sys.argv[1:] else None)
heading()
library.time_detector(images, "cpu")
library.time_stages(images, "cpu")
library.time_hourglass(images, "cpu")
programs.time_detect_command(images)
programs.time_detector_node(images)
matching.time_library("cpu")
programs.time_matching_programs()
