"""A grey picture as each kind of camera would send it."""

from types import SimpleNamespace

import numpy as np

CHANNELS = {"mono": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4} | {
    f"bayer_{each}": 1 for each in ("rggb", "bggr", "gbrg", "grbg")
}
PACKED = {f"{name}{bits}": (f"u{bits // 8}", count) for name, count in CHANNELS.items() for bits in (8, 16)}
PACKED |= {
    "8UC1": ("u1", 1),
    "8UC3": ("u1", 3),
    "16UC1": ("u2", 1),
    "16SC1": ("i2", 1),
    "32FC1": ("f4", 1),
    "64FC3": ("f8", 3),
}
LUMA_AT = {"yuv422": 1, "uyvy": 1, "yuv422_yuy2": 0, "yuyv": 0}
CHROMA_ROWS = {"nv12": 0.5, "nv21": 0.5, "nv24": 2}
ENCODINGS = [*PACKED, *LUMA_AT, *CHROMA_ROWS]


def encode(grey, encoding, padding=0, order="<"):
    if encoding in PACKED:
        sample, count = PACKED[encoding]
        pixels = (np.dstack([grey] * count) * (16.0 if sample[1] == "2" else 1.0)).astype(order + sample)
    elif encoding in LUMA_AT:
        pixels = np.roll(np.dstack([grey, np.full_like(grey, 128)]), LUMA_AT[encoding], axis=2)
    else:
        pixels = np.vstack([grey, np.full((int(len(grey) * CHROMA_ROWS[encoding]), grey.shape[1]), 128, np.uint8)])
    rows = [row.tobytes() + b"\xff" * padding for row in pixels]
    size = {"height": len(grey), "width": grey.shape[1], "step": len(rows[0])}
    return SimpleNamespace(encoding=encoding, is_bigendian=order == ">", data=b"".join(rows), **size)
