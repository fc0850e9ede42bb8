"""Finds a ridge's crest to a sub-pixel and fits a line to it.

A line is followed along its longer axis, u, so that every sample is a whole pixel; v runs across.
For a steep line (u, v) is (y, x), otherwise (x, y).
"""

from sold2_ros.lines.backends import Array, scalar, unsigned
from sold2_ros.lines.stages.rounding import floor

Fit = tuple[float, float, float, float, float]  # Weighted sums of 1, u, v, u² and uv.


@scalar
def turned(steep: bool, first: float, second: float) -> tuple[float, float]:
    """(x, y) to (u, v), or back."""
    return (second, first) if steep else (first, second)


@scalar
def extent(image: Array, steep: bool) -> tuple[int, int]:
    """The number of pixels along u and along v."""
    return (image.shape[0], image.shape[1]) if steep else (image.shape[1], image.shape[0])


@scalar
def pixel(steep: bool, u: int, v: int) -> tuple[int, int]:
    """The row and column of a place inside the image."""
    return unsigned(u if steep else v), unsigned(v if steep else u)


@scalar
def at(image: Array, steep: bool, u: int, v: int) -> float:
    """A pixel; the border repeats beyond the image."""
    length, breadth = extent(image, steep)
    u, v = min(max(u, 0), length - 1), min(max(v, 0), breadth - 1)
    return image[pixel(steep, u, v)]


@scalar
def crest_near(heatmap: Array, steep: bool, u: int, guess: float) -> tuple[float, float]:
    """The v and the height of the crest within a pixel or so of `guess`. The height is 0 if there is none."""
    v = floor(guess + 0.5)
    before, peak, after = at(heatmap, steep, u, v - 1), at(heatmap, steep, u, v), at(heatmap, steep, u, v + 1)
    if peak < max(before, after):
        v += 1 if after > before else -1
        before, peak, after = at(heatmap, steep, u, v - 1), at(heatmap, steep, u, v), at(heatmap, steep, u, v + 1)
        if peak < max(before, after):
            return guess, 0.0
    shift = 0.5 * (after - before) / (2 * peak - before - after + 1e-6)
    return v + shift, peak + 0.25 * (after - before) * shift


@scalar
def fit_with_slope(slope: float, stiffness: float) -> Fit:
    """An empty fit that leans to `slope` until it has points enough to know better."""
    return 0.0, 0.0, 0.0, stiffness, stiffness * slope


@scalar
def with_point(fit: Fit, u: float, v: float, weight: float) -> Fit:
    return fit[0] + weight, fit[1] + weight * u, fit[2] + weight * v, fit[3] + weight * u * u, fit[4] + weight * u * v


@scalar
def solved(fit: Fit) -> tuple[float, float]:
    """The intercept and slope of the least-squares line v(u)."""
    weight, u, v, uu, uv = fit
    inverse = 1 / (weight * uu - u * u)
    return (v * uu - u * uv) * inverse, (weight * uv - u * v) * inverse


@scalar
def store(segments: Array, index: int, steep: bool, u1: float, v1: float, u2: float, v2: float) -> None:
    segments[index, 0], segments[index, 1] = turned(steep, u1, v1)
    segments[index, 2], segments[index, 3] = turned(steep, u2, v2)


@scalar
def load(segments: Array, index: int) -> tuple[bool, float, float, float, float]:
    """A segment as (steep, u1, v1, u2, v2)."""
    steep = abs(segments[index, 3] - segments[index, 1]) > abs(segments[index, 2] - segments[index, 0])
    u1, v1 = turned(steep, segments[index, 0], segments[index, 1])
    u2, v2 = turned(steep, segments[index, 2], segments[index, 3])
    return steep, u1, v1, u2, v2
