"""python -m benchmarks.gpu_check [PHOTO_FOLDER] [--device cuda]: the GPU parity checks and timings.

It needs neither ROS, pytest nor the network. `--device cpu` tries the check itself where there is no GPU.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from benchmarks import library, matching
from benchmarks.agreement import share_differing
from benchmarks.float_detector import float_detector
from benchmarks.inputs import SIZES, Picture, at_size, hard_pictures, pictures
from benchmarks.launches import time_launch
from benchmarks.tables import print_peer_heading
from sold2_ros import Camera, LineDetector, LineMatcher, Segments, Settings, segments_from_maps
from sold2_ros.errors import DeviceError
from sold2_ros.lines.detection.trial import MAP_TOLERANCE
from sold2_ros.lines.networks.hourglass import HourglassNet
from sold2_ros.lines.networks.inference import FloatInference
from sold2_ros.runtime.device import CPU
from sold2_ros.runtime.parallel import parallel_map
from sold2_ros.training.crops import Batch, Crops
from sold2_ros.training.learner import Learner
from sold2_ros.training.loop import first_model, trial_step
from sold2_ros.training.recipe import Recipe
from sold2_ros.training.shapes import shapes_picture

PRESETS = {"ridge": Settings(), "paper": Settings.paper(), "paper at 0.9": Settings.paper(inlier_ratio=0.9)}
RERUNS = 9
CALLS_TO_REPLAY = 3  # The first call runs step by step, the second captures a graph, and the rest replay it.
SHARE_FROM_SAME_MAPS = 0.005  # Of the segments, which may differ.
SHARE_FROM_OTHER_MAPS = 0.1  # Of the segments, which may differ by over a pixel when the network rounds differently.
MATCHING_TOLERANCE = 0.005
DESCRIPTOR_TOLERANCE = 0.001
TRAINING_STEPS = 60
TRAINING_TOLERANCE = 0.02  # As a share of the loss.


class Check(NamedTuple):
    name: str
    difference: float
    allowed: float


def parity(images: list[Picture], gpu: LineDetector) -> Iterator[Check]:
    cpu = float_detector("cpu")
    frames = _frames(images)
    usual_frame = frames["640x480"]
    for name, frame in frames.items():
        yield from _check_stages(name, frame, cpu, gpu)
    yield _roughly_same("image to segments", [gpu(usual_frame)], [cpu(usual_frame)])
    for name, frame in frames.items():
        first, *again = [gpu(frame) for _ in range(CALLS_TO_REPLAY + 2)]
        yield _same(f"{name}: a graph's segments", again, [first] * len(again))
    for name, camera in library.LENSES.items():
        yield _roughly_same(f"a {name} lens", [_replayed(gpu, usual_frame, camera)], [cpu(usual_frame, camera)])
    batch = at_size(images)
    for _ in range(CALLS_TO_REPLAY):
        yield _roughly_same("a batch", gpu.batch(batch), map(gpu, batch))
    yield _same("several threads", parallel_map(gpu, batch), map(gpu, batch))  # As `sold2 detect` calls it.
    yield from _check_two_detectors(usual_frame, gpu)
    yield _check_descriptors(usual_frame, cpu, gpu)
    yield _check_training(gpu.device)
    yield _check_hourglass(usual_frame, gpu.device)
    yield Check("matching: figures and gradients", matching.device_difference(gpu.device), MATCHING_TOLERANCE)


def _frames(images: list[Picture]) -> dict[str, Picture]:
    odd_size = (517, 333)
    frames = {f"{width}x{height}": at_size(images, width, height)[0] for width, height in [*SIZES, odd_size]}
    for name, (frame,) in hard_pictures().items():
        frames[name] = frame
    frames["1x1"] = np.zeros((1, 1), np.uint8)
    return frames


def _check_stages(name: str, frame: Picture, cpu: LineDetector, gpu: LineDetector) -> Iterator[Check]:
    """The network, and then the later stages on the CPU's maps."""
    maps = np.stack(cpu.maps(frame))
    yield Check(f"{name}: maps", float(np.abs(np.stack(gpu.maps(frame)) - maps).max()), MAP_TOLERANCE)
    maps_on_gpu = torch.from_numpy(maps).to(gpu.device)
    for preset, settings in PRESETS.items():
        found = segments_from_maps(*maps_on_gpu, settings)
        reruns = [segments_from_maps(*maps_on_gpu, settings) for _ in range(RERUNS)]
        expected = segments_from_maps(*maps, settings)
        differing = share_differing(found.endpoints, expected.endpoints)
        yield Check(f"{name}, {preset}: segments", differing, SHARE_FROM_SAME_MAPS)
        changed_reruns = sum(not np.array_equal(found.table(), rerun.table()) for rerun in reruns)
        yield Check(f"{name}, {preset}: reruns", changed_reruns, 0)


def _check_two_detectors(frame: Picture, gpu: LineDetector) -> Iterator[Check]:
    """Each captures its graph while the other runs."""
    detectors = [float_detector(str(gpu.device)) for _ in range(2)]
    with ThreadPoolExecutor(len(detectors)) as threads:
        results = list(threads.map(lambda detector: _replayed(detector, frame), detectors))
    yield _same("two detectors at once", results, [gpu(frame) for _ in results])
    given_up = 0
    if gpu.device.type == "cuda":
        given_up = sum(not detector._graphs.is_enabled for detector in [gpu, *detectors])
    yield Check("graphs given up", given_up, 0)


def _check_descriptors(frame: Picture, cpu: LineDetector, gpu: LineDetector) -> Check:
    expected = LineMatcher(cpu).describe(frame)
    found = LineMatcher(gpu).describe(frame, expected)
    return Check("descriptors", float(np.abs(found.descriptors - expected.descriptors).max()), DESCRIPTOR_TOLERANCE)


def _check_training(device: torch.device) -> Check:
    """The same steps on the same crops. A graph that held its batch or its learning rate fixed would learn less."""
    trial_step(device)  # It raises if the device cuts wrong crops.
    crops = Crops([shapes_picture(np.random.default_rng(0))], shapes=20, seed=0, device=CPU)
    batches = [crops.batch(step, pairs=4) for step in range(TRAINING_STEPS)]

    def final_loss(on: torch.device) -> float:
        network, _ = first_model(Recipe())
        learner = Learner(network, on)
        moved = [Batch(*(field.to(on) for field in batch)) for batch in batches]
        for step, batch in enumerate(moved):
            learner.step(batch, consistency=step / (2 * TRAINING_STEPS), learning_rate=0.01 * step / TRAINING_STEPS)
        return learner.label_loss(moved)

    return Check("training: losses", abs(final_loss(device) / final_loss(CPU) - 1), TRAINING_TOLERANCE)


def _check_hourglass(frame: Picture, device: torch.device) -> Check:
    network = HourglassNet().eval()
    expected = torch.stack(FloatInference(network, torch.device("cpu"))(frame[None]))
    found = torch.stack(FloatInference(network, device)(frame[None])).cpu()
    return Check("the authors' network: maps", float((found - expected).abs().max()), MAP_TOLERANCE)


def _replayed(detector: LineDetector, frame: Picture, camera: Camera | None = None) -> Segments:
    for _ in range(CALLS_TO_REPLAY - 1):
        detector(frame, camera)
    return detector(frame, camera)


def _same(name: str, found: Iterable[Segments], expected: Iterable[Segments]) -> Check:
    return Check(name, _worst_share(found, expected, pixels=0.01), 0)


def _roughly_same(name: str, found: Iterable[Segments], expected: Iterable[Segments]) -> Check:
    return Check(name, _worst_share(found, expected, pixels=1), SHARE_FROM_OTHER_MAPS)


def _worst_share(found: Iterable[Segments], expected: Iterable[Segments], pixels: float) -> float:
    pairs = zip(found, expected, strict=True)
    return max(share_differing(first.endpoints, second.endpoints, pixels) for first, second in pairs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, nargs="?")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args()
    try:
        gpu = float_detector(options.device)
    except DeviceError as error:
        sys.exit(f"gpu-check: {error}")
    print(f"{gpu.device} ({gpu.device_reason}), torch {torch.__version__}")
    images = pictures(options.photos)
    outcomes = []
    for name, difference, allowed in parity(images, gpu):
        has_passed = difference <= allowed
        outcomes.append(has_passed)
        verdict = "ok" if has_passed else "FAIL"
        print(f"{verdict:4} {name} differ by {difference:.2g}, of {allowed} allowed", flush=True)
    time_launch(gpu.device)
    library.time_detector(images, options.device)
    print_peer_heading()
    library.time_variants(images, options.device)
    library.time_against_kornia(images, options.device)
    matching.time_library(options.device)
    matching.time_against_cpu(options.device)
    print(f"{outcomes.count(True)} passed, {outcomes.count(False)} failed")
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
