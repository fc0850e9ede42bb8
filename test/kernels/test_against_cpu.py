"""The shipped PTX, run in the emulator through the package's own launcher, against the CPU."""

from functools import cache, partial

import cv2
import numpy as np
import pytest
import torch

from benchmarks.agreement import share_differing
from sold2_ros import LineDetector, LineMatcher, Settings, segments_from_maps
from sold2_ros.lines.detection.masking import clear_outside
from sold2_ros.lines.detection.pipeline import best_first, scored_candidates
from sold2_ros.lines.detection.trial import prove_gpu
from sold2_ros.lines.networks.gradient import relative_gradient
from sold2_ros.lines.networks.weights import load_network
from sold2_ros.runtime.device import CPU
from sold2_ros.training.crops import Crops
from sold2_ros.training.shapes import shapes_picture
from support.emulator import emulated_gpu
from support.kernels import recorded_launches
from support.scenes import busy_picture, cluttered_maps
from tools.catalogue import all_kernels

PRESETS = {"ridge": Settings(), "paper": Settings.paper(inlier_ratio=0.9)}
SIZES = [(96, 128), (333, 517), (67, 31), (3, 200), (1, 1)]
ROOMY, CRAMPED = 400, 3  # Capacities for the seeds of a 96x128 frame.


def find_segments(size, settings):
    return segments_from_maps(*cluttered_maps(*size), settings)


def find_nothing(settings):
    return segments_from_maps(*np.zeros((2, 50, 70), np.float32), settings)


def fill_fixed_lists(capacity):
    return scored_candidates(*map(torch.from_numpy, cluttered_maps(96, 128)), Settings(), capacity).numpy()


def clear_outside_a_view():
    mask = torch.rand(40, 75, generator=torch.Generator().manual_seed(0)) < 0.7
    clear_outside(mask, *map(torch.from_numpy, cluttered_maps(40, 75)))


def measure_gradients():
    relative_gradient(torch.rand(3, 40, 152, generator=torch.Generator().manual_seed(0)))


def cut_training_crops():
    Crops([shapes_picture(np.random.default_rng(0))], 2, 0, CPU).batch(0, 2)


def describe_segments(height, width):
    ends = np.random.default_rng(0).uniform(-20, 150, (12, 2, 2))
    LineMatcher(LineDetector(device="cpu")).describe(busy_picture()[:height, :width], ends)


# A new kernel needs work here that launches it.
WORK = {
    **{f"{name} {size}": partial(find_segments, size, preset) for name, preset in PRESETS.items() for size in SIZES},
    **{f"{name} blank": partial(find_nothing, preset) for name, preset in PRESETS.items()},
    "lists with empty slots": partial(fill_fixed_lists, ROOMY),
    "lists that overflow": partial(fill_fixed_lists, CRAMPED),
    "masked maps": clear_outside_a_view,
    "gradients": measure_gradients,
    "patches": partial(describe_segments, 96, 131),
    "patches of one pixel": partial(describe_segments, 1, 1),
    "training crops": cut_training_crops,
}


@cache
def launches_of(work):
    return recorded_launches(WORK[work])


def test_the_work_launches_every_kernel():
    launched = {launch.kernel for work in WORK for launch in launches_of(work) if launch.count > 0}
    assert launched == set(all_kernels())


@pytest.mark.parametrize("work", WORK)
def test_each_launch_gives_the_cpus_result_in_both_lane_orders(work):
    for launch in launches_of(work):
        on_cpu = launch.run()
        with emulated_gpu() as gpu:
            forwards = launch.run()
            gpu.is_backwards = True
            backwards = launch.run()
        assert len(gpu.launches) == (2 if launch.count else 0)
        name = launch.kernel.name
        torch.testing.assert_close({name: backwards}, {name: forwards}, rtol=0, atol=0, equal_nan=True)
        # A warp adds floats in another order than a CPU's thread. Integers and masks must be the same.
        for tensor in on_cpu:
            tolerance = 1e-4 if on_cpu[tensor].is_floating_point() else 0
            found, expected = {name: forwards[tensor]}, {name: on_cpu[tensor]}
            torch.testing.assert_close(found, expected, rtol=tolerance / 10, atol=tolerance, equal_nan=True)


@pytest.mark.parametrize("size", SIZES[:2])
@pytest.mark.parametrize("preset", PRESETS)
def test_the_stages_together_give_the_cpus_segments(preset, size):
    expected = find_segments(size, PRESETS[preset])
    with emulated_gpu():
        found = find_segments(size, PRESETS[preset])
    assert len(expected) >= 5
    assert share_differing(found.endpoints, expected.endpoints) == 0


@pytest.mark.parametrize("preset", PRESETS)
def test_blank_maps_give_no_segments(preset):
    with emulated_gpu():
        assert len(find_nothing(PRESETS[preset])) == 0


def test_fixed_lists_give_the_same_segments_or_say_that_they_overflowed():
    expected = find_segments((96, 128), Settings())
    with emulated_gpu():
        roomy, cramped = fill_fixed_lists(ROOMY), fill_fixed_lists(CRAMPED)
    assert share_differing(best_first(roomy, (96, 128)).endpoints, expected.endpoints) == 0
    assert np.isnan(cramped[:, 4]).all()


def test_the_trial_of_a_gpu_runs_every_kernel_that_a_setting_can_call_for():
    network, settings = load_network("compact"), Settings(refine_heatmap=False, refine_endpoints=False)
    with emulated_gpu() as gpu:
        prove_gpu(network, settings, CPU)
    not_run = {kernel.name for kernel in all_kernels()} - {launch.kernel for launch in gpu.launches}
    assert not_run == {
        "crops_cut",
        "crops_draw_labels",
        "patches_cut",
    }  # Training and describing have their own trials.


@pytest.mark.parametrize(("preset", "step", "budget"), [(Settings(), 1, 58_000), (Settings.paper(), 8, 100_000)])
def test_a_real_sequence_gives_the_cpus_segments_within_the_instruction_budget(data, preset, step, budget):
    detector = LineDetector(device="cpu", settings=preset)
    paths = sorted(data.glob("robot/tum_fr1_rpy/rgb/*"))
    assert len(paths) == 40
    for number, path in enumerate(paths[::step]):
        frame = cv2.imread(str(path))
        with emulated_gpu() as gpu:
            gpu.is_backwards = number % 2 == 1
            found = detector(frame)
        assert len(found) > 10
        assert share_differing(found.endpoints, detector(frame).endpoints) <= 0.005
        assert sum(launch.longest_thread for launch in gpu.launches) <= budget
