"""line_detector_node: a camera topic in, line segments out."""

from typing import Any

from numpy.typing import NDArray
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import MarkerArray

from sold2_ros.lines.camera import Projection
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.segments import Segments
from sold2_ros.lines.settings import Setup
from sold2_ros.messages.camera_info import image_projection
from sold2_ros.messages.image import image_pixels
from sold2_ros.messages.markers import MarkerStyle
from sold2_ros.nodes.adaptive_subscription import AdaptiveSubscription
from sold2_ros.nodes.line_messages import markers_message, overlay_message, segments_message
from sold2_ros.nodes.parameters import Parameters, warn_of_unknown_parameters
from sold2_ros.nodes.process import StopSignal
from sold2_ros.nodes.running import spin

OUTPUT_DEPTH = 5
LOG_EVERY_SECONDS = 5.0
FALLBACK_FRAME = "camera"


class LineDetectorNode(Node):
    """Detects in the image callback. The queue is one deep, so the next callback gets the newest frame."""

    def __init__(self) -> None:
        super().__init__("line_detector")
        setup = Parameters(self, Setup(), live=False).current()
        self._detector = LineDetector(setup.model, setup.device, setup.settings())
        self._settings = Parameters(self, self._detector.settings)
        self._style = Parameters(self, MarkerStyle())
        warn_of_unknown_parameters(self)
        self._detector.settings = self._settings.current()
        self.get_logger().info(f"Warming up {setup.model} on {self._detector.device}: {self._detector.device_reason}")
        self._detector.warm_up()

        self._markers = self.create_publisher(MarkerArray, "~/markers", OUTPUT_DEPTH)
        self._segments = self.create_publisher(PointCloud2, "~/segments", OUTPUT_DEPTH)
        self._overlay = self.create_publisher(Image, "~/overlay", 1)
        self._calibration = CameraInfo()
        self._camera_info = AdaptiveSubscription(self, CameraInfo, "camera_info", self._on_camera_info)
        self._images = AdaptiveSubscription(self, Image, "image", self._on_image)
        self.get_logger().info(f"Ready for images on {self._images.topic}")

    def _on_camera_info(self, message: CameraInfo) -> None:
        self._calibration = message  # The latest serves: many drivers' stamps never pair with their images'.

    def _on_image(self, message: Image) -> None:
        try:
            image = image_pixels(message)
            self._detector.settings = self._settings.current()
            segments = self._detector(image)
        except Exception as error:  # One bad frame, or one failure of the GPU, must not end the node.
            report = f"Skipped a frame on {self._images.topic}: {error}"
            self.get_logger().error(report, throttle_duration_sec=LOG_EVERY_SECONDS)
            return
        self._publish(message.header, image, segments)

    def _publish(self, header: Header, image: NDArray[Any], segments: Segments) -> None:
        if self._segments.get_subscription_count():
            self._segments.publish(segments_message(header, segments))
        if self._markers.get_subscription_count():
            style = self._style.current()
            camera = self._camera(image.shape[1], image.shape[0], style.assumed_fov)
            frame = header.frame_id or self._calibration.header.frame_id or FALLBACK_FRAME  # RViz needs one.
            self._markers.publish(markers_message(Header(stamp=header.stamp, frame_id=frame), segments, camera, style))
        if self._overlay.get_subscription_count():
            self._overlay.publish(overlay_message(header, image, segments))

    def _camera(self, width: int, height: int, assumed_fov: float) -> Projection:
        self._camera_info.poll()  # Drivers send it just after the image, so the first has come during detection.
        if calibrated := image_projection(self._calibration, width, height):
            return calibrated
        self.get_logger().warning(
            f"No calibration on {self._camera_info.topic}: until one comes, "
            f"markers assume a horizontal field of view of {assumed_fov:g} degrees",
            once=True,
        )
        return Projection.from_field_of_view(assumed_fov, width, height)


def run(stop: StopSignal) -> None:
    spin(LineDetectorNode(), stop)
