"""Rounding that gives an integer on both devices: on CUDA, `math.floor` and `math.ceil` give floats."""

import math

from sold2_ros.lines.backends import scalar


@scalar
def floor(value: float) -> int:
    return int(math.floor(value))  # noqa: RUF046


@scalar
def ceil(value: float) -> int:
    return int(math.ceil(value))  # noqa: RUF046
