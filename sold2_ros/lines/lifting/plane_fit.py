"""Fits a plane to a strip of depth, past holes and outliers: RANSAC, and then least squares on the inliers.

On a plane in space, inverse depth is linear in the image. So at a sample that is a share t along the segment and
s pixels across it, the inverse depth is

    w = at_start + change t + tilt s
"""

import math
from typing import NamedTuple

import numpy as np

from sold2_ros.kernels import Array, f32, i32, scalar, summing, unsigned
from sold2_ros.lines.lifting.strips import HOLE, SAMPLE_ALONG, SAMPLES, SAMPLES_PER_STATION, STATIONS, Strip

# A sample may lie 1.3 cm from its surface at 1 m, and 8 cm at 3 m.
ABSOLUTE_TOLERANCE = f32(0.007)  # In 1 / metres.
RELATIVE_TOLERANCE = f32(0.006)

RANSAC_TRIALS = 12
CONCLUSIVE_SHARE = 0.9  # Of the measured samples. A trial with more inliers is the last.
REFITS = 3
INLIER_SIGMAS = f32(3)
MIN_NOISE = f32(0.001)  # As a share of the depth: it is rounded, often in steps that a strip does not span.
TILT_DAMPING = 1e-6  # Three samples may all be equally far across, which leaves the tilt undecided.

MIN_INLIERS = 0.35 * SAMPLES
MIN_SHARE_OF_MEASURED = 0.6
END_SAMPLES = 6 * SAMPLES_PER_STATION  # Those of the six stations at each end.
MIN_INLIERS_AT_AN_END = 10


class Plane(NamedTuple):
    at_start: float
    change: float
    tilt: float


class PlaneFit(NamedTuple):
    plane: Plane
    error: float  # The standard error of the inverse depth at the segment's ends.
    is_valid: bool


class Sums(NamedTuple):
    """Over some samples, where w is a sample's inverse depth less that of a nearby plane, which keeps float32 exact."""

    n: float
    t: float
    s: float
    w: float
    tt: float
    ts: float
    ss: float
    tw: float
    sw: float
    ww: float


class LeastSquares(NamedTuple):
    plane: Plane
    noise: float  # The root mean square of the residuals.
    leverage: float  # The plane's variance at the segment's worse end, over a sample's variance.


@scalar
def tolerance(inverse_depth: float) -> float:
    """How far a sample's inverse depth may be from its surface's."""
    return ABSOLUTE_TOLERANCE + RELATIVE_TOLERANCE * inverse_depth


@scalar
def is_inlier(plane: Plane, strip: Strip, sample: int, limit: float) -> bool:
    # With `and`, the loops round this would not vectorise.
    return (strip.inverse_depth[sample] > HOLE) & (abs(_residual(plane, strip, sample)) < limit)


@scalar
def _residual(plane: Plane, strip: Strip, sample: int) -> float:
    on_plane = plane.at_start + plane.change * SAMPLE_ALONG[sample] + plane.tilt * strip.across[sample]
    return strip.inverse_depth[sample] - on_plane


@scalar
def fit_plane(strip: Strip, length: float) -> PlaneFit:
    """`length` is the segment's, in pixels."""
    measured = _measured_samples(strip)
    if len(measured) < MIN_INLIERS:
        return _no_fit()
    min_inliers = max(MIN_INLIERS, MIN_SHARE_OF_MEASURED * len(measured))

    plane = _ransac(strip, measured)
    limit = tolerance(_at_middle(plane))
    for refit in range(1, REFITS + 1):
        sums = _sums_of_inliers(strip, plane, limit)
        if sums.n < min_inliers or (refit == REFITS and not _covers_both_ends(strip, plane, limit)):
            return _no_fit()
        plane, noise, leverage = _least_squares(sums, plane)
        noise = max(noise, MIN_NOISE * plane.at_start)
        limit = min(INLIER_SIGMAS * noise, tolerance(_at_middle(plane)))

    repeats = max(STATIONS / length, 1)  # A short strip has each pixel several times.
    return PlaneFit(plane, f32(noise * math.sqrt(leverage * repeats)), True)


@scalar
def _no_fit() -> PlaneFit:
    return PlaneFit(_plane_at_infinity(), f32(math.inf), False)


@scalar
def _plane_at_infinity() -> Plane:
    return Plane(f32(0), f32(0), f32(0))


@scalar
def _at_middle(plane: Plane) -> float:
    return plane.at_start + plane.change / f32(2)


@scalar
def _measured_samples(strip: Strip) -> Array:
    samples = np.empty(SAMPLES, np.int64)
    count = 0
    for sample in range(SAMPLES):
        # The next sample overwrites a hole. A branch here would often be mispredicted.
        samples[unsigned(count)] = sample
        count += strip.inverse_depth[sample] > HOLE
    return samples[:count]


@scalar
def _ransac(strip: Strip, measured: Array) -> Plane:
    """Of some planes through a sample from each third of the strip, the one with the most inliers."""
    third = len(measured) // 3
    best = _plane_at_infinity()
    most_inliers = 0
    for trial in range(RANSAC_TRIALS):
        # Unequal strides stand in for chance, so that a frame always gives the same lines.
        first = measured[7 * trial % third]
        middle = measured[third + (11 * trial + 2) % third]
        last = measured[2 * third + (15 * trial + 4) % third]
        plane = _plane_through(strip, first, middle, last)
        inliers = _count_inliers(strip, plane, tolerance(strip.inverse_depth[middle]) / f32(2), 0, SAMPLES)
        if inliers > most_inliers:
            best = plane
            most_inliers = inliers
        if most_inliers > CONCLUSIVE_SHARE * len(measured):
            break
    return best


@scalar
def _plane_through(strip: Strip, first: int, middle: int, last: int) -> Plane:
    """From the first sample to each of the others, dw = change dt + tilt ds. Cramer's rule solves the pair."""
    t, s, w = SAMPLE_ALONG[first], strip.across[first], strip.inverse_depth[first]
    dt1, ds1, dw1 = SAMPLE_ALONG[middle] - t, strip.across[middle] - s, strip.inverse_depth[middle] - w
    dt2, ds2, dw2 = SAMPLE_ALONG[last] - t, strip.across[last] - s, strip.inverse_depth[last] - w
    determinant = dt1 * ds2 - dt2 * ds1
    tilt = (dt1 * dw2 - dt2 * dw1) * determinant / (determinant * determinant + f32(TILT_DAMPING))
    change = (dw2 - tilt * ds2) / dt2
    return Plane(w - change * t - tilt * s, change, tilt)


@scalar
def _count_inliers(strip: Strip, plane: Plane, limit: float, start: int, count: int) -> int:
    inliers = i32(0)
    for sample in range(unsigned(start), unsigned(start + count)):
        inliers = i32(inliers + i32(is_inlier(plane, strip, sample, limit)))
    return inliers


@scalar
def _covers_both_ends(strip: Strip, plane: Plane, limit: float) -> bool:
    at_start = _count_inliers(strip, plane, limit, 0, END_SAMPLES)
    at_end = _count_inliers(strip, plane, limit, SAMPLES - END_SAMPLES, END_SAMPLES)
    return min(at_start, at_end) >= MIN_INLIERS_AT_AN_END


@summing
def _sums_of_inliers(strip: Strip, plane: Plane, limit: float) -> Sums:
    count = sum_t = sum_s = sum_w = f32(0)
    sum_tt = sum_ts = sum_ss = f32(0)
    sum_tw = sum_sw = sum_ww = f32(0)
    for sample in range(SAMPLES):
        weight = f32(is_inlier(plane, strip, sample, limit))  # An outlier adds zeros, which needs no branch.
        t = weight * SAMPLE_ALONG[sample]
        s = weight * strip.across[sample]
        w = _residual(plane, strip, sample) if weight else f32(0)
        count += weight
        sum_t += t
        sum_s += s
        sum_w += w
        sum_tt += t * t
        sum_ts += t * s
        sum_ss += s * s
        sum_tw += t * w
        sum_sw += s * w
        sum_ww += w * w
    return Sums(count, sum_t, sum_s, sum_w, sum_tt, sum_ts, sum_ss, sum_tw, sum_sw, sum_ww)


@scalar
def _least_squares(sums: Sums, nearby: Plane) -> LeastSquares:
    """The `nearby` plane, plus the one that minimises Σ (w - at_start - change t - tilt s)² over the n samples.

    With the scatter S_ab = Σab - Σa Σb / n, the normal equations are

        change S_tt + tilt S_ts = S_tw
        change S_ts + tilt S_ss = S_sw
        at_start n + change Σt + tilt Σs = Σw
    """
    count = np.float64(sums.n)
    mean_t, mean_s, mean_w = sums.t / count, sums.s / count, sums.w / count
    scatter_tt = sums.tt - sums.t * mean_t
    scatter_ts = sums.ts - sums.t * mean_s
    scatter_ss = sums.ss - sums.s * mean_s + TILT_DAMPING
    scatter_tw = sums.tw - sums.t * mean_w
    scatter_sw = sums.sw - sums.s * mean_w
    scatter_ww = sums.ww - sums.w * mean_w

    inverse_determinant = 1 / (scatter_tt * scatter_ss - scatter_ts * scatter_ts)
    change = (scatter_tw * scatter_ss - scatter_sw * scatter_ts) * inverse_determinant
    tilt = (scatter_sw * scatter_tt - scatter_tw * scatter_ts) * inverse_determinant
    at_start = mean_w - change * mean_t - tilt * mean_s
    plane = Plane(f32(nearby.at_start + at_start), f32(nearby.change + change), f32(nearby.tilt + tilt))

    squared_residuals = scatter_ww - change * scatter_tw - tilt * scatter_sw
    noise = math.sqrt(max(squared_residuals, 0.0) / count)

    # At (dt, ds) from the samples' centroid, the leverage is 1 / n + (dt² S_ss + ds² S_tt) / determinant.
    # That leaves out a term in S_ts, which is near 0 for a strip that runs along its segment.
    dt = max(mean_t, 1 - mean_t)
    leverage = 1 / count + (dt**2 * scatter_ss + mean_s**2 * scatter_tt) * inverse_determinant
    return LeastSquares(plane, f32(noise), f32(leverage))
