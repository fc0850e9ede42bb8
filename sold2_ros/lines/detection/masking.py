"""Clears the maps where a view of a distorted image shows nothing of it."""

from torch import Tensor

from sold2_ros.kernels import Bool2d, Float2d, f32, lane_range, warp_kernel


def clear_outside(mask: Tensor, junction_map: Tensor, heatmap: Tensor) -> None:
    _clear[len(mask)](mask, junction_map, heatmap)


@warp_kernel
def _clear(y: int, mask: Bool2d, junction_map: Float2d, heatmap: Float2d) -> None:
    is_inside, junction_row, heatmap_row = mask[y], junction_map[y], heatmap[y]
    for x in lane_range(len(is_inside)):
        junction_row[x] *= f32(is_inside[x])
        heatmap_row[x] *= f32(is_inside[x])
