"""The trial of a device for training, with the shipped PTX on an emulated GPU against the CPU's kernels."""

from unittest.mock import patch

import pytest
import torch

from sold2_ros.training import crops
from sold2_ros.training.crops import Crops
from sold2_ros.training.loop import trial_step
from sold2_ros.training.optimiser import Optimiser
from support.emulator import emulated_gpu

GPU = torch.device("cpu", 0)  # The emulator uses the CPU's memory, so only the index tells the two devices apart.


@pytest.fixture
def gpu_launches(monkeypatch):
    """Batches for GPU are cut by the emulator, and others by the CPU. Lists the kernels that the emulator ran."""
    launches = []
    real_batch = Crops.batch

    def batch(self, step, pairs):
        if self._device != GPU:
            return real_batch(self, step, pairs)
        with emulated_gpu() as gpu:
            result = real_batch(self, step, pairs)
        launches.extend(launch.kernel for launch in gpu.launches)
        return result

    monkeypatch.setattr(Crops, "batch", batch)
    return launches


def draw_nothing(targets):
    targets.zero_()


def draw_a_pixel_aside(targets):
    targets.copy_(targets.roll(1, dims=3))


def draw_one_nan(targets):
    targets[0, 0, 0, 0] = torch.nan


def test_a_sound_gpu_passes(gpu_launches):
    trial_step(GPU)
    assert gpu_launches == ["crops_cut", "crops_draw_labels"]


@pytest.mark.parametrize("fixed_rate", [0.0, torch.nan])
def test_a_device_whose_steps_keep_one_learning_rate_or_diverge_is_refused(monkeypatch, fixed_rate):
    real_step = Optimiser.step
    monkeypatch.setattr(Optimiser, "step", lambda self, loss, _: real_step(self, loss, torch.tensor(fixed_rate)))
    with pytest.raises(RuntimeError, match="did not lower the loss"):
        trial_step(GPU)


@pytest.mark.usefixtures("gpu_launches")
@pytest.mark.parametrize("fault", [draw_nothing, draw_a_pixel_aside, draw_one_nan])
def test_a_gpu_that_draws_wrong_targets_is_refused(fault):
    kernel = crops._draw_labels.on_cuda

    def faulty_launch(count, arguments, device):
        type(kernel).launch(kernel, count, arguments, device)  # The emulator replaces the class's method.
        fault(targets=arguments[-1])

    # monkeypatch would leave a bound method on the kernel, which later emulators could not replace.
    with (
        patch.object(kernel, "launch", faulty_launch),
        pytest.raises(RuntimeError, match="its crops differ from the CPU's"),
    ):
        trial_step(GPU)
