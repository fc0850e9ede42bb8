"""Where the camera was in the map's frame, by TF or by odometry."""

from contextlib import suppress

from sold2_ros.geometry.rigid import Transform
from sold2_ros.geometry.trajectory import Header, NotYetError, Pose
from sold2_ros.geometry.transform_tree import TransformTree
from sold2_ros.messages.cdr import Record, decoded
from sold2_ros.messages.poses import frame_name, read_odometry
from sold2_ros.pipelines.lines.settings import Placement
from sold2_ros.pipelines.tf import add_tf
from sold2_ros.recordings.recording import Recording
from sold2_ros.recordings.topics import POSE_INPUTS

USUAL_MAP_FRAME = "map"  # REP 105. Above it there may be `earth`, in which no axis points up.
LOOK_AHEAD = 3_000  # Messages of each input. SLAM may take some seconds to publish its first link.


class CameraPoses:
    def __init__(self) -> None:
        self.tf = TransformTree()
        self.last_odometry: Pose | None = None
        self._odometry = TransformTree()  # Apart from TF, which may give its frames other parents.

    def add(self, input_name: str, record: Record) -> None:
        """Takes a message of any of the POSE_INPUTS. Raises ValueError if it cannot be deserialised."""
        if input_name == "odom":
            self.last_odometry = read_odometry(decoded(record))
            self._odometry.add(self.last_odometry, is_static=False)
        else:
            add_tf(self.tf, input_name, record)

    def lookup(self, placement: Placement, image: Header) -> Transform:
        """From the image's frame to the map's. Raises ValueError, which names the frames."""
        map_frame = frame_name(placement.map_frame)
        if placement.map_poses == "tf":
            return self.tf.lookup(map_frame, image)
        if self.last_odometry is None:
            raise NotYetError(f"no pose of {image} in {map_frame!r}: nothing has come on odom")
        parent, body = self.last_odometry.parent, self.last_odometry.child
        if parent != map_frame or not body:
            raise ValueError(f"odom has the pose of {body!r} in {parent!r}, and not of a named frame in {map_frame!r}")
        return self._odometry.lookup(map_frame, Header(body, image.stamp)) @ self.tf.lookup(body, image)


def placement_in(recording: Recording, camera_frame: str, map_frame: str | None, map_poses: str | None) -> Placement:
    """Fills in what the user left open. TF is used unless only odometry says how the camera moves."""
    poses = CameraPoses()
    for input_name in POSE_INPUTS:
        for record in recording.first_records(input_name, LOOK_AHEAD):
            with suppress(ValueError):  # It is reported when the recording is played.
                poses.add(input_name, record)
    ancestors = poses.tf.common_ancestors(camera_frame, camera_frame)
    if map_poses is None:
        tf_serves = frame_name(map_frame) in ancestors if map_frame else poses.tf.moves(camera_frame)
        map_poses = "tf" if tf_serves or poses.last_odometry is None else "odom"
    if map_frame:
        return Placement(map_frame, map_poses)
    if map_poses == "odom":
        if poses.last_odometry is None or not poses.last_odometry.parent:
            raise ValueError("the bag has no clear odometry with a frame_id: name its topic with --odom")
        return Placement(poses.last_odometry.parent, map_poses)
    if not poses.tf.moves(camera_frame):
        raise ValueError(
            f"a map needs poses, and neither TF nor odometry moves the frame {camera_frame!r}: "
            "name odometry with --odom or, if the camera stands still, a frame with --map-frame"
        )
    return Placement(USUAL_MAP_FRAME if USUAL_MAP_FRAME in ancestors else ancestors[-1], map_poses)
