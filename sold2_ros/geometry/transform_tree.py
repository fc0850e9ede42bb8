"""TF without ROS: a tree of frames, in which each frame's link to its parent is static or moves.

As in tf2, each moving link is interpolated at the stamp, and is never extrapolated.
"""

import numpy as np

from sold2_ros.geometry.rigid import Transform
from sold2_ros.geometry.trajectory import Header, NotYetError, Pose, Trajectory

MAX_POSES = 100_000  # Of all moving links together: about 50 MiB.
MAX_LINKS = 5_000  # Of each kind. Some programs make a new frame for each object that they see.
MAX_FRAMES_LISTED = 8


class TransformTree:
    """A lookup that cannot be answered raises NotYetError, which names the frames, the link and the stamps."""

    def __init__(self) -> None:
        # Both are by child frame, with the link that was heard longest ago first.
        self._static: dict[str, Pose] = {}
        self._moving: dict[str, Trajectory] = {}
        self._pose_count = 0
        self._held_stamp: int | None = None

    def add(self, pose: Pose, is_static: bool) -> None:
        """A frame has one parent, so a pose in another parent replaces the link."""
        if not pose.parent or not pose.child or pose.parent == pose.child:  # tf2 ignores these too.
            return
        trajectory = self._remove_link(pose.child)
        if is_static:
            self._static[pose.child] = pose
        else:
            if trajectory is None or trajectory.newest.parent != pose.parent:
                trajectory = Trajectory()
                trajectory.hold(self._held_stamp)
            trajectory.add(pose)
            self._moving[pose.child] = trajectory
            self._pose_count += len(trajectory)
        self._bound_memory()

    def hold(self, stamp: int) -> None:
        """Keep every link's pose at this stamp, however old it gets, until another stamp is held."""
        self._held_stamp = stamp
        for trajectory in self._moving.values():
            trajectory.hold(stamp)

    def lookup(self, target_frame: str, source: Header) -> Transform:
        """The transform that takes points from the source's frame to `target_frame`, at the source's stamp."""
        try:
            ancestor = self.common_ancestors(target_frame, source.frame)[0]
            ancestor_from_target = self._pose_in(ancestor, target_frame, source.stamp)
            ancestor_from_source = self._pose_in(ancestor, source.frame, source.stamp)
        except NotYetError as error:
            raise NotYetError(f"no TF from {source} to {target_frame!r}: {error}") from None
        return np.linalg.solve(ancestor_from_target, ancestor_from_source)

    def between(self, target: Header, source: Header, fixed_frame: str) -> Transform:
        """From the source's frame at its stamp to the target's frame at its own, if `fixed_frame` stands still."""
        return np.linalg.solve(self.lookup(fixed_frame, target), self.lookup(fixed_frame, source))

    def common_ancestors(self, first: str, second: str) -> list[str]:
        """The frames that both are in or below, from the nearest to the root."""
        first_lineage = self._lineage(first)
        second_lineage = self._lineage(second)
        if first_lineage[-1] != second_lineage[-1]:
            raise NotYetError(self._why_unconnected(first_lineage, second_lineage))
        return [frame for frame in first_lineage if frame in second_lineage]

    def moves(self, frame: str) -> bool:
        """Whether any link between the frame and its root moves."""
        return any(child in self._moving for child in self._lineage(frame))

    def frames(self) -> set[str]:
        links = [*self._static.values(), *(trajectory.newest for trajectory in self._moving.values())]
        return {frame for link in links for frame in (link.parent, link.child)}

    def _remove_link(self, child: str) -> Trajectory | None:
        self._static.pop(child, None)
        trajectory = self._moving.pop(child, None)
        if trajectory is not None:
            self._pose_count -= len(trajectory)
        return trajectory

    def _bound_memory(self) -> None:
        for links in (self._static, self._moving):
            if len(links) > MAX_LINKS:
                self._remove_link(next(iter(links)))
        if self._pose_count > MAX_POSES:  # Each link loses its older half, so that all reach about as far back.
            for trajectory in self._moving.values():
                trajectory.drop_oldest(len(trajectory) // 2)
            self._pose_count = sum(map(len, self._moving.values()))

    def _parent(self, frame: str) -> str | None:
        if frame in self._static:
            return self._static[frame].parent
        if frame in self._moving:
            return self._moving[frame].newest.parent
        return None

    def _lineage(self, frame: str) -> list[str]:
        """The frame, its parent, and so on up to its root."""
        lineage = [frame]
        while (parent := self._parent(lineage[-1])) is not None:
            if parent in lineage:
                raise NotYetError(f"the links above {frame!r} form a loop, which closes at {parent!r}")
            lineage.append(parent)
        return lineage

    def _pose_in(self, ancestor: str, frame: str, stamp: int) -> Transform:
        lineage = self._lineage(frame)
        transform: Transform = np.eye(4)
        for child in lineage[: lineage.index(ancestor)]:
            transform = self._link_at(child, stamp) @ transform
        return transform

    def _link_at(self, child: str, stamp: int) -> Transform:
        if child in self._static:
            return self._static[child].transform()
        trajectory = self._moving[child]
        interval = trajectory.interval_at(stamp)
        if interval is None:
            link = f"the link from {trajectory.newest.parent!r} to {child!r}"
            raise NotYetError(f"{link} has no pose for that stamp, as {trajectory.coverage()}")
        return interval.interpolate(stamp)

    def _why_unconnected(self, first_lineage: list[str], second_lineage: list[str]) -> str:
        frames = sorted(self.frames())
        if not frames:
            return "nothing has come on /tf or /tf_static"
        for lineage in (first_lineage, second_lineage):
            if lineage[0] not in frames:
                listed = ", ".join(map(repr, frames[:MAX_FRAMES_LISTED]))
                more = " and more" if len(frames) > MAX_FRAMES_LISTED else ""
                return f"TF has no frame {lineage[0]!r}, only {listed}{more}"
        return f"no link joins the tree of {first_lineage[-1]!r} to the tree of {second_lineage[-1]!r}"
