"""What the demo prints and draws from the nodes' answers."""

import json
import statistics
from pathlib import Path

import numpy as np

from sold2_ros.cli.match import level_counts
from sold2_ros.clouds.plot import write_plot
from sold2_ros.clouds.report import Level, Report
from sold2_ros.lines.images.overlay import draw_overlay
from sold2_ros.lines.mapping.picture import draw_map
from sold2_ros.lines.vanishing.manhattan import UPRIGHT
from sold2_ros.messages.cdr import decoded
from sold2_ros.messages.image import pixels_of
from sold2_ros.messages.point_cloud import read_fields
from sold2_ros.nodes.bag_player.replay import MAP_SEGMENTS, MARKERS, REPORT, TRACKS, Answer, Replay
from sold2_ros.pipelines.lines.mapping import cloud_lines
from sold2_ros.pipelines.lines.outputs import cloud_segments
from sold2_ros.recordings.photos import write_picture
from sold2_ros.recordings.recording import Recording

LEVEL_CAMERA = UPRIGHT.T  # It looks along x, in a frame whose z is up.


def report_on_lines(result: Replay, recording: Recording, picture: Path) -> str:
    markers = result.answers[MARKERS]
    clouds = result.answers[TRACKS]
    frames = len(result.stamps["image"])
    if not markers or not clouds:
        raise ValueError(f"the detector answered none of {frames} frames: the log is above")
    middle = clouds[len(clouds) // 2].record
    frame = next(record for record in recording if record.topic == "image" and record.time == middle.time)
    tracks = decoded(middle)
    ids = read_fields(tracks, ["id"])[:, 0].astype(np.int64)
    write_picture(picture, draw_overlay(pixels_of(decoded(frame)), cloud_segments(tracks), ids))
    rate = ""
    if len(markers) > 1:
        rate = f", at {(len(markers) - 1) / (markers[-1].received - markers[0].received):.1f} Hz"
    return (
        f"Frames    {len(markers)} of {frames} answered{rate}\n"
        f"Latency   {_latency(markers)}, from image sent to markers received\n"
        f"Segments  {statistics.mean(decoded(cloud.record).width for cloud in clouds):.0f} a frame\n"
        f"Tracks    {_ages(clouds)}\n"
        f"Picture   {picture}"
    )


def _ages(clouds: list[Answer]) -> str:
    ages = read_fields(decoded(clouds[-1].record), ["age"])
    from_first = np.count_nonzero(ages >= len(clouds) - 1)
    return f"{from_first} of the last frame's {len(ages)} lines have kept their id since the first"


def report_on_map(result: Replay, picture: Path) -> str:
    maps = [cloud_lines(decoded(answer.record)) for answer in result.answers[MAP_SEGMENTS]]
    if not maps:
        return "Map       none, because no frame had both 3D lines and a pose: the log is above"
    write_picture(picture, draw_map(maps[-1], LEVEL_CAMERA))
    return f"Map       {len(maps[-1])} lines, grown from {len(maps[0])} in {len(maps)} messages\nPicture   {picture}"


def report_on_matching(result: Replay, plot: Path) -> str:
    answers = result.answers[REPORT]
    if not answers:
        return "Matching  no pair of scans to score"
    reports = [_report_in(answer) for answer in answers]
    write_plot(plot, [answer.record.time / 1e9 for answer in answers], reports)
    return (
        f"Matching  {level_counts(reports)}\n"
        f"First     {reports[0].message}\n"
        f"Last      {reports[-1].message}\n"
        f"Latency   {_latency(answers)}, from features sent to report received\n"
        f"Plot      {plot}"
    )


def _report_in(answer: Answer) -> Report:
    (status,) = decoded(answer.record).status
    figures = {figure.key: json.loads(figure.value) for figure in status.values}
    return Report(Level(status.level), status.message, **figures)


def _latency(answers: list[Answer]) -> str:
    latencies = [1e3 * (answer.received - answer.sent) for answer in answers]
    return f"{statistics.median(latencies):.1f} ms median, {max(latencies):.1f} ms worst"
