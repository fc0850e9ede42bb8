"""How the CPU is shared with the rest of a robot."""

import os
from dataclasses import dataclass

from sold2_ros.setting import Checked, setting

ALL_CORES = 0


@dataclass(frozen=True)
class Threads(Checked):
    threads: int = setting(ALL_CORES, "How many CPU cores to use. 0 takes them all.", (0, 1024))

    def apply(self) -> None:
        if self.threads == ALL_CORES:
            return
        import cv2  # Imported here, so that help and launch files do not wait for them.
        import torch

        available_cores = len(os.sched_getaffinity(0))
        count = min(self.threads, available_cores)
        torch.set_num_threads(count)  # The kernels and ONNX Runtime follow it.
        cv2.setNumThreads(count)
