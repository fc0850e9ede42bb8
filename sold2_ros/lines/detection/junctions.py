"""Junction NMS: best first, each junction removes the weaker ones round it.

Each step depends on the last, so this stage runs on the CPU wherever the map is.
"""

import numpy as np
from numpy.typing import NDArray

from sold2_ros.kernels import Array, cpu_function, unsigned
from sold2_ros.kernels.arrays import beside, on_host
from sold2_ros.lines.settings import Settings


def find_junctions(junction_map: Array, settings: Settings) -> Array:
    """The best junctions as (N, 2) float32 (x, y), best first. Ties go to the first pixel in raster order."""
    height, width = junction_map.shape
    pixels = _best_first(on_host(junction_map).ravel(), settings.junction_threshold)
    junctions = _unsuppressed(pixels, height, width, settings.junction_radius, settings.max_junctions)
    return beside(junction_map, junctions)


def _best_first(probabilities: NDArray[np.float32], threshold: float) -> NDArray[np.uint32]:
    """The indices of the pixels that reach the threshold, as a stable argsort would give them, but faster.

    Positive floats sort as their bits do. So one 64-bit key holds the negated probability above the pixel's index.
    """
    pixels = np.flatnonzero(probabilities >= np.float32(threshold))
    probability_bits = probabilities[pixels].view(np.int32).astype(np.int64)
    keys = pixels - (probability_bits << 32)
    keys.sort()
    return keys.astype(np.uint32)  # The lower half of each key.


@cpu_function
def _unsuppressed(pixels: NDArray[np.uint32], height: int, width: int, radius: int, limit: int) -> NDArray[np.float32]:
    is_suppressed = np.zeros(height * width, np.bool_)
    junctions = np.empty((limit, 2), np.float32)
    count = 0
    for pixel in pixels:
        if count == limit:
            break
        if is_suppressed[pixel]:
            continue
        x, y = pixel % width, pixel // width
        junctions[count, 0] = x
        junctions[count, 1] = y
        count += 1
        for row in range(max(y - radius, 0), min(y + radius + 1, height)):
            for column in range(max(x - radius, 0), min(x + radius + 1, width)):
                is_suppressed[unsigned(row * width + column)] = True
    return junctions[:count]
