"""Chooses where the pose between two scans comes from."""

from collections.abc import Callable

from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.poses import Odometry, TfPoses, Transforms, identity_between
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.rigid import Transform
from sold2_ros.geometry.trajectory import Header, NotYetError, Pose
from sold2_ros.geometry.transform_tree import TransformTree
from sold2_ros.recordings.topics import TF, TF_STATIC

# The names of the inputs.
TRANSFORM = "transform"
ODOM = "odom"

# The `pose` settings that need no input.
IDENTITY = "identity"
NONE = "none"


class PoseSources:
    """`is_published` tells whether an input exists."""

    def __init__(self, setup: MatchSetup, is_published: Callable[[str], bool]) -> None:
        self._setup = setup
        self._is_published = is_published
        self.tree = TransformTree()
        self._transforms = Transforms(setup)
        self._odometry = Odometry(setup, self.tree)
        self._tf_poses = TfPoses(setup, self.tree)

    def origin(self) -> str:
        """TRANSFORM, ODOM, TF, IDENTITY or NONE."""
        if self._setup.pose != "auto":
            return TF if self._setup.pose == "tf" else self._setup.pose
        return next(filter(self._is_published, (TRANSFORM, ODOM)), TF)

    def needed_input(self) -> str | None:
        """None if no pose is expected."""
        origin = self.origin()
        if origin in (IDENTITY, NONE) or (self._setup.pose == "auto" and not self._is_published(origin)):
            return None
        if origin == TF and not self._is_published(TF) and self._is_published(TF_STATIC):
            return TF_STATIC  # That is enough between two sensors of one robot.
        return origin

    def add(self, name: str, pose: Pose) -> None:
        if name == TRANSFORM:
            self._transforms.add(pose)
        else:
            self._odometry.add(pose)

    def hold(self, stamp: int) -> None:
        """Keep a keyframe's pose, however old it gets."""
        self._odometry.hold(stamp)
        self.tree.hold(stamp)

    def between(self, reference: Header, source: Header, scans_apart: int | None, may_wait: bool) -> Transform | NoPose:
        """Raises NotYetError if the pose may still come. `scans_apart` is None unless both are of one stream."""
        if self.origin() == NONE:
            return NoPose("pose is set to none")
        try:
            return self._look_up(reference, source, scans_apart)
        except ValueError as error:
            if may_wait and isinstance(error, NotYetError):
                raise
            return NoPose(str(error), is_fault=self.origin() == IDENTITY or self.needed_input() is not None)

    def _look_up(self, reference: Header, source: Header, scans_apart: int | None) -> Transform:
        origin = self.origin()
        if origin == IDENTITY:
            return identity_between(reference, source)
        if origin == ODOM:
            return self._odometry.between(reference, source)
        if origin == TRANSFORM:
            if scans_apart is not None and reference.frame == source.frame:
                self._check_no_scan_is_missing(reference, source, scans_apart)
            return self._transforms.between(reference, source)
        if self.needed_input() is None and not self._is_published(TF_STATIC):
            raise NotYetError(f"nothing is published on {TRANSFORM}, {ODOM} or {TF}")
        return self._tf_poses.between(reference, source)

    def _check_no_scan_is_missing(self, reference: Header, source: Header, scans_apart: int) -> None:
        """With one frame id, a transform does not name its reference. It is for the scan `scan_gap` back."""
        gap = self._setup.scan_gap
        if scans_apart != gap or self._transforms.count_between(reference, source) >= gap:
            raise ValueError(
                f"the transform for the source in {source} does not lead to the scan in {reference}, "
                "because a scan between them was bad or lost"
            )
