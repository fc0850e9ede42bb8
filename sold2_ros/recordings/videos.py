"""Reads and writes video files, through PyAV."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Any

import av
import av.logging
import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.files import written_whole
from sold2_ros.messages.image_formats import check_size

# FFmpeg's names for the container, the codec and the pixel format.
ENCODINGS = {
    ".avi": ("avi", "mjpeg", "yuvj420p"),
    ".mkv": ("matroska", "mpeg4", "yuv420p"),
    ".mov": ("mov", "mpeg4", "yuv420p"),
    ".mp4": ("mp4", "mpeg4", "yuv420p"),
}
QUANTISER = "3"  # From 1, the best, to 31.
KEYFRAME_INTERVAL = 12
ASSUMED_RATE = 30  # Frames a second, for a video that states none.
# Without this, PyAV before version 19 refuses a title that is not UTF-8. Python 3.10 has only those versions.
LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class Video:
    """A video file, with the `count` of frames that it claims and the `seconds` from the first to the last.

    After reading, `is_damaged` says whether frames were lost, and `count` includes those that are known to be.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self.is_damaged = False
        with self._open() as container:
            stream = container.streams.video[0]
            check_size(str(path), stream.codec_context.width, stream.codec_context.height)
            self._rate = stream.average_rate or stream.guessed_rate or ASSUMED_RATE
            duration = (container.duration or 0) / av.time_base
            self.count: int = stream.frames or round(duration * self._rate)
        self.seconds = float((self.count - 1) / self._rate)

    def __iter__(self) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each intact frame, upright and in BGR, with its time in nanoseconds from the start."""
        frames_read = 0
        seconds = -1 / Fraction(self._rate)
        converter = av.video.reformatter.VideoReformatter()
        with self._open() as container:
            stream = container.streams.video[0]
            for frame in self._intact_frames(container, stream):
                # An AVI stores no time of showing, and FFmpeg's guess at one is out of order if there are B-frames.
                ticks = frame.dts if container.format.name == "avi" else frame.pts
                stated = None if ticks is None else (ticks - (stream.start_time or 0)) * stream.time_base
                if stated is not None and stated > seconds:
                    seconds = stated
                else:
                    seconds += 1 / Fraction(self._rate)
                pixels = converter.reformat(frame, format="bgr24", interpolation="BICUBIC").to_ndarray()
                frames_read += 1
                yield round(seconds * 10**9), np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))
        if not self.is_damaged:
            self.count = frames_read  # The claim is often wrong for a sound video: one that was trimmed, say.

    def _intact_frames(self, container: Any, stream: Any) -> Iterator[Any]:
        """A frame is built on the ones before it, so after damage none is right until the next keyframe."""
        stream.codec_context.thread_type = "AUTO"
        if stream.codec_context.codec.intra_only:
            stream.codec_context.options = {"err_detect": "explode"}  # These codecs do not mark a damaged frame.
        awaits_keyframe = False
        for packet in self._intact_packets(container, stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                self.is_damaged = awaits_keyframe = True
                continue
            for frame in frames:
                if frame.is_corrupt:
                    self.is_damaged = awaits_keyframe = True
                elif frame.key_frame or not awaits_keyframe:
                    awaits_keyframe = False
                    yield frame

    def _intact_packets(self, container: Any, stream: Any) -> Iterator[Any]:
        """They end with None, which makes the decoder give up the frames that it holds."""
        packets = container.demux(stream)
        awaits_keyframe = False
        step = last_dts = 0
        while True:
            packet, has_gap = _next_packet(packets)
            if has_gap:
                self.is_damaged = awaits_keyframe = True
            if packet is None:
                break
            if packet.size == 0:
                continue
            if packet.dts is not None:
                step = packet.dts - last_dts
                last_dts = packet.dts
            if packet.is_corrupt:
                self.is_damaged = awaits_keyframe = True
            elif packet.is_keyframe or not awaits_keyframe:
                awaits_keyframe = False
                yield packet
        # FFmpeg passes over gaps in an AVI without a word, but its timestamps count frames, and so fall short.
        if container.format.name == "avi" and last_dts + max(step, 1) < stream.frames:
            self.is_damaged = True
        yield None

    @contextmanager
    def _open(self) -> Iterator[Any]:
        _listen_for_errors()
        try:
            # The path is absolute, so that it is never taken for a URL.
            with av.logging.Capture() as entries:
                container = av.open(str(self._path.absolute()), **LENIENT_METADATA)
        except av.FFmpegError as error:
            raise ValueError(f"{self._path} is not a readable video: {error.strerror}") from error
        # Opening reads ahead, and may meet the damage. A decoder's complaints do not count: its frames will show it.
        if any(speaker == container.format.name for _, speaker, _ in entries):
            self.is_damaged = True
        with container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise ValueError(f"{self._path} is not a readable video: it has no pictures in a known codec")
            try:
                yield container
            finally:
                # This waits for the decoder's threads. Freeing it would too, but with the GIL, which they need to log.
                container.streams.video[0].codec_context.flush_buffers()


def _listen_for_errors() -> None:
    """FFmpeg tells of most damage only in its log. That is captured where it matters, and never shown."""
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    logging.getLogger("libav").setLevel(logging.CRITICAL)


def _next_packet(packets: Iterator[Any]) -> tuple[Any | None, bool]:
    """The packet, or None at the end, and whether damage came before it."""
    try:
        with av.logging.Capture() as entries:
            packet = next(packets, None)
    except av.FFmpegError:
        return None, True
    return packet, bool(entries)


def write_video(path: Path, frames: Iterable[NDArray[Any]], rate: float) -> None:
    """Takes one BGR frame or more, and scales them to the size of the first."""
    container_format, codec, pixel_format = ENCODINGS[path.suffix.lower()]
    frames = iter(frames)
    first = next(frames)
    height, width = first.shape[:2]
    size = (width + width % 2, height + height % 2)  # The codecs take only even sizes.
    with written_whole(path) as partial:
        try:
            with av.open(str(partial.absolute()), "w", container_format) as container:
                options = {"qmin": QUANTISER, "qmax": QUANTISER, "g": str(KEYFRAME_INTERVAL)}
                stream: Any = container.add_stream(codec, Fraction(rate).limit_denominator(100), options)
                stream.codec_context.width, stream.codec_context.height = size
                stream.codec_context.pix_fmt = pixel_format
                for pixels in chain([first], frames):
                    if (pixels.shape[1], pixels.shape[0]) != size:
                        pixels = cv2.resize(pixels, size)
                    container.mux(stream.encode(av.VideoFrame.from_numpy_buffer(pixels, "bgr24")))
                container.mux(stream.encode(None))
        except av.FFmpegError as error:
            raise OSError(error.strerror) from error
