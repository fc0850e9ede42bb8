"""The CUDA path without a GPU. The compiler checks its types and the simulator its logic; neither shows a race."""

import os
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from sold2_ros import Settings, segments_from_maps
from sold2_ros.lines import backends
from sold2_ros.lines.networks.weights import load_network
from sold2_ros.lines.trial import CPU, prove_gpu
from support.kernels import PRESETS, arrays, every_kernel, launch_every_kernel, recorded_launches
from support.scenes import cluttered_maps

pytest.importorskip("numba_cuda")


def test_every_kernel_compiles_to_ptx(monkeypatch):
    import numba.cuda
    from numba.cuda.typing.typeof import typeof

    from sold2_ros.lines.backends import cuda

    launches = recorded_launches(launch_every_kernel)
    assert {body.__name__ for body in launches} == every_kernel(backends.kernel)

    # Compiling a function that a kernel calls asks the driver for the card's generation.
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: SimpleNamespace(compute_capability=(9, 0)))
    cuda._make_warps_teams()
    for body, (count, in_teams, arguments) in launches.items():
        members, signature = cuda.WARP if in_teams else 1, (typeof(count), typeof(tuple(arguments)))
        ptx, _ = numba.cuda.compile_ptx(cuda.entry_point(body, members), signature, device=False, cc=(9, 0))
        assert ".visible .entry" in ptx
        assert "st.global" in ptx, f"{body.__name__} writes nothing"
        assert ("%laneid" in ptx) == (members > 1), f"{body.__name__} must share its work if, and only if, in a team"
        for name, instruction in {"total": "shfl.sync.bfly", "meet": "bar.warp.sync"}.items():
            assert instruction in ptx or name not in body.__code__.co_names


def test_the_trial_of_a_gpu_runs_every_kernel_that_a_setting_can_call_for():
    network, settings = load_network("compact"), Settings(refine_heatmap=False, refine_endpoints=False)
    launched = {body.__name__ for body in recorded_launches(lambda: prove_gpu(network, settings, CPU))}
    assert every_kernel(backends.kernel) - launched == {"_cut", "_draw_labels"}  # Training has a trial of its own.


def test_the_simulator_agrees_with_the_cpu(tmp_path):
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, __file__, tmp_path / "found.npz"], env=environment, check=True)
    for settings, found in zip(PRESETS, np.load(tmp_path / "found.npz").values(), strict=True):
        expected = segments_from_maps(*cluttered_maps(96, 128), settings).table()
        assert len(expected) >= 5
        np.testing.assert_allclose(found, expected, atol=1e-3)


if __name__ == "__main__":  # Numba reads its simulator switch once, at import.
    from sold2_ros.lines.backends import cuda

    backends._launcher = lambda _: (
        lambda body, count, _, arguments, __: cuda.enqueue(body, count, 1, arrays(arguments), 0)
    )
    np.savez(sys.argv[1], *[segments_from_maps(*cluttered_maps(96, 128), each).table() for each in PRESETS])
