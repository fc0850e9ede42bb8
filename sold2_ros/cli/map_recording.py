"""`sold2 map` at work."""

import argparse
import logging
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from sold2_ros.cli.flags import detector_of, given, model_files
from sold2_ros.cli.interruption import Interruption
from sold2_ros.cli.outputs import check_outputs, settings_files
from sold2_ros.demo.bag import recording_path
from sold2_ros.lines.mapping.settings import MapSettings, check_map_name
from sold2_ros.lines.tracking.tracker import LineTracker
from sold2_ros.messages.cdr import decoded
from sold2_ros.messages.poses import frame_name
from sold2_ros.pipelines.lines.camera_poses import placement_in
from sold2_ros.pipelines.lines.mapping import StreamMap
from sold2_ros.pipelines.lines.masks import UserMask
from sold2_ros.pipelines.lines.offline import LineRun
from sold2_ros.pipelines.lines.pipeline import FALLBACK_FRAME, LinePipeline
from sold2_ros.pipelines.lines.settings import Geometry, MarkerStyle, Region
from sold2_ros.pipelines.lines.tracking import StreamTracker
from sold2_ros.recordings.photos import write_picture
from sold2_ros.recordings.recording import Recording
from sold2_ros.recordings.topics import TF, TF_STATIC

HEADERS_TRIED = 5  # The first messages of a bag may be damaged.

log = logging.getLogger(__name__)


def map_recording(options: argparse.Namespace) -> int:
    """Returns the exit status, which is 1 if anything could not be read. Ctrl-C keeps the map so far."""
    check_map_name(options.output)
    picture = options.picture or options.output.with_suffix(".png")
    if picture.suffix.lower() != ".png":
        raise ValueError(f"the picture's name must end in .png, unlike {picture}")
    inputs = [Path(options.input), *model_files(options), *settings_files(options.mask)]
    check_outputs([options.output, picture], inputs, options.overwrite)
    settings = MapSettings(**given(options, MapSettings))
    geometry = Geometry(**given(options, Geometry))
    user_mask = UserMask(Region(**given(options, Region)))

    with recording_path(options.input) as path:
        recording = _opened(path, options)
        map_poses = "odom" if options.odom else None
        stream = StreamMap(placement_in(recording, _camera_frame(recording), options.map_frame, map_poses), settings)
        if stream.placement.map_poses == "tf":
            recording.topics.pop("odom", None)
        log.info("Reading %s", ", ".join(recording.topics.values()))
        pipeline = LinePipeline(detector_of(options), geometry, MarkerStyle(), user_mask)
        tracker = StreamTracker(LineTracker(pipeline.detector)) if options.track else None
        run = LineRun(recording, pipeline, tracker, poses=stream.poses)
        with Interruption() as interruption:
            for frame in interruption.until(tqdm(run, total=recording.frames, unit="frame", disable=None)):
                if frame.ends_3d is not None:
                    stream.add_frame(frame.detection, frame.ends_3d)
            stream.place_waiting(poses_have_ended=True)
            if len(stream.lines):
                stream.lines.save(options.output)
                write_picture(picture, stream.picture())
        has_losses = recording.report_losses()

    if not len(stream.lines):
        raise ValueError(f"the map is empty: {_why_empty(stream)}")
    _report(stream, recording.frames)
    print(f"Map      {options.output}\nPicture  {picture}")
    return 1 if has_losses else 0


def _opened(path: Path, options: argparse.Namespace) -> Recording:
    wanted = {"image": options.topic, "camera_info": options.camera_info, "depth": options.depth}
    wanted |= {TF: options.tf, TF_STATIC: options.tf_static, "odom": options.odom}
    recording = Recording(path, ["line_detector"], wanted, with_poses=True)
    if "camera_info" not in recording.topics:
        raise ValueError("a map needs a bag with a calibration: name its topic with --camera-info")
    if "depth" not in recording.topics:
        raise ValueError("a map needs depth that is registered to the image: name its topic with --depth")
    return recording


def _camera_frame(recording: Recording) -> str:
    for input_name in ("image", "camera_info"):
        for record in recording.first_records(input_name, HEADERS_TRIED):
            with suppress(ValueError):
                if frame := frame_name(decoded(record).header.frame_id):
                    return frame
    return FALLBACK_FRAME


def _why_empty(stream: StreamMap) -> str:
    if stream.lines.frames:
        return f"no line was seen in {stream.lines.settings.min_sightings} of the {stream.lines.frames} frames used"
    return stream.fault or "no frame has 3D lines"


def _report(stream: StreamMap, frame_count: int) -> None:
    lines = stream.lines
    if stream.unplaced:
        log.warning("%d frames have no pose. The last: %s.", stream.unplaced, stream.last_refusal)
    if lines.evicted:
        log.warning("%d lines were dropped to keep within --max-lines.", lines.evicted)
    print(
        f"Lines    {len(lines)} in the frame {stream.placement.map_frame}, from {lines.frames} of {frame_count} frames"
    )
