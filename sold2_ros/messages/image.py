"""Reads the pixels of sensor_msgs/Image and CompressedImage.

cv_bridge is not used for this: its builds differ in which encodings they take, and some misread padded rows.
"""

from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from sold2_ros.photos import decode_image


class _Layout(NamedTuple):
    sample: str
    channels: int
    conversion: int | None = None  # To grey or BGR.


_COLOUR = {
    "mono": (1, None),
    "bgr": (3, None),
    "rgb": (3, cv2.COLOR_RGB2BGR),
    "bgra": (4, cv2.COLOR_BGRA2BGR),
    "rgba": (4, cv2.COLOR_RGBA2BGR),
    # ROS names a Bayer pattern by its first two rows, OpenCV by the middle of its second.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2BGR),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2BGR),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2BGR),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2BGR),
}
_LAYOUTS = {
    **{f"{name}{bits}": _Layout(f"u{bits // 8}", *rest) for name, rest in _COLOUR.items() for bits in (8, 16)},
    **dict.fromkeys(("yuv422", "uyvy"), _Layout("u1", 2, cv2.COLOR_YUV2GRAY_UYVY)),
    **dict.fromkeys(("yuv422_yuy2", "yuyv"), _Layout("u1", 2, cv2.COLOR_YUV2GRAY_YUY2)),
    "8UC1": _Layout("u1", 1),
    "8UC3": _Layout("u1", 3),
    "16UC1": _Layout("u2", 1),
    "32FC1": _Layout("f4", 1),
}


def image_pixels(message: Any) -> NDArray[Any]:
    """A grey or BGR array. Raises ValueError, naming the cause, if the message cannot be read."""
    if message.encoding not in _LAYOUTS:
        raise ValueError(f"the encoding {message.encoding!r} is not one of {', '.join(_LAYOUTS)}")
    sample, channels, conversion = _LAYOUTS[message.encoding]
    dtype = np.dtype(sample).newbyteorder(">" if message.is_bigendian else "<")
    height, width, step = message.height, message.width, message.step
    pixel = channels * dtype.itemsize
    if not height or not width:
        raise ValueError(f"the image is {width}x{height}")
    if step < width * pixel:
        raise ValueError(f"step is {step}, but {width} pixels of {message.encoding} take {width * pixel} bytes")
    if len(message.data) < height * step:
        raise ValueError(f"data has {len(message.data)} bytes, but {height} rows of step {step} take {height * step}")
    strides = (step, pixel, dtype.itemsize)
    view: NDArray[Any] = np.ndarray((height, width, channels), dtype, message.data, strides=strides)
    pixels = np.require(view[..., 0] if channels == 1 else view, sample, ["ALIGNED"])
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def compressed_pixels(message: Any) -> NDArray[Any]:
    """A grey or BGR array. The payload decides how it is decoded, since drivers fill `format` carelessly."""
    return decode_image(message.data, f"the {message.format!r} payload", upright=False)
