"""`sold2 detect` on a bag or a video."""

import argparse
import logging
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from sold2_ros.cli.detect_photos import OVERLAY_SUFFIX, with_directions
from sold2_ros.cli.flags import detector_of, given, model_files, refuse_flags
from sold2_ros.cli.interruption import Interruption
from sold2_ros.cli.outputs import check_bag_folder, check_outputs, growing_output, opened_output, settings_files
from sold2_ros.cli.tables import TRACK_COLUMNS, Result, write_table
from sold2_ros.lines.tracking.tracker import LineTracker, TrackedSegments
from sold2_ros.messages.cdr import Record, encoded, stamp_of
from sold2_ros.pipelines.lines.directions import DirectionFinder
from sold2_ros.pipelines.lines.masks import UserMask
from sold2_ros.pipelines.lines.offline import Frame, LineRun
from sold2_ros.pipelines.lines.outputs import FIELDS_3D, RAY_FIELDS, table_3d
from sold2_ros.pipelines.lines.pipeline import (
    COLOURED_OUTPUTS,
    DIRECTION_OUTPUTS,
    OUTPUTS_3D,
    TRACK_OUTPUTS,
    LinePipeline,
)
from sold2_ros.pipelines.lines.settings import Geometry, MarkerStyle, Region
from sold2_ros.pipelines.lines.tracking import StreamTracker
from sold2_ros.recordings import bags
from sold2_ros.recordings.calibration_file import read_calibration_file
from sold2_ros.recordings.kinds import STORAGE_SUFFIXES, Kind, kind_of
from sold2_ros.recordings.photos import find_photos, write_picture
from sold2_ros.recordings.recording import Recording
from sold2_ros.recordings.topics import LINE_OUTPUTS
from sold2_ros.recordings.videos import write_video

DEFAULT_OUTPUTS = ["segments", "markers", *OUTPUTS_3D]
DEPTH_FLAGS = ("depth", "depth_tolerance", "check_depth_frame")

log = logging.getLogger(__name__)


def detect_in_recording(options: argparse.Namespace, form: str) -> int:
    """Returns the exit status, which is 1 if anything could not be read, or if --depth gave no 3D lines at all."""
    (path,) = options.inputs
    wanted = {"image": options.topic, "camera_info": options.camera_info, "depth": options.depth}
    recording = Recording(path, ["line_detector"], wanted)
    camera_info = None
    if options.calibration:
        camera_info = encoded(0, "camera_info", read_calibration_file(Path(options.calibration).expanduser()))
        recording.topics.pop("camera_info", None)
    outputs = options.outputs or _default_outputs(options)
    if form in ("video", "csv") or set(outputs).isdisjoint(OUTPUTS_3D):
        refuse_flags(options, DEPTH_FLAGS, "for an output without 3D lines: those go into JSON or a bag's _3d topics")
        recording.topics.pop("depth", None)
    _check_flags(options, recording, outputs)
    _check_track_flags(options, form, outputs)
    _check_direction_flags(options, outputs)
    _check_outputs(options, form)
    geometry = Geometry(**given(options, Geometry))
    style = MarkerStyle(**given(options, MarkerStyle))
    user_mask = UserMask(Region(**given(options, Region)))
    detector = detector_of(options)
    tracker = StreamTracker(LineTracker(detector, options.descriptor or None)) if options.track else None
    finder = DirectionFinder() if options.manhattan else None
    run = LineRun(recording, LinePipeline(detector, geometry, style, user_mask), tracker, finder, camera_info)
    # A bag's messages are coloured as the node's are. Pictures show the ids unless told otherwise.
    picture_colours = options.colour_by or "id"
    log.info("Reading %s", ", ".join(recording.topics.values()))

    with Interruption() as interruption:
        frames: Iterable[Frame] = tqdm(run, total=recording.frames, unit="frame", disable=None)
        if options.overlays:
            frames = _writing_overlays(frames, options.overlays, picture_colours)
        frames = interruption.until(frames)
        first = next(frames, None)  # An old output is replaced only once there is something to replace it.
        if first is not None:
            frames = chain([first], frames)
            if form == "bag":
                bags.write_bag(options.output, _bag_records(frames, run, outputs))
            elif form == "video":
                write_video(options.output, (_drawn(frame, picture_colours) for frame in frames), recording.rate)
            else:
                _write_text(options.output, frames, form)

    has_losses = recording.report_losses()
    if first is None:
        raise ValueError(f"{path} has no readable frame")
    if run.faults["depth"]:
        log.warning("%d of %d frames have no 3D lines.", run.faults["depth"], recording.frames)
    depth_was_useless = bool(options.depth) and run.faults["depth"] >= recording.frames
    return 1 if has_losses or depth_was_useless else 0


def _default_outputs(options: argparse.Namespace) -> list[str]:
    outputs = list(DEFAULT_OUTPUTS)
    if options.track:
        outputs += ["tracks", "track_markers"]
    if options.manhattan:
        outputs += DIRECTION_OUTPUTS
    return outputs


def _check_flags(options: argparse.Namespace, recording: Recording, outputs: list[str]) -> None:
    """Refuses what this recording, or these outputs, would leave without effect."""
    if "camera_info" not in recording.topics and not options.calibration:
        if options.manhattan:
            raise ValueError("--manhattan needs a calibration: name one with --camera-info or --calibration")
        refuse_flags(options, ["image_is", *DEPTH_FLAGS], "without a calibration: name one with --camera-info")
    has_flat_markers = not {"markers", "track_markers", "direction_markers"}.isdisjoint(outputs)
    if not has_flat_markers:
        refuse_flags(options, ["marker_distance", "marker_width", "assumed_fov"], "without markers in --outputs")
    if "markers_3d" not in outputs:
        refuse_flags(options, ["marker_3d_width"], "without markers_3d in --outputs")
    if not has_flat_markers and "markers_3d" not in outputs:
        refuse_flags(options, ["frame_locked"], "without markers or markers_3d in --outputs")
    if "depth" not in recording.topics:
        refuse_flags(options, [*DEPTH_FLAGS, "marker_3d_width"], "without depth: name a bag's topic with --depth")
        for name in options.outputs or []:
            if name in OUTPUTS_3D:
                raise ValueError(f"--outputs {name} needs depth: name a bag's topic with --depth")


def _check_track_flags(options: argparse.Namespace, form: str, outputs: list[str]) -> None:
    for name in TRACK_OUTPUTS:
        if name in outputs and not options.track:
            raise ValueError(f"--outputs {name} needs --track")
    has_coloured_topic = form == "bag" and not set(outputs).isdisjoint(COLOURED_OUTPUTS)
    if not (has_coloured_topic or form == "video" or options.overlays):
        refuse_flags(options, ["colour_by"], "for an output without pictures, markers or markers_3d")


def _check_direction_flags(options: argparse.Namespace, outputs: list[str]) -> None:
    for name in DIRECTION_OUTPUTS:
        if name in outputs and not options.manhattan:
            raise ValueError(f"--outputs {name} needs --manhattan")
    if options.manhattan and not options.overlays and set(outputs).isdisjoint(DIRECTION_OUTPUTS):
        raise ValueError("--manhattan does nothing without orientation or direction_markers in --outputs")


def _check_outputs(options: argparse.Namespace, form: str) -> None:
    (path,) = options.inputs
    files = []
    if form == "bag" and options.output.suffix.lower() not in STORAGE_SUFFIXES:
        check_bag_folder(options.output, path, options.overwrite)
    else:
        files.append(options.output)
    if options.overlays:
        files += options.overlays.glob(f"frame_*{OVERLAY_SUFFIX}")
    inputs = find_photos(path) if kind_of(path) is Kind.PHOTOS else [path, *path.glob("*")]
    inputs += model_files(options) + settings_files(options.mask, options.descriptor, options.calibration)
    check_outputs(files, inputs, options.overwrite)


def _drawn(frame: Frame, colour_by: str) -> NDArray[Any]:
    detection = frame.detection
    if detection.directions is not None and not isinstance(detection.segments, TrackedSegments):
        return detection.directions.drawn_on(frame.pixels, detection.calibration)
    return detection.drawn_on(frame.pixels, colour_by)


def _writing_overlays(frames: Iterable[Frame], folder: Path, colour_by: str) -> Iterator[Frame]:
    for frame in frames:
        write_picture(folder / f"frame_{frame.number:06}{OVERLAY_SUFFIX}", _drawn(frame, colour_by))
        yield frame


def _result(frame: Frame, with_rays: bool) -> Result:
    detection = frame.detection
    height, width = frame.pixels.shape[:2]
    labels = {
        "frame": frame.number,
        "stamp_ns": stamp_of(frame.record),
        "frame_id": detection.header.frame_id,
        "width": width,
        "height": height,
    }
    lifted = None if frame.ends_3d is None else (FIELDS_3D, table_3d(detection, frame.ends_3d))
    segments = detection.segments
    if not isinstance(segments, TrackedSegments):
        return Result(labels, segments.table(), lifted)
    table = np.column_stack([segments.table(), segments.ids, segments.ages])
    rays = detection.rays() if with_rays else None
    if rays is None:
        return Result(labels, table, lifted, TRACK_COLUMNS)
    table = np.column_stack([table, rays.reshape(-1, len(RAY_FIELDS))])
    return Result(labels, table, lifted, (*TRACK_COLUMNS, *RAY_FIELDS))


def _write_text(path: Path | None, frames: Iterable[Frame], form: str) -> None:
    # Rows are of use even if the run is killed, but half of a JSON list is not.
    output = opened_output(path) if form == "json" else growing_output(path)
    with output as stream:
        # A calibration may come late, and a CSV's columns cannot change.
        results = (
            with_directions(_result(frame, with_rays=form != "csv"), frame.detection.directions) for frame in frames
        )
        write_table(form, results, stream)


def _bag_records(frames: Iterable[Frame], run: LineRun, wanted: list[str]) -> Iterator[Record]:
    for frame in frames:
        for name, message in run.outputs(frame, wanted):
            yield Record(frame.record.time, f"/line_detector/{name}", LINE_OUTPUTS[name], message)
