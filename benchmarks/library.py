"""The Python API, on the CPU or a GPU. kornia is timed where it is installed."""

from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import safetensors.torch
import torch

from benchmarks.float_detector import float_detector
from benchmarks.inputs import SIZES, Picture, at_size, hard_pictures
from benchmarks.tables import print_beside_peer, print_heading, print_row
from benchmarks.timing import interleaved_milliseconds, mean_milliseconds, milliseconds, on_one_core
from sold2_ros import Camera, LineDetector, Settings, segments_from_maps
from sold2_ros.evaluation.scores import end_gaps, found_again, side_gaps
from sold2_ros.lines.detection.junctions import find_junctions
from sold2_ros.lines.networks.hourglass import HourglassNet

LENSES = {
    "barrel": Camera(500, 500, 320, 240, (-0.25, 0.08)),
    "180° fisheye": Camera(204, 204, 320, 240, (), "equidistant"),
}
HAS_KORNIA = find_spec("kornia") is not None
FEW = 3  # The pictures that are timed where each takes long.


def time_detector(images: list[Picture], device: str) -> None:
    detector = LineDetector(device=device)
    lsd = cv2.createLineSegmentDetector()

    def beside_lsd(frames: list[Picture]) -> str:
        our_ms, lsd_ms = interleaved_milliseconds([detector, lsd.detect], frames)
        return f"{our_ms:.1f} ({our_ms / lsd_ms:.2f})"

    print_heading("Image to segments: ms (share of LSD's time)", "photos, one core", "photos", *hard_pictures())
    for width, height in SIZES:
        photos = at_size(images if width < 2000 else images[:FEW], width, height)
        with on_one_core():
            one_core = beside_lsd(photos)
        others = [beside_lsd(frames) for frames in (photos, *hard_pictures(width, height).values())]
        print_row(f"{width}x{height}", one_core, *others)


def compare_int8_with_floats(images: list[Picture]) -> None:
    """How far the CPU's segments are from those of the float network, which a GPU runs."""
    detectors = LineDetector(device="cpu"), float_detector("cpu")
    pairs = [[detector(frame).endpoints.astype(float) for detector in detectors] for frame in at_size(images)]
    print_heading("Int8 against float32", "Paired", "Mean gap, px")
    for name, gaps in (("Across the line", side_gaps), ("At the ends", end_gaps)):
        (paired, count), (gap, pair_count) = np.sum([found_again(*pair, gaps(*pair)) for pair in pairs], axis=0)
        print_row(name, f"{paired / count:.1%}", f"{gap / pair_count / 2:.2f}")


def time_variants(images: list[Picture], device: str) -> None:
    detector = LineDetector(device=device)
    frames = at_size(images)
    batched_ms = milliseconds(detector.batch, [frames]) / len(frames)
    print_beside_peer("A batch, each image", batched_ms, "one at a time", mean_milliseconds(detector, frames))

    variants = {f"Through a {name} lens": partial(detector, camera=camera) for name, camera in LENSES.items()}
    variants["The `fine` preset"] = LineDetector(device=device, settings=Settings.fine())
    default_ms, *variants_ms = interleaved_milliseconds([detector, *variants.values()], frames)
    for name, variant_ms in zip(variants, variants_ms, strict=True):
        print_beside_peer(name, variant_ms, "the default, with no lens", default_ms)

    large_frames = at_size(images[:FEW], 1920, 1080)
    full_size_ms = milliseconds(LineDetector(device=device, settings=Settings(max_side=1920)), large_frames)
    lsd_ms = milliseconds(cv2.createLineSegmentDetector().detect, large_frames)
    print_beside_peer("1920x1080 at full size", full_size_ms, "LSD", lsd_ms)


def time_against_kornia(images: list[Picture], device: str) -> None:
    paper = Settings.paper(refine_endpoints=False)
    busy_maps = _busy_maps(images, paper, device)
    frames = at_size(images[:1])
    our_stages_ms = milliseconds(lambda maps: segments_from_maps(*maps, paper), busy_maps)
    our_total_ms = our_stages_ms + _our_hourglass_ms(frames, device)
    kornia_stages_ms = None
    kornia_total_ms = None
    if HAS_KORNIA:
        from benchmarks.peer import kornia_segments

        kornia_stages_ms = milliseconds(lambda maps: kornia_segments(*maps), busy_maps)
        kornia_total_ms = kornia_stages_ms + _kornia_hourglass_ms(frames, device)
    print_beside_peer("Maps to segments, paper, 300 junctions", our_stages_ms, "kornia", kornia_stages_ms)
    print_beside_peer("The authors' network, plus those stages", our_total_ms, "kornia", kornia_total_ms)


def _busy_maps(images: list[Picture], settings: Settings, device: str) -> list[tuple[torch.Tensor, torch.Tensor]]:
    """The maps of a few pictures that have as many junctions as `settings` allow."""
    detector = LineDetector(device=device)
    busy_maps = []
    for image in at_size(images):
        junction_map, heatmap = (torch.from_numpy(values).to(device) for values in detector.maps(image))
        if len(find_junctions(junction_map, settings)) == settings.max_junctions:
            busy_maps.append((junction_map, heatmap))
    if not busy_maps:
        raise SystemExit(f"No picture has {settings.max_junctions} junctions: time busier ones.")
    return busy_maps[:FEW]


def _our_hourglass_ms(frames: list[Picture], device: str) -> float:
    """On random weights, which take as long as trained ones."""
    with TemporaryDirectory() as folder:
        weights = Path(folder, "random.safetensors")
        safetensors.torch.save_file(HourglassNet().state_dict(), weights)
        detector = LineDetector(weights, device)
    return milliseconds(detector.maps, frames)


def _kornia_hourglass_ms(frames: list[Picture], device: str) -> float:
    from kornia.feature import SOLD2_detector

    network = SOLD2_detector(pretrained=False).model.eval().to(device)
    with torch.inference_mode():
        tensors = [torch.from_numpy(frame)[None, None] / 255 for frame in frames]
        return milliseconds(lambda image: network(image.to(device))["heatmap"].cpu(), tensors)
