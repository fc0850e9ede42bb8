"""Clears the maps where a view of a distorted image shows nothing of it."""

from sold2_ros.kernels import Array, Bool2d, Float2d, f32, i32, lane_range, unsigned, warp_kernel, warp_sum

RUN = 64  # Pixels.


def clear_outside(mask: Array, junction_map: Array, heatmap: Array) -> None:
    _clear[len(mask)](mask, junction_map, heatmap)


@warp_kernel
def _clear(y: int, mask: Bool2d, junction_map: Float2d, heatmap: Float2d) -> None:
    is_inside, junction_row, heatmap_row = mask[y], junction_map[y], heatmap[y]
    for start in range(0, len(is_inside), RUN):
        length = min(RUN, len(is_inside) - start)
        outside = i32(0)
        for step in lane_range(length):
            outside = i32(outside + i32(not is_inside[unsigned(start + step)]))
        if warp_sum(outside) == 0:  # As in most runs, whose maps need then not be fetched.
            continue
        for step in lane_range(length):
            x = unsigned(start + step)
            junction_row[x] *= f32(is_inside[x])
            heatmap_row[x] *= f32(is_inside[x])
