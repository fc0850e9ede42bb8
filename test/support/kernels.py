"""Records the launches that some work makes, so that each can be run again on either device."""

from typing import NamedTuple
from unittest.mock import patch

import numpy as np
import torch

from sold2_ros.kernels.launch import Kernel


class RecordedLaunch(NamedTuple):
    kernel: Kernel
    count: int
    arguments: list  # As they were before the launch.

    def run(self):
        """Launches on copies of the arguments, and returns the tensors by name."""
        arguments = _copied(self.arguments)
        self.kernel[self.count](*arguments)
        named = zip(self.kernel.parameters, arguments, strict=True)
        return {name: argument for name, argument in named if torch.is_tensor(argument)}


def recorded_launches(work):
    launches, real_launch = [], Kernel.launch

    def launch(kernel, count, *arguments):
        launches.append(RecordedLaunch(kernel, count, _copied(arguments)))
        real_launch(kernel, count, *arguments)

    with patch.object(Kernel, "launch", launch):
        work()
    return launches


def _copied(arguments):
    """Arrays become tensors, which both devices take."""
    return [argument if np.isscalar(argument) else torch.as_tensor(argument).clone() for argument in arguments]
