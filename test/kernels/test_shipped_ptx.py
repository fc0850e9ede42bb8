"""The files that `make kernels` writes."""

import subprocess
import sys

import pytest

from sold2_ros.kernels import Float1d, kernel
from sold2_ros.kernels.cuda import PTX_FOLDER
from tools.catalogue import ROOT, all_kernels, is_current
from tools.compile_kernels import NVVM_FOLDER, compile_kernel

KERNELS = pytest.mark.parametrize("shipped", all_kernels(), ids=lambda shipped: shipped.name)
PTXAS = NVVM_FOLDER.parent / "bin" / "ptxas"


def test_no_ptx_is_stale_missing_or_left_over():
    assert [shipped.name for shipped in all_kernels() if not is_current(shipped)] == [], "run `make kernels`"
    assert sorted(PTX_FOLDER.iterdir()) == sorted(shipped.on_cuda.path for shipped in all_kernels())


@KERNELS
def test_the_compiler_writes_the_shipped_bytes_again(shipped):
    assert compile_kernel(shipped) == shipped.on_cuda.path.read_text(encoding="ascii")


@KERNELS
def test_cuda_12_2_assembles_it_for_volta_orin_and_hopper(shipped, tmp_path):
    ptx = shipped.on_cuda.path.read_text(encoding="ascii")
    assert "\n.version 8.2\n.target sm_70\n" in ptx
    assert ".f64" not in ptx
    for card in ("sm_70", "sm_87", "sm_90"):
        command = [PTXAS, "--gpu-name", card, "--warn-on-spills", "--warning-as-error", shipped.on_cuda.path]
        subprocess.run(command, cwd=tmp_path, check=True)


def test_a_kernel_with_float64_is_refused():
    @kernel
    def tenth(index: int, values: Float1d) -> None:
        values[index] *= 0.1

    with pytest.raises(ValueError, match="uses float64"):
        compile_kernel(tenth)


def test_a_frame_on_a_gpu_imports_no_compiler():
    program = """
import sys
sys.path.append("test")
sys.modules["numba.cuda"] = sys.modules["numba_cuda"] = None  # Importing either now fails.
from benchmarks.float_detector import float_detector
from support.emulator import emulated_gpu
from support.scenes import polygon_picture

detector = float_detector("cpu")
with emulated_gpu() as gpu:
    assert len(detector(polygon_picture())) == 11
assert len({launch.kernel for launch in gpu.launches}) == 10
"""
    subprocess.run([sys.executable, "-c", program], cwd=ROOT, check=True)
