import cv2
import numpy as np
import pytest
from PIL import Image

from sold2_ros import Camera
from sold2_ros.messages import cdr, compose
from sold2_ros.pipelines.lines.masks import UserMask
from sold2_ros.pipelines.lines.pipeline import LinePipeline
from sold2_ros.pipelines.lines.settings import Geometry, MarkerStyle, Region
from support.scenes import assert_finds, polygon_edges, polygon_picture

WANTED = np.ones((480, 640), bool)
WANTED[303:, 251:349] = False
GREY = WANTED.astype(np.uint8) * 255
RAW = Camera(500, 500, 319.5, 239.5, (-0.25, 0.05, 0, 0, 0))
PROJECTION = np.array([[400, 0, 319.5], [0, 400, 239.5], [0, 0, 1]])
MASK_FILES = {
    "grey.png": Image.fromarray(GREY),
    "ones.png": Image.fromarray(GREY // 255),
    "one_bit.png": Image.fromarray(WANTED),
    "sixteen_bits.png": Image.fromarray(GREY.astype(np.uint16) * 257),
    "palette.gif": Image.fromarray(GREY).convert("P"),
    "lossy.jpg": Image.fromarray(GREY),
    "opaque.png": Image.fromarray(GREY).convert("RGBA"),
    "blue.png": Image.fromarray(np.dstack([GREY * 0, GREY * 0, GREY])),
    "black_on_transparent.png": Image.fromarray(np.dstack([GREY * 0] * 3 + [255 - GREY])),
    "white_on_transparent.png": Image.fromarray(np.dstack([GREY] * 4)),
    "erased_to_transparent.png": Image.fromarray(np.dstack([GREY * 0 + 255] * 3 + [GREY])),
}


@pytest.mark.parametrize("name", MASK_FILES)
def test_a_mask_file_means_the_same_however_it_was_saved(tmp_path, name):
    MASK_FILES[name].save(tmp_path / name)
    assert (UserMask(Region(str(tmp_path / name))).for_image((480, 640, 3)) == WANTED).all()


def test_a_rectangle_and_a_file_both_count(tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), GREY)
    found = UserMask(Region(str(tmp_path / "mask.png"), "10, 20, 9000, 400")).for_image((480, 640))
    assert (found[20:420, 10:] == WANTED[20:420, 10:]).all()
    assert found.sum() == WANTED[20:420, 10:].sum()


def test_useless_regions_are_refused(tmp_path):
    for roi in ("1,2,3", "1,2,3,-4", "0,0,0,5", "1.5,2,3,4"):
        with pytest.raises(ValueError, match="roi must"):
            Region(roi=roi)
    with pytest.raises(ValueError, match="outside the 640x480 image"):
        UserMask(Region(roi="640,0,5,5")).for_image((480, 640))
    cv2.imwrite(str(tmp_path / "black.png"), GREY * 0)
    with pytest.raises(ValueError, match="all black"):
        UserMask(Region(str(tmp_path / "black.png")))


def rectified_segments(detector, picture):
    header = compose.header(0, "optical")
    info = compose.camera_info(header, RAW, 640, 480)
    info.p = np.column_stack([PROJECTION, np.zeros(3)]).ravel()
    pipeline = LinePipeline(detector, Geometry(), MarkerStyle(), UserMask(Region()))
    image = cdr.encoded(0, "", compose.image(header, picture))
    return pipeline.detect(image, cdr.encoded(0, "", info), "/image_rect")[1].segments


def test_the_edge_of_a_rectified_images_fill_is_no_line(detector):
    matrix = np.array([[RAW.fx, 0, RAW.cx], [0, RAW.fy, RAW.cy], [0, 0, 1]])
    coverage = cv2.undistort(np.ones((480, 640), np.float32), matrix, np.array(RAW.distortion), None, PROJECTION)
    picture = (polygon_picture() * coverage).astype(np.uint8)
    assert len(detector(picture)) > 15
    assert_finds(rectified_segments(detector, picture).endpoints, polygon_edges())


def test_picture_where_the_calibration_puts_fill_is_kept(detector):
    picture = polygon_picture()
    picture[:12] = 200
    assert len(rectified_segments(detector, picture)) == len(detector(picture)) == 12
