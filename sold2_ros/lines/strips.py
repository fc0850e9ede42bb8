"""Fits a plane to the depth in a strip beside a segment, past holes and outliers.

A sample is (share of the way along, pixels across, nearness), with a nearness of 0 at a hole.
A plane is the nearness at the segment's start, its change to the end, and its change for a pixel across.
"""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

Floats = NDArray[np.float64]

STATIONS = 32
ALONG = (np.arange(STATIONS) + 0.5) / STATIONS
ACROSS = np.array([2.0, 3.5, 5.0, 6.5, 8.0, 9.5])
TRIALS = 12
END_STATIONS = 6
MIN_SHARE_OF_STRIP, MIN_SHARE_OF_MEASURED, MIN_SHARE_AT_ENDS = 0.35, 0.6, 0.25
MIN_NOISE = 0.001  # As a share of the depth: it is rounded, often in steps that a strip does not span.


@njit(cache=True)
def tolerance(nearness: float) -> float:
    """How far a sample may lie from its surface: 1.3 cm at 1 m, and 8 cm at 3 m."""
    return 0.007 + 0.006 * nearness


@njit(cache=True, error_model="numpy")
def nearness_at(depth: NDArray[np.float32], path: Floats, station: int, offset: float) -> tuple[float, float]:
    """The nearness of the pixel about `offset` across from a station, and that pixel's exact offset."""
    before, after = max(station - 1, 0), min(station + 1, STATIONS - 1)
    dx, dy = path[after, 0] - path[before, 0], path[after, 1] - path[before, 1]
    scale = 1 / math.sqrt(dx * dx + dy * dy)
    x, y = np.rint(path[station, 0] - dy * scale * offset), np.rint(path[station, 1] + dx * scale * offset)
    if not (0 <= x < depth.shape[1] and 0 <= y < depth.shape[0] and depth[int(y), int(x)] > 0):
        return 0.0, offset
    return 1 / depth[int(y), int(x)], ((y - path[station, 1]) * dx - (x - path[station, 0]) * dy) * scale


@njit(cache=True)
def sample_strip(depth: NDArray[np.float32], path: Floats, side: float) -> Floats:
    strip = np.empty((STATIONS, len(ACROSS), 3))
    for station in range(STATIONS):
        for row in range(len(ACROSS)):
            strip[station, row, 0] = ALONG[station]
            strip[station, row, 2], strip[station, row, 1] = nearness_at(depth, path, station, side * ACROSS[row])
    return strip


@njit(cache=True, inline="always")
def on_plane(sample: Floats, plane: Floats, limit: float) -> bool:
    return bool((sample[2] > 0) & (abs(sample[2] - plane[0] - plane[1] * sample[0] - plane[2] * sample[1]) < limit))


@njit(cache=True, error_model="numpy")
def fit_plane(strip: Floats, length: float) -> tuple[Floats, float]:
    """The plane, and the standard error of its nearness at the segment's ends: infinite if no plane holds."""
    samples, rows = strip.reshape(-1, 3), len(ACROSS)
    measured = np.array([index for index in range(len(samples)) if samples[index, 2] > 0])
    best, plane, chosen = np.zeros(3), np.zeros(3), np.empty(len(samples), np.int64)
    if len(measured) < MIN_SHARE_OF_STRIP * len(samples):
        return best, math.inf
    most, third = 0, len(measured) // 3
    for trial in range(TRIALS):  # RANSAC, with a sample from each third of the strip and no chance in it.
        for part in range(3):
            chosen[part] = measured[part * third + (trial * (7 + 4 * part) + 2 * part) % third]
        _solve(samples, chosen[:3], plane)
        count = _select(samples, plane, tolerance(samples[chosen[1], 2]) / 2, chosen)
        if count > most:
            most, best[:] = count, plane
        if most > 0.9 * len(measured):
            break
    limit, noise, leverage = tolerance(best[0] + best[1] / 2), 0.0, math.inf
    for _ in range(3):
        count = _select(samples, best, limit, chosen)
        if count < max(MIN_SHARE_OF_STRIP * len(samples), MIN_SHARE_OF_MEASURED * len(measured)):
            return np.zeros(3), math.inf
        noise, leverage = _solve(samples, chosen[:count], best)
        noise = max(noise, MIN_NOISE * best[0])
        limit = min(3 * noise, tolerance(best[0] + best[1] / 2))
    at_an_end = int(MIN_SHARE_AT_ENDS * END_STATIONS * rows)
    if chosen[at_an_end] >= END_STATIONS * rows or chosen[count - 1 - at_an_end] < (STATIONS - END_STATIONS) * rows:
        return np.zeros(3), math.inf
    return best, noise * math.sqrt(leverage * max(STATIONS / length, 1))  # A short strip has each pixel several times.


@njit(cache=True)
def _select(samples: Floats, plane: Floats, limit: float, chosen: NDArray[np.int64]) -> int:
    count = 0
    for index in range(len(samples)):
        chosen[count] = index
        count += on_plane(samples[index], plane, limit)
    return count


@njit(cache=True, error_model="numpy")
def _solve(samples: Floats, chosen: NDArray[np.int64], plane: Floats) -> tuple[float, float]:
    """Least squares, into `plane`. Returns the residuals' deviation, and the worse end's variance for one of theirs."""
    t = s = w = tt = ts = ss = tw = sw = ww = 0.0
    for index in chosen:
        along, across, nearness = samples[index, 0], samples[index, 1], samples[index, 2]
        t, s, w, ww = t + along, s + across, w + nearness, ww + nearness * nearness
        tt, ts, ss = tt + along * along, ts + along * across, ss + across * across
        tw, sw = tw + along * nearness, sw + across * nearness
    n = len(chosen)
    tt, ts, ss = tt - t * t / n, ts - t * s / n, ss - s * s / n + 1e-6  # Three samples may share a row.
    tw, sw, ww = tw - t * w / n, sw - s * w / n, ww - w * w / n
    inverse = 1 / (tt * ss - ts * ts)
    plane[1], plane[2] = (tw * ss - sw * ts) * inverse, (sw * tt - tw * ts) * inverse
    plane[0] = (w - plane[1] * t - plane[2] * s) / n
    leverage = 1 / n + max(t / n, 1 - t / n) ** 2 * ss * inverse + (s / n) ** 2 * tt * inverse
    return math.sqrt(max(ww - plane[1] * tw - plane[2] * sw, 0.0) / n), leverage
