"""The lifecycle, and what /diagnostics says."""

import sys
import time

import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from sensor_msgs.msg import CompressedImage, Image

from sold2_ros.nodes.common.status import LOG_EVERY_SECONDS
from support.ros import cloud_pixels, executable, image_cdr
from support.scenes import assert_finds, polygon_edges, polygon_picture

OK, WARN, ERROR, STALE = range(4)


def change(probe, node, name):
    transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
    client = probe.node.create_client(ChangeState, f"{node}/change_state")
    probe.spin_until(client.service_is_ready)
    answer = client.call_async(ChangeState.Request(transition=transition))
    probe.spin_until(answer.done)
    return answer.result().success


def state(probe, node):
    return probe.call(GetState, f"{node}/get_state", GetState.Request()).current_state.label


@pytest.mark.parametrize(
    ("node", "part", "topic"),
    [("line_detector", "lines", "image"), ("match_diagnostics", "coarse matching", "source/features")],
)
def test_a_lifecycle_manager_is_obeyed(start, probe, node, part, topic):
    process = start(executable(f"{node}_node", probe.namespace, autostart=False))
    probe.status(part, "Not active", node)
    assert state(probe, node) == "unconfigured"
    for _ in range(2):
        assert not change(probe, node, "activate")
        assert change(probe, node, "configure")
        assert change(probe, node, "activate")
        probe.spin_until(lambda: probe.node.count_subscribers(f"{probe.namespace}/{topic}"))
        if node == "line_detector":
            camera = probe.publisher()
            probe.received["segments"].clear()
            assert_finds(cloud_pixels(probe.answer(camera, polygon_picture(), 1)["segments"]), polygon_edges())
        assert change(probe, node, "deactivate")
        probe.spin_until(lambda: not probe.node.count_subscribers(f"{probe.namespace}/{topic}"), 10)
        assert change(probe, node, "cleanup")
    assert change(probe, node, "unconfigured_shutdown")
    assert (state(probe, node), process.end()) == ("finalized", 0)


def test_a_failed_transition_is_explained(start, probe):
    start(executable("line_detector_node", probe.namespace, autostart=False, device="cuda:99"))
    probe.status("lines", "Not active")
    assert not change(probe, "line_detector", "configure")
    assert probe.status("lines", "Could not start: cannot use device 'cuda:99'")[0] == ERROR


def test_silence_is_explained(node, probe):
    assert state(probe, "line_detector") == "active"
    other = probe.node.create_publisher(Image, "camera/image_raw", 1)
    assert probe.status("lines", f"It has no publisher. Topics of its kind: {other.topic_name}.")[0] == STALE
    compressed = probe.node.create_publisher(CompressedImage, "image/compressed", 1)
    probe.status("lines", f"Only {compressed.topic_name} is published. Set image_transport to compressed.")
    wrong = probe.node.create_publisher(CompressedImage, "image", 1)
    probe.status("lines", "It carries sensor_msgs/msg/CompressedImage, not sensor_msgs/msg/Image.")
    probe.node.destroy_publisher(wrong)
    probe.node.create_publisher(Image, "image", 1)
    probe.status("lines", "Its publisher sends nothing")
    node.wait_for(f"Nothing on {probe.namespace}/image yet")  # Logged only once stale_after has passed.


def test_rates_are_reported_and_unread_outputs_cost_a_frame_a_second(node, probe):
    camera, frame = probe.publisher(), image_cdr(polygon_picture(320, 240), 1)
    probe.node.create_timer(0.1, lambda: camera.publish(frame))

    def has_rates(input_hz, output_hz):
        """On a busy computer some seconds are off, so the test waits for one that is not."""
        expected = pytest.approx((input_hz, output_hz), rel=0.2)
        return lambda values: (float(values["input_hz"]), float(values["output_hz"])) == expected

    level, values = probe.status("lines", "Detecting lines.", where=has_rates(10, 10))
    assert (level, values["model"], values["segments"], values["failed"]) == (OK, "compact", "11", "0")
    assert float(values["latency_ms"]) >= float(values["detector_ms"]) > 0
    for listener in probe.listeners:
        probe.node.destroy_subscription(listener)
    _, values = probe.status("lines", "Idle", where=has_rates(10, 1))
    assert values["segments"] == "11"


def test_bad_frames_neither_stop_the_node_nor_flood_its_log(node, probe):
    camera = probe.publisher()
    lines_before, started = node.log.count("\n"), time.monotonic()
    for number in range(30):
        camera.publish(Image(height=number, width=1920, step=3840, encoding=["rgb8", "h264", "mono8"][number % 3]))
        probe.spin_for(0.03)
    assert probe.status("lines", f"Skipped a frame on {probe.namespace}/image: data has 0 bytes")[0] == ERROR
    assert_finds(cloud_pixels(probe.answer(camera, polygon_picture(), 1)["segments"]), polygon_edges())
    node.wait_for("Skipped a frame")
    parts_in_trouble = 2  # The lines, and the calibration that never comes.
    periods = (time.monotonic() - started) // LOG_EVERY_SECONDS + 1
    assert node.log.count("\n") - lines_before <= parts_in_trouble * periods
    assert probe.seconds("segments") == [1]


def sabotaged(probe, statement):
    """The node, with a network that runs `statement` on a frame 100 pixels high, and a detector that tells its end."""
    script = f"""
import sys, time, torch
from sold2_ros.lines.detector import LineDetector
from sold2_ros.lines.networks.inference import Int8Inference
from sold2_ros.nodes.process import line_detector_node

def call(self, greys, run=Int8Inference.__call__):
    if greys.shape[1] == 100:
        {statement}
    return run(self, greys)

Int8Inference.__call__ = call
LineDetector.__del__ = lambda self: print("The detector is freed", flush=True)
sys.exit(line_detector_node())
"""
    return [sys.executable, "-c", script, "--ros-args", "-r", f"__ns:={probe.namespace}"]


def test_a_failure_of_the_detector_is_reported_and_the_next_frame_is_tried_until_cleanup(start, probe):
    process = start(sabotaged(probe, "raise torch.OutOfMemoryError('CUDA out of memory')"))
    camera = probe.publisher()
    camera.publish(image_cdr(polygon_picture(100, 100), 1))
    assert probe.status("lines", "OutOfMemoryError: CUDA out of memory")[0] == ERROR
    assert_finds(cloud_pixels(probe.answer(camera, polygon_picture(), 2)["segments"]), polygon_edges())

    assert "freed" not in process.log
    assert change(probe, "line_detector", "deactivate")
    assert change(probe, "line_detector", "cleanup")
    assert "The detector is freed" in process.log


def test_a_signal_ends_a_node_whose_worker_is_stuck(start, probe):
    process = start(sabotaged(probe, "print('Stuck', flush=True); time.sleep(1000)"))
    probe.publisher().publish(image_cdr(polygon_picture(100, 100), 1))
    process.wait_for("Stuck")
    segments = process.shared_memory()
    assert process.end() == 0
    assert not [segment for segment in segments if segment.exists()]


def test_the_node_does_not_outlive_its_worker(start, probe):
    process = start(sabotaged(probe, "raise SystemExit(3)"))
    probe.publisher().publish(image_cdr(polygon_picture(100, 100), 1))
    assert process.popen.wait(20) == 3
