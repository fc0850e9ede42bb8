"""The CUDA path without a GPU. The compiler checks its types and the simulator its logic; neither shows a race."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines import backends, pipeline
from sold2_ros.training.crops import Crops
from sold2_ros.training.shapes import shapes_picture
from support.scenes import cluttered_maps

pytest.importorskip("numba_cuda")
PRESETS = (Settings(), Settings.paper(inlier_ratio=0.9, max_junctions=30))


def arrays(arguments):
    return [each.numpy() if torch.is_tensor(each) else each for each in arguments]


def every_kernel():
    stages = [module for name, module in sys.modules.items() if name.startswith("sold2_ros.")]
    return {name for module in stages for name, value in vars(module).items() if isinstance(value, backends.kernel)}


def test_every_kernel_compiles_to_ptx(monkeypatch):
    import numba.cuda
    from numba.cuda.typing.typeof import typeof

    from sold2_ros.lines.backends import cpu, cuda

    launches = {}

    def record(body, grid, arguments, device):
        launches[body] = grid, arrays(arguments)
        cpu.launch(body, grid, arguments, device)

    monkeypatch.setattr(backends, "_launcher", lambda _: record)
    for settings in PRESETS:
        pipeline.segments_from_maps(*cluttered_maps(96, 128), settings)
    Crops([shapes_picture(np.random.default_rng(0))], 0, 0, torch.device("cpu")).batch(0, 1)
    assert {body.__name__ for body in launches} == every_kernel()

    # Compiling a function that a kernel calls asks the driver for the card's generation.
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    for body, (grid, arguments) in launches.items():
        signature = tuple(typeof(each) for each in (*grid, tuple(arguments)))
        ptx, _ = numba.cuda.compile_ptx(cuda.entry_point(body, len(grid)), signature, device=False, cc=(9, 0))
        assert ".visible .entry" in ptx
        assert "st.global" in ptx, f"{body.__name__} writes nothing"


def test_the_simulator_agrees_with_the_cpu(tmp_path):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, __file__, tmp_path / "found.npz"], env=environment, check=True)
    for settings, found in zip(PRESETS, np.load(tmp_path / "found.npz").values(), strict=True):
        expected = segments_from_maps(*cluttered_maps(96, 128), settings).table()
        assert len(expected) >= 5
        np.testing.assert_allclose(found, expected, atol=1e-3)


if __name__ == "__main__":  # Numba reads its simulator switch once, at import.
    from sold2_ros.lines.backends import cuda

    backends._launcher = lambda _: lambda body, grid, arguments, _: cuda.enqueue(body, grid, arrays(arguments), 0)
    np.savez(sys.argv[1], *[segments_from_maps(*cluttered_maps(96, 128), each).table() for each in PRESETS])
