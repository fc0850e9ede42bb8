"""Seeds: the places where the heatmap's ridges cross evenly spaced rows and columns."""

import math

from sold2_ros.kernels import Array, Bool3d, Byte2d, Float2d, f32, i32, lane_range, scalar, warp_kernel
from sold2_ros.kernels.arrays import empty, true_indices
from sold2_ros.lines.detection.crest import Triple, across, extent, is_sharp, pixel

MAX_SLOPE = f32(1.2)  # A little over 1, so that a diagonal is seeded from rows and columns rather than from neither.


def find_seeds(heatmap: Array, walked: Array, spacing: int, threshold: float, capacity: int | None) -> Array:
    """The numbers of the sites that are seeds, off the ridges already `walked`. `site_of` says where each is."""
    height, width = heatmap.shape
    rows, slots = math.ceil(height / spacing) * spacing, math.ceil(width / spacing)
    is_seed = empty(heatmap, rows, 2, slots, dtype="bool")
    _mark[len(is_seed)](heatmap, walked, spacing, threshold, is_seed)
    return true_indices(is_seed, capacity)


@scalar
def site_of(number: int, width: int, spacing: int) -> tuple[bool, int, int]:
    """Whether a site is for steep lines, and its (u, v)."""
    slots = (width + spacing - 1) // spacing
    steep = number // slots % 2 == 1
    u, v = _site(number // (2 * slots), steep, number % slots, slots, spacing)
    return steep, u, v


@scalar
def _site(row: int, steep: bool, slot: int, slots: int, spacing: int) -> tuple[int, int]:
    """The (u, v) of a place on a scanline. Sites run down the image, so that a thread keeps to one part of it.

    A row of pixels has a site on each scanned column, and as many for steep lines: its part of a scanned row.
    """
    if steep:
        return row - row % spacing + spacing // 2, row % spacing * slots + slot
    return slot * spacing + spacing // 2, row


@warp_kernel
def _mark(row: int, heatmap: Float2d, walked: Byte2d, spacing: int, threshold: float, is_seed: Bool3d) -> None:
    _mark_sites(heatmap, walked, False, row, spacing, threshold, is_seed[row, 0])
    _mark_sites(heatmap, walked, True, row, spacing, threshold, is_seed[row, 1])


@scalar
def _mark_sites(
    heatmap: Array, walked: Array, steep: bool, row: int, spacing: int, threshold: float, is_seed: Array
) -> None:
    slots = len(is_seed)
    length, breadth = extent(heatmap, steep)
    first_u, first_v = _site(row, steep, 0, slots, spacing)
    for slot in lane_range(slots):
        u, v = (first_u, first_v + i32(slot)) if steep else (first_u + i32(slot) * spacing, first_v)
        is_found = False
        if u < length and v < breadth:
            place = pixel(steep, u, v)
            is_high_and_new = (heatmap[place] > threshold) & (walked[place] == 0)  # Few are, so one branch tests both.
            if is_high_and_new and _is_crest(heatmap, steep, u, v):
                is_found = abs(ridge_slope(heatmap, steep, u, v)) <= MAX_SLOPE
        is_seed[slot] = is_found


@scalar
def _is_crest(heatmap: Array, steep: bool, u: int, v: int) -> bool:
    before, peak, after = across(heatmap, steep, u, v)
    # With `and`, each test would be a branch that the processor cannot predict.
    return bool((peak > before) & (peak >= after) & is_sharp(before, peak, after))


@scalar
def ridge_slope(heatmap: Array, steep: bool, u: int, v: int) -> float:
    """dv/du along the direction in which the heatmap curves least: an eigenvector of its Hessian."""
    previous = across(heatmap, steep, u - 1, v)
    own = across(heatmap, steep, u, v)
    following = across(heatmap, steep, u + 1, v)
    uu = _curvature((_smoothed(previous), _smoothed(own), _smoothed(following)))
    vv = _smoothed((_curvature(previous), _curvature(own), _curvature(following)))
    uv = (following[2] - following[0]) - (previous[2] - previous[0])
    if uu <= vv and uv == 0:
        return f32(math.inf)
    difference, twice_uv = uu - vv, f32(2) * uv
    return twice_uv / (difference + math.sqrt(difference * difference + twice_uv * twice_uv) + f32(1e-9))


@scalar
def _smoothed(values: Triple) -> float:
    return values[0] + f32(2) * values[1] + values[2]


@scalar
def _curvature(values: Triple) -> float:
    return values[0] - f32(2) * values[1] + values[2]
