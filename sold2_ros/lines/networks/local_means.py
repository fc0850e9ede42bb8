"""The mean round each cell, against which the network measures both its first responses and the gradient."""

from sold2_ros.kernels import Array, barrier, f32, lane_range, scalar, unsigned


@scalar
def local_means(values: Array, row: int, scratch: Array, means: Array) -> None:
    """For one row: the mean of each 3x3 square, or of its part inside the image. `scratch` is two longer than a row."""
    rows, columns = values.shape
    above, own, below = values[max(row - 1, 0)], values[row], values[min(row + 1, rows - 1)]
    has_above, has_below = f32(row > 0), f32(row < rows - 1)
    rows_inside = has_above + f32(1) + has_below
    scratch[0] = scratch[columns + 1] = 0
    for column in lane_range(columns):
        scratch[unsigned(column + 1)] = above[column] * has_above + own[column] + below[column] * has_below
    barrier()
    for column in lane_range(columns):
        total = scratch[column] + scratch[unsigned(column + 1)] + scratch[unsigned(column + 2)]
        columns_inside = f32(column > 0) + f32(1) + f32(column < unsigned(columns - 1))
        means[column] = total / (rows_inside * columns_inside)
    barrier()
