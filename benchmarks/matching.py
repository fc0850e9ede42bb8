"""Coarse matching, beside the plain dense loss alone."""

from concurrent.futures import ProcessPoolExecutor
from importlib.util import find_spec
from multiprocessing import get_context

import numpy as np
import torch

from benchmarks.dense_loss import dense_circle_loss
from benchmarks.processes import peak_mebibytes, resident_bytes
from benchmarks.street import lidar_scan, sensor_pose
from benchmarks.tables import print_beside_peer
from benchmarks.timing import milliseconds
from sold2_ros import circle_loss, match_report, patch_overlaps
from sold2_ros.clouds.comparer import Comparer
from sold2_ros.clouds.fpfh import fpfh
from sold2_ros.clouds.overlap import Overlaps
from sold2_ros.clouds.points import finite_rows, voxel_means
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup, Scoring, Thresholds
from sold2_ros.clouds.superpoints import CachedScan
from sold2_ros.geometry.rigid import Transform

POINTS_A_SUPERPOINT = 13
VOXEL = 0.2  # Metres.
SPACING = 0.19  # Metres. With this much surface for each superpoint, there are a few voxels to spare.
DESCRIPTOR_LENGTH = 256
DENSE_LIMIT = 5000  # Superpoints. Beyond this the plain loss takes gigabytes.
RAW_SCANS = 4
LIDAR = MatchSetup(preset="lidar").scoring()

Pair = tuple[Scan, Scan]


def scan_pair(superpoints: int) -> Pair:
    return _scan(superpoints, seed=0), _scan(superpoints, seed=1)


def report(pair: Pair, device: str = "cpu") -> Report:
    ref, src = pair
    geometry = {"ref_nodes": ref.positions, "src_nodes": src.positions, "transform": np.eye(4)}
    return match_report(*_features(pair, device), _overlaps(pair), **geometry)


def time_library(device: str) -> None:
    for superpoints in (400, 2000, 5000, 20_000):
        pair = scan_pair(superpoints)
        dense_ms = _dense_loss_ms(pair, device) if superpoints <= DENSE_LIMIT else None
        name = f"Overlaps and report, {superpoints:,} superpoints a side"
        if device == "cpu":
            with ProcessPoolExecutor(1, get_context("spawn")) as fresh_process:
                name += f", {fresh_process.submit(_extra_mebibytes, superpoints).result():.0f} MiB extra"
        our_ms = milliseconds(lambda scans: report(scans, device), [pair])
        print_beside_peer(name, our_ms, "the dense loss alone", dense_ms)
        if superpoints <= DENSE_LIMIT:
            name = f"Report against a keyframe, {superpoints:,} superpoints a side"
            print_beside_peer(name, _keyframe_ms(pair, device), "the dense loss alone", dense_ms)
    if find_spec("open3d"):
        time_raw_scans(device)


def time_raw_scans(device: str) -> None:
    """Each scan of a stream is thinned, given FPFH and scored against the one before."""
    scans = [_raw_scan(number) for number in range(RAW_SCANS)]
    (thinned,) = voxel_means(scans[0].positions, LIDAR.radius)
    compare = Comparer(LIDAR, Thresholds(), pool=False, device=torch.device(device))
    earlier = [(CachedScan(scans[-1]), RAW_SCANS - 1)]

    def score(number: int) -> None:
        reference, reference_number = earlier.pop()
        source = CachedScan(scans[number])
        compare.cached(reference, source, np.linalg.solve(_raw_pose(reference_number), _raw_pose(number)))
        earlier.append((source, number))

    name = f"Report on a raw scan, {len(scans[0].positions):,} points that thin to {len(thinned):,}"
    fpfh_ms = milliseconds(lambda points: fpfh(points, LIDAR.radius), [thinned])
    print_beside_peer(name, milliseconds(score, range(RAW_SCANS)), "Open3D's FPFH alone", fpfh_ms)


def time_against_cpu(device: str) -> None:
    """The overlaps are left out: they are found on the CPU either way."""
    pair = scan_pair(5000)
    overlaps = _overlaps(pair)

    def time_on(where: str) -> float:
        return milliseconds(lambda features: match_report(*features, overlaps), [_features(pair, where)])

    print_beside_peer("`match_report`, 5,000 superpoints a side", time_on(device), "the CPU", time_on("cpu"))


def device_difference(device: torch.device) -> float:
    """The most that a figure of the report, or the loss's gradient, differs between the CPU and `device`."""
    pair = scan_pair(1000)
    expected = report(pair).figures()
    found = report(pair, str(device)).figures()
    figure_errors = [abs(found[name] - value) for name, value in expected.items()]
    expected_gradient = _gradient(pair, "cpu")
    gradient_error = (_gradient(pair, str(device)) - expected_gradient).norm() / expected_gradient.norm()
    return max(float(gradient_error), *figure_errors)


def _scan(superpoints: int, seed: int) -> Scan:
    """A rolling surface, as dense as an indoor scan, with random features."""
    rng = np.random.default_rng(seed)
    x, y = rng.uniform(0, SPACING * superpoints**0.5, (2, POINTS_A_SUPERPOINT * superpoints))
    points = np.column_stack([x, y, 0.3 * np.sin(x) * np.cos(y)])
    (positions,) = voxel_means(points, VOXEL)
    features = rng.standard_normal((superpoints, DESCRIPTOR_LENGTH), np.float32)
    return Scan(positions[:superpoints], features, points)


def _raw_pose(number: int) -> Transform:
    return sensor_pose(0.5 * number)


def _raw_scan(number: int) -> Scan:
    points = lidar_scan(_raw_pose(number), beams=64, steps=2300, max_range=15.5)
    return Scan(points[finite_rows(points)].astype(np.float32))


def _keyframe_ms(pair: Pair, device: str) -> float:
    """As in the node, which prepares its reference once."""
    compare = Comparer(Scoring(), Thresholds(), pool=False, device=torch.device(device))
    keyframe = CachedScan(pair[0])
    return milliseconds(lambda source: compare.cached(keyframe, CachedScan(source), np.eye(4)), [pair[1]])


def _features(pair: Pair, device: str) -> list[torch.Tensor]:
    return [torch.from_numpy(scan.features).to(device) for scan in pair]


def _overlaps(pair: Pair) -> Overlaps:
    ref, src = pair
    return patch_overlaps(ref.points, ref.positions, src.points, src.positions, np.eye(4))


def _dense_loss_ms(pair: Pair, device: str) -> float:
    ref, src = _features(pair, device)
    overlaps = torch.from_numpy(_overlaps(pair).toarray()).to(device)
    return milliseconds(lambda tensors: dense_circle_loss(*tensors).item(), [(ref, src, overlaps)])


def _extra_mebibytes(superpoints: int) -> float:
    """The growth of peak memory, in a process that has done nothing large before."""
    pair = scan_pair(superpoints)
    before = resident_bytes() / 2**20
    report(pair)
    return peak_mebibytes() - before


def _gradient(pair: Pair, device: str) -> torch.Tensor:
    ref, src = (features.requires_grad_() for features in _features(pair, device))
    (gradient,) = torch.autograd.grad(circle_loss(ref, src, _overlaps(pair)), ref)
    return gradient.cpu()
