"""The decorators that make a function a kernel."""

from collections.abc import Callable
from functools import partial

from sold2_ros.kernels.arrays import is_on_cpu
from sold2_ros.kernels.cpu import CpuKernel
from sold2_ros.kernels.cuda import CudaKernel
from sold2_ros.kernels.parameters import Array, parameter_types
from sold2_ros.kernels.scalars import scalar
from sold2_ros.kernels.warps import WARP_SIZE


class Kernel:
    """`body(index, *arguments)`, launched as `kernel[count](*arguments)` on the device of the first argument.

    Floats arrive as float32, like the maps that they are compared with.
    """

    def __init__(self, body: Callable[..., None], lanes: int) -> None:
        self.body = scalar(body)
        self.lanes = lanes  # The CUDA threads that run each index.
        self.name = _name_of(body)
        self.parameters = parameter_types(body)
        self.on_cpu = CpuKernel(self.name, self.body, self.parameters)
        self.on_cuda = CudaKernel(self.name, lanes, self.parameters)

    def __getitem__(self, count: int) -> Callable[..., None]:
        return partial(self.launch, count)

    def launch(self, count: int, first: Array, *others: Array | float) -> None:
        if count == 0:
            return
        if is_on_cpu(first):
            self.on_cpu.launch(count, (first, *others))
        else:
            self.on_cuda.launch(count, (first, *others), first.device)


class CpuOnlyKernel:
    """Launched in the same way, but with no PTX. So it may allocate, and use float64."""

    def __init__(self, body: Callable[..., None]) -> None:
        self._on_cpu = CpuKernel(_name_of(body), scalar(body), parameter_types(body))

    def __getitem__(self, count: int) -> Callable[..., None]:
        return lambda *arguments: self._on_cpu.launch(count, arguments)


def _name_of(body: Callable[..., None]) -> str:
    return f"{body.__module__.rpartition('.')[2]}_{body.__name__.lstrip('_')}"


def cpu_kernel(body: Callable[..., None]) -> CpuOnlyKernel:
    """Each index is the work of one CPU thread."""
    return CpuOnlyKernel(body)


def kernel(body: Callable[..., None]) -> Kernel:
    """Each index is the work of one thread."""
    return Kernel(body, lanes=1)


def warp_kernel(body: Callable[..., None]) -> Kernel:
    """Each index is the work of a warp: see `warps.py`."""
    return Kernel(body, lanes=WARP_SIZE)
