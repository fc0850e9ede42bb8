"""Joins separately arriving clouds and poses into pairs to score. The node and the bag command share it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sold2_ros.clouds.poses import Odometry, TfPoses, Transforms, identity_between
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.scan import Comparer, Comparison, Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.geometry.rigid import Transform
from sold2_ros.geometry.trajectory import Header, NotYetError, Pose
from sold2_ros.geometry.transform_tree import TransformTree
from sold2_ros.recordings.topics import TF, TF_INPUTS

# The names of the inputs.
SOURCE = "source/features"
SOURCE_POINTS = "source/points"
REFERENCE = "reference/features"
REFERENCE_POINTS = "reference/points"
TRANSFORM = "transform"
ODOM = "odom"

IDENTITY = "identity"  # The `pose` setting that needs no input.
POINTS_INPUT_OF = {SOURCE: SOURCE_POINTS, REFERENCE: REFERENCE_POINTS}
POINT_CLOUDS_KEPT = 30  # Features are computed from their points, so they come later.

Problem = str  # Why something cannot be used, in words for the report.


class Cloud(NamedTuple):
    """A point cloud message as it was read."""

    header: Header
    content: Scan | Problem


class PosedScans(NamedTuple):
    """Two scans, and the transform that takes the source to the reference."""

    reference: Scan
    source: Scan
    transform: Transform


class Pair(NamedTuple):
    """What to score for the source at `header`."""

    header: Header
    content: PosedScans | Problem

    def score(self, compare: Comparer) -> Comparison:
        if isinstance(self.content, Problem):
            return _not_scored(self.content)
        try:
            return compare(self.content.reference, self.content.source, self.content.transform)
        except ValueError as error:
            return _not_scored(str(error))


@dataclass
class _FeatureCloud:
    """A cloud of features, which holds on to the dense cloud with the same header once that has come."""

    input_name: str
    cloud: Cloud
    points: Cloud | None = None

    @property
    def header(self) -> Header:
        return self.cloud.header

    @property
    def points_input(self) -> str:
        return POINTS_INPUT_OF[self.input_name]


class _Waiting(NamedTuple):
    """A source that has not been paired yet, and the scan `scan_gap` before it, if there was one."""

    source: _FeatureCloud
    earlier: _FeatureCloud | None
    arrival_time: float


class Pairing:
    """`is_published` tells whether an input exists, which decides the optional ones. Times are in seconds."""

    def __init__(self, setup: MatchSetup, is_published: Callable[[str], bool]) -> None:
        self._setup = setup
        self._is_published = is_published
        self._transforms = Transforms(setup)
        self.tree = TransformTree()
        self._odometry = Odometry(setup, self.tree)
        self._tf_poses = TfPoses(setup, self.tree)
        self._reference: _FeatureCloud | None = None
        self._earlier_sources: deque[_FeatureCloud] = deque(maxlen=setup.scan_gap)
        self._waiting: deque[_Waiting] = deque()
        self._recent_points: dict[str, deque[Cloud]] = {  # Newest first.
            SOURCE_POINTS: deque(maxlen=POINT_CLOUDS_KEPT),
            REFERENCE_POINTS: deque(maxlen=POINT_CLOUDS_KEPT),
        }

    def inputs(self) -> list[str]:
        """The inputs that a pair now needs."""
        feature_inputs = [SOURCE, REFERENCE] if self._uses_reference() else [SOURCE]
        needed = list(feature_inputs)
        for name in feature_inputs:
            if self._is_published(POINTS_INPUT_OF[name]):
                needed.append(POINTS_INPUT_OF[name])
        pose_origin = self._pose_origin()
        if pose_origin != IDENTITY:
            needed.append(pose_origin)
        return needed

    def add(self, name: str, item: Cloud | Pose, now: float) -> None:
        """Take a message of the input with this name."""
        if isinstance(item, Pose):
            self._add_pose(name, item)
        elif name == SOURCE:
            self._add_source(item, now)
        elif name == REFERENCE:
            self._add_reference(item)
        else:
            self._add_points(name, item)

    def pairs(self, now: float) -> Iterator[Pair]:
        """In order, each source that has all it needs or has waited long enough."""
        while self._waiting:
            waiting = self._waiting[0]
            try:
                pair = self._pair(waiting)
            except NotYetError as error:
                if now - waiting.arrival_time < self._setup.max_wait:
                    return
                pair = Pair(waiting.source.header, str(error))
            except ValueError as error:
                pair = Pair(waiting.source.header, str(error))
            self._waiting.popleft()
            if pair is not None:
                yield pair

    def _add_pose(self, name: str, pose: Pose) -> None:
        if name == TRANSFORM:
            self._transforms.add(pose)
        else:
            self._odometry.add(pose)

    def _add_source(self, cloud: Cloud, now: float) -> None:
        source = self._with_recent_points(SOURCE, cloud)
        history = self._earlier_sources
        if history and source.header.stamp < history[-1].header.stamp:  # A bag has looped.
            history.clear()
        earlier = history[0] if len(history) == self._setup.scan_gap else None
        self._waiting.append(_Waiting(source, earlier, now))
        # A bad scan stays out of the history, so that it spoils only its own pair.
        if isinstance(cloud.content, Scan) and cloud.content.has_usable_row():
            history.append(source)

    def _add_reference(self, cloud: Cloud) -> None:
        self._reference = self._with_recent_points(REFERENCE, cloud)
        self._odometry.hold(cloud.header.stamp)
        self.tree.hold(cloud.header.stamp)

    def _add_points(self, name: str, points: Cloud) -> None:
        self._recent_points[name].appendleft(points)
        for features in self._held_features():
            if features.points_input == name and features.header == points.header:
                features.points = points

    def _with_recent_points(self, name: str, cloud: Cloud) -> _FeatureCloud:
        for points in self._recent_points[POINTS_INPUT_OF[name]]:
            if points.header == cloud.header:
                return _FeatureCloud(name, cloud, points)
        return _FeatureCloud(name, cloud)

    def _held_features(self) -> Iterator[_FeatureCloud]:
        if self._reference is not None:
            yield self._reference
        yield from self._earlier_sources
        for waiting in self._waiting:
            yield waiting.source

    def _pair(self, waiting: _Waiting) -> Pair | None:
        """None for the first scans, which have no earlier one to be compared with."""
        source_scan = self._scan_with_points(waiting.source)
        if self._uses_reference():
            if self._reference is None:
                raise NotYetError(f"nothing has come on {REFERENCE}")
            reference = self._reference
        elif waiting.earlier is not None:
            reference = waiting.earlier
        elif source_scan.has_usable_row():
            return None
        else:
            raise ValueError(f"{SOURCE} has only NaN, infinite or all-zero rows")

        reference_scan = self._scan_with_points(reference)
        transform = self._transform_between(reference.header, waiting.source.header)
        return Pair(waiting.source.header, PosedScans(reference_scan, source_scan, transform))

    def _scan_with_points(self, features: _FeatureCloud) -> Scan:
        """The scan needs its dense cloud only if those are published."""
        scan = _scan_in(features.cloud, features.input_name)
        points_input = features.points_input
        if features.points is not None:
            return scan._replace(points=_scan_in(features.points, points_input).positions)
        if self._is_published(points_input):
            recent = self._recent_points[points_input]
            detail = f"the last is in {recent[0].header}" if recent else "none has come"
            raise NotYetError(f"no cloud on {points_input} for the features in {features.header}: {detail}")
        return scan

    def _transform_between(self, reference: Header, source: Header) -> Transform:
        pose_origin = self._pose_origin()
        if pose_origin == TRANSFORM:
            return self._transforms.between(reference, source)
        if pose_origin == ODOM:
            return self._odometry.between(reference, source)
        if pose_origin == TF:
            return self._tf_poses.between(reference, source)
        return identity_between(reference, source)

    def _uses_reference(self) -> bool:
        """Whether sources are scored against the reference input, rather than against earlier sources."""
        if self._setup.against == "auto":
            return self._reference is not None or self._is_published(REFERENCE)
        return self._setup.against == "reference"

    def _pose_origin(self) -> str:
        """TRANSFORM, ODOM, TF or IDENTITY."""
        if self._setup.pose == "tf":
            return TF
        if self._setup.pose == "auto":
            if not any(map(self._is_published, (TRANSFORM, ODOM))) and any(map(self._is_published, TF_INPUTS)):
                return TF
            return TRANSFORM if self._is_published(TRANSFORM) else ODOM
        return self._setup.pose


def _scan_in(cloud: Cloud, input_name: str) -> Scan:
    if isinstance(cloud.content, Problem):
        raise ValueError(f"{input_name} in {cloud.header}: {cloud.content}")
    return cloud.content


def _not_scored(problem: Problem) -> Comparison:
    return Comparison(Report(message=f"Not scored: {problem}."))
