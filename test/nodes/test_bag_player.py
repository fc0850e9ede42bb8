from sensor_msgs.msg import Image

from sold2_ros.messages.cdr import Record
from sold2_ros.nodes.bag_player.node import BagPlayer
from support.ros import image_cdr
from support.scenes import polygon_picture

IMAGE = "sensor_msgs/msg/Image"


def test_a_message_that_cannot_be_published_costs_no_other(probe, capfd):
    received = []
    probe.node.create_subscription(Image, "depth", received.append, 10)
    player = BagPlayer(probe.namespace)
    player.connect({"image": "/image", "depth": "/depth"}, stop=lambda: True)
    probe.spin_until(lambda: player._outputs["depth"].get_subscription_count() > 0)
    player.destroy_publisher(player._outputs["image"])  # DDS refuses a message only by chance, and this always does.

    frame = image_cdr(polygon_picture(), second=1)
    player.play([Record(0, "image", IMAGE, frame), Record(1, "depth", IMAGE, frame)], stop=lambda: False)
    probe.spin_until(lambda: received)
    player.destroy_node()
    assert [image.header.stamp.sec for image in received] == [1]
    assert "Skipped a message on image" in capfd.readouterr().err
