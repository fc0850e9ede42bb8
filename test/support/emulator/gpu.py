"""Stands in for NVIDIA's driver library, with the CPU's memory as the GPU's."""

# ruff: noqa: N802 (the driver's names)

import ctypes
from contextlib import contextmanager
from functools import cache
from types import SimpleNamespace
from typing import NamedTuple
from unittest.mock import patch

import torch

from sold2_ros.kernels import cuda, driver
from sold2_ros.lines.networks.inference import Int8Inference
from support.emulator.program import Program

CONTEXT, STREAM = 0xC0_0000_0000, 0x57_0000_0000  # Over 32 bits, so that a handle which is cut short shows.
SUCCESS, INVALID_CONTEXT, NOT_FOUND, LAUNCH_FAILED = 0, 201, 500, 719

compiled = cache(Program)


class Launch(NamedTuple):
    kernel: str
    instructions: int
    longest_thread: int


class EmulatedGpu:
    """The `cu` methods are the driver's. They are called through C, with the package's own prototypes."""

    def __init__(self):
        self.is_backwards = False  # The order of the warps, and of the lanes in each.
        self.launches = []
        self.tensors = []  # Those of the launch under way.
        self.context_stack = []
        self.failure = None  # An exception cannot pass through C.
        self._modules = []
        self._functions = []

    def cuInit(self, flags):
        return SUCCESS

    def cuGetErrorString(self, code, text):
        text[0] = b"emulated failure"
        return SUCCESS

    def cuDeviceGet(self, device, index):
        device[0] = index
        return SUCCESS

    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0] = CONTEXT + device
        return SUCCESS

    def cuCtxPushCurrent_v2(self, context):
        self.context_stack.append(context)
        return SUCCESS

    def cuCtxPopCurrent_v2(self, context):
        context[0] = self.context_stack.pop()
        return SUCCESS

    def cuModuleLoadData(self, module, ptx):
        if not self.context_stack:
            return INVALID_CONTEXT
        self._modules.append(ptx.decode("ascii"))
        module[0] = len(self._modules)
        return SUCCESS

    def cuModuleGetFunction(self, function, module, name):
        ptx = self._modules[module - 1]
        if f".entry {name.decode()}(" not in ptx:
            return NOT_FOUND
        self._functions.append((name.decode(), ptx, self.context_stack[-1]))
        function[0] = len(self._functions)
        return SUCCESS

    def cuLaunchKernel(self, function, *arguments):
        blocks, grid_y, grid_z, block_size, block_y, block_z, shared_bytes, stream, pointers, extra = arguments
        name, ptx, context = self._functions[function - 1]
        if self.context_stack[-1:] != [context]:
            return INVALID_CONTEXT
        assert (grid_y, grid_z, block_y, block_z, shared_bytes, stream) == (1, 1, 1, 1, 0, STREAM)
        assert not pointers
        assert (extra[0], extra[2], extra[4]) == (1, 2, None)  # cuda.h's marks for the buffer, its size and the end.
        parameters = ctypes.string_at(extra[1], ctypes.c_size_t.from_address(extra[3]).value)
        counts = compiled(ptx).run(blocks, block_size, parameters, self.tensors, self.is_backwards)
        self.launches.append(Launch(name, *counts))
        return SUCCESS

    def as_library(self):
        return SimpleNamespace(**{name: self._c_function(name) for name in driver.PROTOTYPES})

    def _c_function(self, name):
        def call(*arguments):
            try:
                return getattr(self, name)(*arguments)
            except Exception as error:
                self.failure = error
                return LAUNCH_FAILED

        return ctypes.CFUNCTYPE(ctypes.c_int, *driver.PROTOTYPES[name])(call)


@contextmanager
def emulated_gpu():
    """In this block, each kernel runs as its PTX."""
    gpu = EmulatedGpu()
    real_launch = cuda.CudaKernel.launch

    def launch(kernel, count, arguments, device):
        gpu.tensors = [argument for argument in arguments if torch.is_tensor(argument)]
        try:
            real_launch(kernel, count, arguments, device)
        except driver.DeviceError as error:
            raise (gpu.failure or error) from None

    with as_if_on_gpu(gpu.as_library()), patch.object(cuda.CudaKernel, "launch", launch):
        yield gpu


@contextmanager
def as_if_on_gpu(library):
    """Tensors deny being on the CPU, so kernels and the code between them take their GPU paths, to `library`."""
    int8_maps = Int8Inference.__call__

    def maps_as_tensors(inference, greys):
        return tuple(map(torch.from_numpy, int8_maps(inference, greys)))

    with (
        patch.object(Int8Inference, "__call__", maps_as_tensors),
        patch.object(torch.Tensor, "is_cpu", False),
        patch.object(torch.cuda, "current_stream", lambda device: SimpleNamespace(cuda_stream=STREAM)),
        patch.object(driver, "_library", lambda: library),
        patch.object(cuda, "gpu_function", cache(lambda path, index: driver.GpuFunction(path, index or 0))),
    ):
        yield
