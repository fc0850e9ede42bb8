import subprocess
import sys


def test_the_node_loads_none_of_the_line_detectors_compilers():
    script = "import sys, sold2_ros.nodes.match_diagnostics.node; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "torch" in modules
    assert not {"numba", "onnxruntime"}.intersection(modules)
