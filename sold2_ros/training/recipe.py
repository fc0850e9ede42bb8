"""The choices that define a training run."""

from dataclasses import dataclass

from sold2_ros.setting import Checked, setting


@dataclass(frozen=True)
class Recipe(Checked):
    """The defaults are the bundled model's recipe."""

    steps: int = setting(100_000, "Optimiser steps.", (1, 100_000_000))
    batch_size: int = setting(16, "Crops in each step.", (2, 4096))
    learning_rate: float = setting(0.004, "The peak learning rate.", (1e-6, 0.1))
    views: int = setting(24, "Viewpoints from which each photo is labelled.", (1, 1000))
    seed: int = setting(0, "Seeds the labels, the first weights and the crops.", (0, 2**31 - 1))
