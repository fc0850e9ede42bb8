"""What the launcher hands to the driver, and what it does with the driver's errors."""

import pytest
import torch

from sold2_ros.errors import DeviceError
from sold2_ros.kernels import driver, kernel
from sold2_ros.lines.detection.anchoring import anchor_on_junctions
from support.emulator import EmulatedGpu, emulated_gpu


def anchor(junction_map):
    anchor_on_junctions(torch.tensor([[2.0, 5, 20, 5]]), torch.tensor([True]), junction_map, torch.zeros(30, 30), 3)


@pytest.mark.parametrize(
    "junction_map",
    [torch.zeros(30, 30, dtype=torch.float64), torch.zeros(1, 30, 30), torch.zeros(30, 60)[:, ::2]],
    ids=["dtype", "dimensions", "strides"],
)
def test_a_tensor_that_the_ptx_would_misread_is_refused(junction_map):
    with emulated_gpu() as gpu, pytest.raises(TypeError, match=r"junction_map as a contiguous 2-D torch\.float32"):
        anchor(junction_map)
    assert gpu.launches == []


def test_a_tensor_on_another_device_is_refused():
    with emulated_gpu(), pytest.raises(TypeError, match="on meta"):
        anchor(torch.zeros(30, 30, device="meta"))


def test_a_parameter_needs_a_type():
    def untyped(index, values): ...

    with pytest.raises(TypeError, match="must declare values"):
        kernel(untyped)


def test_the_callers_context_is_current_again_after_a_launch():
    with emulated_gpu() as gpu:
        gpu.context_stack.append("another GPU's")
        anchor(torch.zeros(30, 30))
    assert len(gpu.launches) == 1
    assert gpu.context_stack == ["another GPU's"]


def test_a_driver_that_is_too_old_is_told_what_is_needed(monkeypatch):
    monkeypatch.setattr(EmulatedGpu, "cuModuleLoadData", lambda *_: driver.UNSUPPORTED_PTX_VERSION)
    with emulated_gpu() as gpu, pytest.raises(DeviceError, match=r"error 222: emulated failure.*CUDA 12\.2 or later"):
        anchor(torch.zeros(30, 30))
    assert gpu.context_stack == []
