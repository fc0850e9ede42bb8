"""The choices that define a descriptor's training run."""

from dataclasses import dataclass

from sold2_ros.setting import Checked, setting


@dataclass(frozen=True)
class DescriptorRecipe(Checked):
    """The defaults are the bundled descriptor's recipe."""

    steps: int = setting(50_000, "Optimiser steps.", (1, 100_000_000))
    learning_rate: float = setting(0.003, "The peak learning rate.", (1e-6, 0.1))
    seed: int = setting(0, "Seeds the first weights and the views.", (0, 2**31 - 1))
