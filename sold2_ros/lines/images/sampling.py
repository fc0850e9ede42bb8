"""Reads an image between its pixels, in a kernel or a CPU function."""

from sold2_ros.kernels import Array, f32, i32, scalar, unsigned

JUST_OVER_ONE = f32(1.001)  # Still over 1 when it is taken from a side of 8192, the largest working size.


@scalar
def bilinear(image: Array, x: float, y: float) -> float:
    """The value at (x, y). The border repeats beyond the image."""
    height, width = image.shape
    # Stopping just short of the last row and column leaves a next one to read, unless there is only one.
    x = max(min(x, f32(width) - JUST_OVER_ONE), f32(0))
    y = max(min(y, f32(height) - JUST_OVER_ONE), f32(0))
    column, row = i32(x), i32(y)
    left, top = unsigned(column), unsigned(row)
    right, bottom = left + unsigned(width > 1), top + unsigned(height > 1)
    rightwards, downwards = x - f32(column), y - f32(row)
    upper = f32(image[top, left]) + (f32(image[top, right]) - f32(image[top, left])) * rightwards
    lower = f32(image[bottom, left]) + (f32(image[bottom, right]) - f32(image[bottom, left])) * rightwards
    return upper + (lower - upper) * downwards
