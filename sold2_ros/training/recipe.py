"""The choices that define a training run."""

from dataclasses import dataclass
from typing import Any

from sold2_ros.setting import Checked, setting

# Consistency makes a model drop its faintest lines. Its own labels lack them already, so fine-tuning uses less.
FINE_TUNING: dict[str, Any] = {"steps": 500, "learning_rate": 0.0003, "consistency": 0.6}


@dataclass(frozen=True)
class Recipe(Checked):
    """The defaults are the bundled model's recipe, apart from the teacher: see the model card."""

    init: str = setting(
        "",
        "Fine-tune these weights: compact or a path. "
        f"The defaults are then {FINE_TUNING['steps']} steps, a rate of {FINE_TUNING['learning_rate']} "
        f"and a consistency of {FINE_TUNING['consistency']}.",
    )
    steps: int = setting(26_000, "Optimiser steps.", (1, 100_000_000))
    batch_size: int = setting(8, "Pairs of crops in each step.", (1, 4096))
    learning_rate: float = setting(0.007, "The peak learning rate.", (1e-6, 0.1))
    consistency: float = setting(0.8, "The share of the loss that makes a pair agree. Labels take the rest.", (0, 0.99))
    teacher: str = setting("compact", "What labels the photos: any model, which runs on the device, or lsd.")
    views: int = setting(8, "Enlarged views in which each photo is labelled.", (1, 1000))
    seed: int = setting(0, "Seeds the labels, the first weights and the crops.", (0, 2**31 - 1))

    @classmethod
    def of(cls, **choices: Any) -> "Recipe":
        """The recipe with these choices. Fine-tuning has its own defaults for the rest."""
        if choices.get("init"):
            choices = FINE_TUNING | choices
        return cls(**choices)
