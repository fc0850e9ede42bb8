"""Where one scan lies in another's frame. A pose is looked up or refused, never assumed.

Each `between` gives the transform that takes points from the source's frame to the reference's.
"""

from collections import deque

import numpy as np
from scipy.spatial.transform import Rotation

from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.rigid import Transform, rigid
from sold2_ros.geometry.trajectory import (
    NANOSECONDS_PER_SECOND,
    Header,
    NotYetError,
    Pose,
    Trajectory,
    format_span,
    format_stamp,
)
from sold2_ros.geometry.transform_tree import TransformTree

ODOMETRY_KEPT = 20_000
TRANSFORMS_KEPT = 200
WORLD_FRAMES = ("odom", "map", "world", "earth")  # By convention, as in REP 105, these stand still.


def identity_between(reference: Header, source: Header) -> Transform:
    if reference.frame != source.frame:
        raise ValueError(f"pose is identity, but the reference is in {reference} and the source in {source}")
    return np.eye(4)


class Transforms:
    """Poses that were published for particular scans."""

    def __init__(self, setup: MatchSetup) -> None:
        self._tolerance = setup.transform_tolerance * NANOSECONDS_PER_SECOND
        self._poses: deque[Pose] = deque(maxlen=TRANSFORMS_KEPT)  # Newest first.

    def add(self, pose: Pose) -> None:
        self._poses.appendleft(pose)

    def between(self, reference: Header, source: Header) -> Transform:
        problem = f"no transform from the source in {source} to the reference in {reference}"
        if not self._poses:
            raise NotYetError(f"{problem}: none has come")

        frames = {reference.frame, source.frame}
        candidates = [pose for pose in self._poses if {pose.parent, pose.child} == frames]
        if not candidates:
            newest = self._poses[0]
            raise NotYetError(
                f"{problem}: the last, at {format_stamp(newest.stamp)}, is from {newest.child!r} to {newest.parent!r}"
            )

        if len({pose.stamp for pose in candidates}) == 1 and any(pose != candidates[0] for pose in candidates):
            raise NotYetError(f"{problem}: different ones all have the stamp {format_stamp(candidates[0].stamp)}")

        nearest = min(candidates, key=lambda pose: abs(pose.stamp - source.stamp))
        if abs(nearest.stamp - source.stamp) > self._tolerance:
            raise NotYetError(f"{problem}: the nearest is stale, at {format_stamp(nearest.stamp)}")
        if nearest.parent == reference.frame:
            return nearest.transform()
        return np.linalg.inv(nearest.transform())

    def count_between(self, reference: Header, source: Header) -> int:
        """For how many scans between these two, in their frame, a transform has come."""
        start = reference.stamp + self._tolerance
        end = source.stamp - self._tolerance
        stamps = {pose.stamp for pose in self._poses if pose.parent == pose.child == source.frame}
        return sum(start < stamp < end for stamp in stamps)


class Odometry:
    """The robot's trajectory, interpolated at the scans' stamps. Its parent frame is the world, its child the base."""

    def __init__(self, setup: MatchSetup, tree: TransformTree) -> None:
        mount_rotation = Rotation.from_euler("xyz", (setup.mount_roll, setup.mount_pitch, setup.mount_yaw))
        self._base_from_mount = rigid((setup.mount_x, setup.mount_y, setup.mount_z), mount_rotation)
        self._mount_frame = setup.mount_frame.lstrip("/")
        self._max_gap = setup.max_odom_gap * NANOSECONDS_PER_SECOND
        self._trajectory = Trajectory()
        self._tree = tree

    def add(self, pose: Pose) -> None:
        self._trajectory.add(pose)
        if len(self._trajectory) > 2 * ODOMETRY_KEPT:  # Dropping many poses at once is cheaper than one at a time.
            self._trajectory.drop_oldest(ODOMETRY_KEPT)

    def hold(self, stamp: int) -> None:
        """Keep the pose at this stamp, however old it gets, until another stamp is held."""
        self._trajectory.hold(stamp)

    def between(self, reference: Header, source: Header) -> Transform:
        if not self._trajectory:
            raise NotYetError(f"no odometry for the cloud in {reference}: none has come")
        _check_stamps_differ(reference, source, fixed_frame=self._trajectory.newest.parent)
        world_from_reference = self._world_from_cloud(reference)
        world_from_source = self._world_from_cloud(source)
        return np.linalg.solve(world_from_reference, world_from_source)

    def _world_from_cloud(self, header: Header) -> Transform:
        if header.frame == self._trajectory.newest.parent:
            return np.eye(4)
        base_from_cloud = self._base_from_cloud(header)
        return self._world_from_base(header) @ base_from_cloud

    def _base_from_cloud(self, header: Header) -> Transform:
        world_frame = self._trajectory.newest.parent
        base_frame = self._trajectory.newest.child
        if self._mount_frame and header.frame == self._mount_frame != base_frame:
            return self._base_from_mount
        try:
            return self._tree.lookup(base_frame, header)
        except NotYetError as error:
            raise NotYetError(
                f"a cloud is in {header}, but odometry gives {base_frame!r} in {world_frame!r}: "
                f"set mount_frame and the mounting pose, as there is {error}"
            ) from None

    def _world_from_base(self, header: Header) -> Transform:
        interval = self._trajectory.interval_at(header.stamp)
        if interval is None:
            raise NotYetError(f"no odometry for the cloud in {header}: {self._trajectory.coverage()}")
        if interval.duration > self._max_gap:
            gap = format_span(interval.start, interval.end)
            raise ValueError(f"no odometry for the cloud in {header}: it has a gap from {gap}, over max_odom_gap")
        return interval.interpolate(header.stamp)


class TfPoses:
    """Each cloud's frame at its own stamp, joined through a frame that stands still."""

    def __init__(self, setup: MatchSetup, tree: TransformTree) -> None:
        self._given_fixed_frame = setup.tf_fixed_frame.lstrip("/")
        self._tree = tree

    def between(self, reference: Header, source: Header) -> Transform:
        if reference.stamp == source.stamp != 0 and reference.frame != source.frame:  # Two sensors at one moment.
            return self._tree.lookup(reference.frame, source)
        fixed_frame = self._given_fixed_frame or self._fixed_frame(reference, source)
        _check_stamps_differ(reference, source, fixed_frame)
        return self._tree.between(reference, source, fixed_frame)

    def _fixed_frame(self, reference: Header, source: Header) -> str:
        """The nearest world frame above both clouds, or else the root. So odom, which never jumps, comes before map."""
        problem = f"no TF from the source in {source} to the reference in {reference}"
        try:
            ancestors = self._tree.common_ancestors(reference.frame, source.frame)
        except NotYetError as error:
            raise NotYetError(f"{problem}: {error}") from None
        for frame in ancestors:
            if frame.rpartition("/")[2] in WORLD_FRAMES:
                return frame
        root = ancestors[-1]
        if not (self._tree.moves(reference.frame) or self._tree.moves(source.frame)):
            # A robot's mountings alone would say that it never moves.
            raise NotYetError(
                f"{problem}: no moving link leads to {root!r}. Publish one, such as from 'odom', "
                f"or set tf_fixed_frame to {root} if that stands still"
            )
        return root


def _check_stamps_differ(reference: Header, source: Header, fixed_frame: str) -> None:
    if reference == source and source.frame != fixed_frame:
        raise ValueError(
            f"both scans are in {source.frame!r} with the stamp {format_stamp(source.stamp)}, so they would get the "
            "same pose: stamp each scan with its own time"
        )
