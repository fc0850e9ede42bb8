from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from sold2_ros.messages.image import compressed_pixels, image_pixels

BGR = np.random.default_rng(0).integers(0, 256, (6, 8, 3), np.uint8)
GREY = BGR[..., 0].copy()


def message(pixels, encoding, padding=0, **changes):
    rows = [row.tobytes() + b"\xff" * padding for row in pixels]
    fields = {"height": len(pixels), "width": pixels.shape[1], "step": len(rows[0]), "data": b"".join(rows)}
    return SimpleNamespace(encoding=encoding, is_bigendian=pixels.dtype.byteorder == ">", **fields | changes)


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize(
    ("encoding", "pixels", "expected"),
    [
        ("mono8", GREY, GREY),
        ("8UC1", GREY, GREY),
        ("bgr8", BGR, BGR),
        ("rgb8", BGR[..., ::-1], BGR),
        ("rgba8", np.dstack([BGR[..., ::-1], GREY]), BGR),
        ("bgra8", np.dstack([BGR, GREY]), BGR),
        ("mono16", GREY.astype(">u2"), GREY),
        ("rgb16", BGR[..., ::-1].astype("<u2"), BGR),
        ("32FC1", GREY.astype("<f4"), GREY),
        ("yuv422", np.dstack([BGR[..., 1], GREY]), GREY),
        ("yuv422_yuy2", np.dstack([GREY, BGR[..., 1]]), GREY),
    ],
)
def test_encodings(encoding, pixels, expected, padding):
    np.testing.assert_array_equal(image_pixels(message(pixels, encoding, padding)), expected)


@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_patterns_keep_their_colours(pattern):
    cell = np.array([{"b": 10, "g": 100, "r": 200}[each] for each in pattern], np.uint8).reshape(2, 2)
    assert image_pixels(message(np.tile(cell, (3, 4)), f"bayer_{pattern}8"))[3, 3].tolist() == [10, 100, 200]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"data": b"abc"}, "data has 3 bytes, but 6 rows of step 24 take 144"),
        ({"step": 16}, "step is 16, but 8 pixels of rgb8 take 24 bytes"),
        ({"width": 0}, "the image is 0x6"),
    ],
)
def test_unreadable_messages_name_the_cause(changes, cause):
    with pytest.raises(ValueError, match=cause):
        image_pixels(message(BGR, "rgb8", **changes))


def test_an_unknown_encoding_lists_the_known_ones():
    with pytest.raises(ValueError, match="'h264' is not one of mono8"):
        image_pixels(message(BGR, "h264"))


def test_the_payload_outranks_the_format():
    png = cv2.imencode(".png", BGR)[1].tobytes()
    np.testing.assert_array_equal(compressed_pixels(SimpleNamespace(format="jpg ", data=png)), BGR)
    with pytest.raises(ValueError, match="the 'jpeg' payload is not a readable image"):
        compressed_pixels(SimpleNamespace(format="jpeg", data=b""))
