"""The Python API, on the CPU or a GPU. kornia is timed where it is installed."""

from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import safetensors.torch
import torch

from benchmarks.inputs import Picture, at_size, hard_pictures
from benchmarks.timing import milliseconds, row
from sold2_ros import LineDetector, Settings, segments_from_maps
from sold2_ros.lines.networks.hourglass import HourglassNet
from sold2_ros.lines.stages.junctions import find_junctions

SIZES = [(320, 240), (640, 480), (1920, 1080), (3840, 2160)]
HAS_KORNIA = find_spec("kornia") is not None


def time_detector(images: list[Picture], device: str) -> None:
    detector, lsd = LineDetector(device=device), cv2.createLineSegmentDetector()
    cases = {f"{width}x{height}": at_size(images, width, height) for width, height in SIZES}
    for name, frames in (cases | hard_pictures()).items():
        row(f"Image to segments, {name}", milliseconds(detector, frames), "LSD", milliseconds(lsd.detect, frames))


def time_stages(images: list[Picture], device: str) -> None:
    detector, paper = LineDetector(device=device), Settings.paper(refine_endpoints=False)
    maps = [[torch.from_numpy(each).to(device) for each in detector.maps(image)] for image in at_size(images)]
    row("Maps to segments, ridge", milliseconds(lambda pair: segments_from_maps(*pair), maps))
    maps = [pair for pair in maps if len(find_junctions(pair[0], paper)) == paper.max_junctions][:3]
    if not maps:
        raise SystemExit(f"No picture has {paper.max_junctions} junctions: time busier ones.")
    ours, theirs = milliseconds(lambda pair: segments_from_maps(*pair, paper), maps), None
    if HAS_KORNIA:
        from benchmarks.peer import kornia_segments

        theirs = milliseconds(lambda pair: kornia_segments(*pair), maps)
    row("Maps to segments, paper, 300 junctions", ours, "kornia", theirs)


def time_hourglass(images: list[Picture], device: str) -> None:
    """On random weights, which take as long as trained ones."""
    frames = at_size(images[:1])
    with TemporaryDirectory() as folder:
        safetensors.torch.save_file(HourglassNet().state_dict(), Path(folder, "random.safetensors"))
        detector = LineDetector(Path(folder, "random.safetensors"), device)
    ours, theirs = milliseconds(detector.maps, frames), None
    if HAS_KORNIA:
        from kornia.feature import SOLD2_detector

        network = SOLD2_detector(pretrained=False).model.eval().to(device)
        with torch.inference_mode():
            tensors = [torch.from_numpy(frame)[None, None] / 255 for frame in frames]
            theirs = milliseconds(lambda image: network(image.to(device))["heatmap"].cpu(), tensors)
    row("Image to maps, the authors' network", ours, "kornia", theirs)
