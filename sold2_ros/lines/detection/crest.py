"""Finds a ridge's crest to a sub-pixel.

A line is followed along its longer axis, u, so that every sample is a whole pixel; v runs across.
For a steep line (u, v) is (y, x), otherwise (x, y).
"""

from sold2_ros.kernels import Array, f32, floor, scalar, unsigned

Triple = tuple[float, float, float]

# A crest's curvature over its height. A flatter top is a ripple along another ridge, and would grow into a rung.
MIN_SHARPNESS = f32(0.08)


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
def across(image: Array, steep: bool, u: int, v: int) -> Triple:
    """The pixels at v - 1, v and v + 1."""
    return at(image, steep, u, v - 1), at(image, steep, u, v), at(image, steep, u, v + 1)


@scalar
def crest_near(heatmap: Array, steep: bool, u: int, guess: float) -> tuple[float, float]:
    """The v and the height of the crest within a pixel or so of `guess`. The height is 0 if there is none."""
    nearest = floor(guess + f32(0.5))
    below, middle, above = across(heatmap, steep, u, nearest)
    is_above = above > max(middle, below)
    is_below = (below > middle) & (below >= above)
    # Arithmetic and not a branch, because a processor cannot predict on which side the crest lies.
    v = nearest + int(is_above) - int(is_below)
    before, peak, after = across(heatmap, steep, u, v)
    if peak < max(before, after) or not is_sharp(before, peak, after):
        return guess, f32(0)
    # The vertex of the parabola through the three values.
    curvature = (peak - before) + (peak - after)
    shift = f32(0.5) * (after - before) / curvature
    return f32(v) + shift, peak + f32(0.25) * (after - before) * shift


@scalar
def is_sharp(before: float, peak: float, after: float) -> bool:
    return (peak - before) + (peak - after) > MIN_SHARPNESS * peak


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
