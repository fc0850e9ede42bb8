import cv2
import numpy as np
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from sold2_ros.messages.point_cloud import read_fields
from support.room import edges_under, room_picture
from support.ros import cloud_pixels, executable, image_cdr

PHASES = [number / 30 for number in range(9)]
DOCUMENTED_LAYOUT = [("ends", "<f4", (2, 2)), ("score", "<f4"), ("age", "<u4"), ("id", "<f8"), ("rays", "<f4", (2, 3))]


def colours_by_id(ids, markers):
    return {
        id_: (colour.r, colour.g, colour.b) for id_, colour in zip(ids, markers.markers[0].colors[::2], strict=True)
    }


def test_ids_stay_on_the_rooms_edges(start, probe, tmp_path):
    cv2.imwrite(str(tmp_path / "mask.png"), np.uint8(255) * (np.indices((480, 640))[1] > 40))
    node = start(executable("line_detector_node", probe.namespace, mask=tmp_path / "mask.png", roi="0,0,640,440"))
    node.wait_for("Ready")
    camera = probe.publisher()
    probe.answer(camera, room_picture(0), 1)  # Nobody reads the tracks yet, so this frame is not tracked.
    for name, kind in (("tracks", PointCloud2), ("descriptors", PointCloud2), ("track_markers", MarkerArray)):
        probe.listen(name, kind)
    assert probe.set_parameter("line_detector", "colour_by", "id").successful
    probe.meet("line_detector")

    frames = []
    for second, phase in enumerate(PHASES, 2):
        answer = probe.answer(camera, room_picture(phase), second)
        probe.spin_until(lambda second=second: second in probe.seconds("tracks"))
        tracks = np.frombuffer(probe.received["tracks"][-1].data, DOCUMENTED_LAYOUT)
        ids, ages, ends = tracks["id"], tracks["age"], tracks["ends"]
        assert (ends == cloud_pixels(answer["segments"])).all()
        assert ends[..., 0].min() > 40
        assert ends[..., 1].max() < 440
        assert ages.max() == second - 2
        frames.append((ids, edges_under(ends, phase), colours_by_id(ids, answer["markers"])))

    first_ids, first_edges, first_colours = frames[0]
    for ids, edges, colours in frames[1:]:
        kept, rows, columns = np.intersect1d(first_ids, ids, return_indices=True)
        is_known = first_edges[rows].any(axis=1) & edges[columns].any(axis=1)
        assert is_known.sum() > 0.75 * len(first_ids)
        assert (first_edges[rows] & edges[columns]).any(axis=1)[is_known].all()
        assert all(colours[id_] == first_colours[id_] for id_ in kept)
    assert len(set(first_colours.values())) > 50

    probe.spin_until(lambda: len(probe.received["descriptors"]) == len(probe.received["track_markers"]) == len(PHASES))
    assert colours_by_id(ids, probe.received["track_markers"][-1]) == colours
    assert read_fields(probe.received["descriptors"][-1], ["descriptor"]).shape == (len(ids), 64)

    camera.publish(image_cdr(room_picture(0), 1))  # As when a bag loops.
    probe.spin_until(lambda: 1 in probe.seconds("tracks"))
    assert read_fields(probe.received["tracks"][-1], ["id"]).min() > ids.max()
