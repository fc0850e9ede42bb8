"""Stamped poses, and the pose at any stamp between them. Stamps are in nanoseconds."""

from bisect import bisect_left, insort
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from sold2_ros.geometry.rigid import Transform, as_transform, rigid

NANOSECONDS_PER_SECOND = 10**9
QUATERNION_NORM_TOLERANCE = 0.1
MAX_LATENESS = NANOSECONDS_PER_SECOND  # A pose that is older than this comes from a bag that has looped.


class NotYetError(ValueError):
    """Something is missing that may still arrive."""


class Header(NamedTuple):
    """A message's header."""

    frame: str
    stamp: int

    def __str__(self) -> str:
        return f"{self.frame!r} at {format_stamp(self.stamp)}"


class Pose(NamedTuple):
    """The frame `child` in the frame `parent`, as it was received. It is checked only when it is used."""

    stamp: int
    parent: str
    child: str
    position: tuple[float, float, float]
    quaternion: tuple[float, float, float, float]  # x, y, z, w

    def rotation(self) -> Rotation:
        """Raises ValueError if the pose is invalid."""
        is_unit = abs(np.linalg.norm(self.quaternion) - 1) < QUATERNION_NORM_TOLERANCE
        if not is_unit or not np.isfinite(self.position).all():
            raise ValueError(
                f"the pose of {self.child!r} in {self.parent!r} at {format_stamp(self.stamp)} is invalid: "
                f"position {self.position}, quaternion {self.quaternion}"
            )
        return Rotation.from_quat(self.quaternion)

    def transform(self) -> Transform:
        """The transform that takes points from the child frame to the parent frame."""
        return as_transform(rigid(self.position, self.rotation()))


class Interval(NamedTuple):
    """Two neighbouring poses of a trajectory, or the same pose twice."""

    start: Pose
    end: Pose

    @property
    def duration(self) -> int:
        return self.end.stamp - self.start.stamp

    def interpolate(self, stamp: int) -> Transform:
        """The transform at a stamp in the interval, for a steady motion along a straight line and about one axis.

        With f = (stamp - start) / (end - start), the position is p0 + f (p1 - p0) and the rotation is R0 (R0ᵀ R1)^f.
        """
        fraction = (stamp - self.start.stamp) / self.duration if self.duration > 0 else 0.0
        rotations = Rotation.concatenate([self.start.rotation(), self.end.rotation()])
        rotation = Slerp([0, 1], rotations)(fraction)
        displacement = np.subtract(self.end.position, self.start.position)
        position = np.add(self.start.position, fraction * displacement)
        return as_transform(rigid(position, rotation))


class Trajectory:
    """The poses of one frame in another, kept in the order of their stamps however they arrive."""

    def __init__(self) -> None:
        self._poses: list[Pose] = []
        self._held_stamp: int | None = None
        self._held_interval: Interval | None = None

    def __len__(self) -> int:
        return len(self._poses)

    @property
    def oldest(self) -> Pose:
        return self._poses[0]

    @property
    def newest(self) -> Pose:
        return self._poses[-1]

    def add(self, pose: Pose) -> None:
        """Starts afresh if time has jumped back."""
        if self._poses and pose.stamp < self.newest.stamp - MAX_LATENESS:
            self.drop_oldest(len(self._poses))
        insort(self._poses, pose, key=attrgetter("stamp"))

    def hold(self, stamp: int | None) -> None:
        """Keep the pose at this stamp, however old it gets, until another stamp is held."""
        if stamp != self._held_stamp:
            self._held_stamp = stamp
            self._held_interval = None

    def drop_oldest(self, count: int) -> None:
        if self._held_stamp is not None and self._held_interval is None:
            self._held_interval = self.interval_at(self._held_stamp)
        del self._poses[:count]

    def interval_at(self, stamp: int) -> Interval | None:
        """The interval that holds the stamp. None if the stamp is outside the trajectory, or tells no pose apart."""
        if stamp == self._held_stamp and self._held_interval is not None:
            return self._held_interval
        if not self._poses or not self.oldest.stamp <= stamp <= self.newest.stamp or self._clock_is_stuck():
            return None
        index = bisect_left(self._poses, stamp, key=attrgetter("stamp"))
        end = self._poses[index]
        if end.stamp == stamp:
            return Interval(end, end)
        return Interval(self._poses[index - 1], end)

    def coverage(self) -> str:
        """The stamps that it has poses for, as a clause about "it"."""
        if self._clock_is_stuck():
            return f"it has different poses that all have the stamp {format_stamp(self.newest.stamp)}"
        return f"it runs from {format_span(self.oldest, self.newest)}"

    def _clock_is_stuck(self) -> bool:
        return self.oldest.stamp == self.newest.stamp and self.oldest != self.newest


def format_stamp(stamp: int) -> str:
    return f"{stamp / NANOSECONDS_PER_SECOND:.3f} s"


def format_span(start: Pose, end: Pose) -> str:
    return f"{format_stamp(start.stamp)} to {format_stamp(end.stamp)}"
