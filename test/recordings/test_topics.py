import pytest

from sold2_ros.messages.types import CAMERA_INFO, IMAGE, POINT_CLOUD, TF_MESSAGE
from sold2_ros.recordings.topic_names import says_rectified
from sold2_ros.recordings.topics import camera_topics, match_topics

STEREO = ["/cam/left_image", "/cam/right_image", "/cam/left_camera_info", "/cam/right_camera_info"]


def chosen(topics, image="", **wanted):
    """The calibration and the depth. The order of the topics must not matter."""
    types = {topic: CAMERA_INFO if "info" in topic.lower() else IMAGE for topic in topics}
    choice = camera_topics(types, {"image": image, **wanted})
    assert choice == camera_topics(dict(reversed(types.items())), {"image": image, **wanted})
    return choice.get("camera_info"), choice.get("depth")


@pytest.mark.parametrize(
    ("image", "calibration", "cameras"),
    [
        ("/cam/{}_image", "/cam/{}_camera_info", ("left", "right")),
        ("/cam/{}_image/compressed", "/cam/camera_info_{}", ("left", "right")),
        ("/cam/{}/image_raw", "/cam/{}_info", ("left", "right")),
        ("/cam/{}Image", "/cam/{}CameraInfo", ("left", "right")),
        ("/cam{}_image", "/cam{}_camera_info", ("1", "10")),
        ("/{}_image", "/{}_camera_info", ("rgb", "thermal")),
        ("/{}_image", "/{}_camera_info", ("front", "front_left")),
    ],
)
def test_cameras_in_one_namespace_get_their_own_calibrations(image, calibration, cameras):
    topics = [pattern.format(camera) for pattern in (image, calibration) for camera in cameras]
    for camera in cameras:
        assert chosen(topics, image.format(camera)) == (calibration.format(camera), None)


@pytest.mark.parametrize(
    ("topics", "image"),
    [
        (["/cam/left_image", "/cam/right_image", "/cam/left_camera_info"], "/cam/right_image"),
        (["/cam/right_image", "/cam/left_camera_info"], ""),
        (["/rgb_image", "/thermal_image", "/rgb_camera_info"], "/thermal_image"),
        (["/cam/image", "/cam/depth_image", "/cam/depth_camera_info"], ""),
    ],
)
def test_another_cameras_calibration_is_never_taken(topics, image):
    assert chosen(topics, image) == (None, None)


@pytest.mark.parametrize("calibration", ["/a/b/camera_info", "/a/b/info_throttled", "/a/camera_info"])
def test_a_single_cameras_calibration_may_have_any_name(calibration):
    assert chosen(["/a/b/image_raw", calibration, "/camera_info"]) == (calibration, None)


def test_calibrations_that_names_cannot_tell_apart_are_listed():
    topics = ["/cam/image", "/cam/new_info", "/cam/old_info"]
    with pytest.raises(ValueError, match=r"camera_info:= or --camera-info\. .*: /cam/new_info, /cam/old_info"):
        chosen(topics)
    assert chosen(topics, camera_info="/cam/old_info") == ("/cam/old_info", None)


def test_each_camera_gets_its_own_depth_or_none():
    both = [*STEREO, "/cam/left_depth", "/cam/right_depth"]
    assert chosen(both, "/cam/left_image") == ("/cam/left_camera_info", "/cam/left_depth")
    assert chosen(both, "/cam/right_image") == ("/cam/right_camera_info", "/cam/right_depth")
    assert chosen([*STEREO, "/cam/depth"], "/cam/right_image") == ("/cam/right_camera_info", None)
    only_right = ["/cam/right_image", "/cam/right_camera_info", "/cam/left_depth"]
    assert chosen(only_right) == ("/cam/right_camera_info", None)


def test_aligned_depth_goes_only_to_the_camera_that_it_names():
    images = ["/color/image_raw", "/infra1/image_rect_raw", "/depth/image_rect_raw", "/aligned_depth_to_color/image"]
    topics = [*images, "/color/camera_info", "/infra1/camera_info"]
    assert chosen(topics, "/color/image_raw") == ("/color/camera_info", "/aligned_depth_to_color/image")
    assert chosen(topics, "/infra1/image_rect_raw") == ("/infra1/camera_info", None)


@pytest.mark.parametrize(
    "name",
    ["image_rect", "image_rect_color", "image_rect_raw", "rectified", "undistorted", "rect/image", "rectifiedLeft"],
)
def test_rectified_topics(name):
    assert says_rectified(f"/camera/{name}")
    assert says_rectified(f"/rectangle_bot/{name}/compressed")


@pytest.mark.parametrize(
    "name", ["not_rectified", "unrectified", "non_rect", "notRectified", "not_undistorted", "rectangle_bot", "direct"]
)
def test_raw_topics(name):
    assert not says_rectified(f"/{name}/image")


@pytest.mark.parametrize(
    ("clouds", "tf", "expected"),
    [
        (["/velodyne_points"], ["/tf", "/tf_static"], ["/velodyne_points", "/tf", "/tf_static"]),
        (["/source/points"], [], ["/source/points"]),
        (["/b/points"], ["/tf", "/a/tf", "/b/tf", "/a/tf_static", "/c/tf_static"], ["/b/points", "/b/tf"]),
        (["/reference/features", "/scan"], ["/robot/tf"], ["/reference/features", "/scan", "/robot/tf"]),
    ],
)
def test_the_only_cloud_is_the_source_and_gets_its_robots_tf(clouds, tf, expected):
    types = dict.fromkeys(clouds, POINT_CLOUD) | dict.fromkeys(tf, TF_MESSAGE)
    assert list(match_topics(types, {}).values()) == expected


def test_several_raw_clouds_are_listed():
    with pytest.raises(ValueError, match=r"--source\. Topics of that type: /front, /rear"):
        match_topics({"/front": POINT_CLOUD, "/rear": POINT_CLOUD}, {})
