"""A detector whose network runs in float32 even on the CPU: what a GPU should give, and what int8 is compared with."""

from unittest.mock import patch

from sold2_ros import LineDetector
from sold2_ros.lines.networks.inference import FloatInference


def float_detector(device: str) -> LineDetector:
    with patch("sold2_ros.lines.detector.fastest_inference", FloatInference):
        return LineDetector(device=device)
