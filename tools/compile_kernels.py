"""`make kernels`: compiles each kernel whose source has changed to the PTX that the package ships.

It needs no GPU. It reaches into numba-cuda, whose public `compile_ptx` wants a GPU and takes no NVVM options,
so requirements-kernels.txt pins that library.
"""

# ruff: noqa: E402, NPY201
import ctypes
import re
from collections.abc import Callable
from importlib.metadata import distribution
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

np.row_stack = np.vstack  # numba-cuda asks for this on import, and NumPy 2.5 no longer has it.

from numba import cuda
from numba.cuda import compiler, types
from numba.cuda.cudadrv import nvvm
from numba.cuda.np.numpy_support import carray

import tools.cuda_warps  # noqa: F401 (registers the warp functions)
from sold2_ros.kernels.cuda import PTX_FOLDER
from sold2_ros.kernels.launch import Kernel
from sold2_ros.kernels.parameters import ArrayType
from tools.catalogue import all_kernels, is_current, ptx_header

COMPUTE_CAPABILITY = (7, 0)  # The first with independent threads in a warp. A driver compiles the PTX for later cards.
NVVM_FOLDER = distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/nvvm")
NUMBA_TYPES = {
    torch.bool: types.boolean,
    torch.uint8: types.uint8,
    torch.int64: types.int64,
    torch.float32: types.float32,
}
ENTRY = """
def entry(count, {parameters}):
    index = int(cuda.grid(1)) // {lanes}
    if index < count:
        body(index, {arguments})
"""
FORBIDDEN = {
    r"\.f64": "uses float64: wrap its constants, and the integers that meet a float, in f32()",
    r"\.local|\.func": "needs a stack, which is slow: look for a tuple indexed by a variable",
}


def main() -> None:
    kernels = all_kernels()
    for path in set(PTX_FOLDER.glob("*.ptx")) - {kernel.on_cuda.path for kernel in kernels}:
        print(f"Removing {path.name}")
        path.unlink()
    for kernel in kernels:
        if not is_current(kernel):
            print(f"Compiling {kernel.on_cuda.path.name}")
            kernel.on_cuda.path.write_text(compile_kernel(kernel), encoding="ascii")


def compile_kernel(kernel: Kernel) -> str:
    ptx = _tidied(_ptx(*_entry(kernel)), kernel.name)
    for pattern, problem in FORBIDDEN.items():
        if re.search(pattern, ptx):
            raise ValueError(f"{kernel.name} {problem}")
    return ptx_header(kernel) + ptx


def _entry(kernel: Kernel) -> tuple[Callable[..., None], tuple[Any, ...]]:
    """The function that each CUDA thread runs, and its signature, in the layout that `CudaKernel` packs."""
    parameters: dict[str, Any] = {}
    arguments = []
    for name, parameter in kernel.parameters.items():
        if isinstance(parameter, ArrayType):
            parameters[f"{name}_address"] = types.CPointer(NUMBA_TYPES[parameter.dtype])
            parameters[f"{name}_shape"] = types.UniTuple(types.uint32, parameter.ndim)
            arguments.append(f"carray({name}_address, {name}_shape)")
        elif parameter is float:
            parameters[f"{name}_value"] = types.float32
            arguments.append(f"{name}_value")
        else:
            parameters[f"{name}_value"] = types.int32
            arguments.append(f"int64({name}_value)")
    namespace: dict[str, Any] = {"body": kernel.body, "carray": carray, "cuda": cuda, "int64": types.int64}
    exec(ENTRY.format(parameters=", ".join(parameters), lanes=kernel.lanes, arguments=", ".join(arguments)), namespace)
    return namespace["entry"], (types.uint32, *parameters.values())


def _ptx(entry: Callable[..., None], signature: tuple[Any, ...]) -> str:
    # Loading the pinned NVVM first keeps numba-cuda from finding a newer one, whose PTX older drivers refuse.
    ctypes.CDLL(f"{NVVM_FOLDER}/lib64/libnvvm.so")
    nvvm.LibDevice._cache_ = Path(f"{NVVM_FOLDER}/libdevice/libdevice.10.bc").read_bytes()
    card = SimpleNamespace(compute_capability=COMPUTE_CAPABILITY)
    with patch.object(cuda.dispatcher, "get_current_device", return_value=card):
        library, _ = compiler._compile_pyfunc_with_fixup(
            entry, signature, device=False, abi="numba", cc=COMPUTE_CAPABILITY
        )
    architecture = "compute_{}{}".format(*COMPUTE_CAPABILITY)
    # Without fused multiply-adds, a GPU rounds each step as the CPU does.
    return nvvm.compile_ir(library.llvm_strs, arch=architecture, opt=3, fma=False).decode().rstrip("\0")


def _tidied(ptx: str, name: str) -> str:
    """Without comments, spacing and mangled names, which hold counters that differ from run to run."""
    (mangled,) = re.findall(r"\.entry (\w+)", ptx)
    ptx = ptx.replace(f"{mangled}_param_", "param_").replace(mangled, name)
    for number, table in enumerate(re.findall(r"\.const \.align \d+ \.b8 ([\w$]+)", ptx)):
        ptx = re.sub(rf"{re.escape(table)}(?![\w$])", f"table_{number}", ptx)
    lines = [" ".join(line.partition("//")[0].split()) for line in ptx.splitlines()]
    return "".join(f"{line}\n" for line in lines if line and "NumbaEnv" not in line)


if __name__ == "__main__":
    main()
