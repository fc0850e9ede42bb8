import numpy as np
import pytest
from cv_bridge import CvBridge
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from sold2_ros import Segments
from sold2_ros.messages import compose
from sold2_ros.messages.camera_info import Calibration
from sold2_ros.pipelines.lines.detection import Detection
from sold2_ros.pipelines.lines.outputs import markers_message, overlay_message
from sold2_ros.pipelines.lines.settings import MarkerStyle
from support.ros import CAMERA, marker_pixels


def detection(segments, frame=""):
    header = compose.header(0, frame)
    return Detection(header, header, (480, 640), segments, Calibration(projection=CAMERA))


def some_segments(count):
    ends = np.random.default_rng(0).uniform(0, 480, (count, 2, 2))
    return Segments(ends.astype(np.float32), np.linspace(1, 0.3, count, dtype=np.float32))


@pytest.mark.parametrize("count", [0, 1, 2, 301])
@pytest.mark.parametrize("frame", ["f" * length for length in range(9)])
def test_markers_are_what_rclpy_would_serialise(frame, count):
    segments, style = some_segments(count), MarkerStyle(marker_distance=2.5, frame_locked=True)
    cdr = markers_message(detection(segments, frame), style)
    markers = deserialize_message(cdr, MarkerArray)
    assert len(serialize_message(markers)) == len(cdr)
    np.testing.assert_allclose(marker_pixels(markers), segments.endpoints, atol=1e-9)

    (marker,) = markers.markers
    assert all(point.z == 2.5 for point in marker.points)
    assert [colour.a for colour in marker.colors] == [1] * 2 * count
    expected = Marker(header=Header(frame_id=frame), ns="lines", type=Marker.LINE_LIST, frame_locked=True)
    expected.points, expected.colors, expected.color.a = marker.points, marker.colors, 1.0
    expected.scale.x = 2 * 2.5 / CAMERA.fx
    assert marker == expected


def test_strong_lines_are_red_and_weak_ones_blue_in_both_outputs():
    segments = Segments(np.array([[[0, 2], [9, 2]], [[0, 7], [9, 7]]], np.float32), np.array([1, 0.3], np.float32))
    (marker,) = deserialize_message(markers_message(detection(segments), MarkerStyle()), MarkerArray).markers
    assert [colour.r > colour.b for colour in marker.colors] == [True, True, False, False]
    overlay = deserialize_message(
        overlay_message(detection(segments), np.zeros((10, 10), np.uint8), MarkerStyle()), Image
    )
    pixels = CvBridge().imgmsg_to_cv2(overlay)
    assert (overlay.encoding, pixels[2, 5].argmax(), pixels[7, 5].argmax(), pixels[5, 5].max()) == ("bgr8", 2, 0, 0)
