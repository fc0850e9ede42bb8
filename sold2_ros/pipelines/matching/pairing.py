"""Joins separately arriving clouds and poses into pairs to score. The node and the bag command share it."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sold2_ros.clouds.comparer import Comparer, Comparison
from sold2_ros.clouds.evidence import NoPose
from sold2_ros.clouds.report import Report
from sold2_ros.clouds.scan import Scan
from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.clouds.superpoints import CachedScan
from sold2_ros.geometry.rigid import Transform
from sold2_ros.geometry.trajectory import Header, NotYetError, Pose
from sold2_ros.pipelines.matching.pose_sources import ODOM, PoseSources
from sold2_ros.recordings.topics import TF

# The names of the inputs that are clouds.
SOURCE = "source/features"
SOURCE_POINTS = "source/points"
REFERENCE = "reference/features"
REFERENCE_POINTS = "reference/points"

POINTS_INPUT_OF = {SOURCE: SOURCE_POINTS, REFERENCE: REFERENCE_POINTS}
POINT_CLOUDS_KEPT = 30  # Features are computed from their points, so they come later.

Problem = str  # Why something cannot be used, in words for the report.


class Cloud(NamedTuple):
    """A point cloud message as it was read."""

    header: Header
    content: Scan | Problem

    def is_copy_of(self, other: "Cloud") -> bool:
        """Whether both have the same stamp, points and descriptors."""
        if self.header.stamp != other.header.stamp:
            return False
        if isinstance(self.content, Problem) or isinstance(other.content, Problem):
            return False
        return self.content.has_same_rows_as(other.content)


class PosedScans(NamedTuple):
    """Two scans, and the transform that takes the source to the reference."""

    reference: CachedScan
    source: CachedScan
    transform: Transform | NoPose


class Pair(NamedTuple):
    """What to score for the source at `header`."""

    header: Header
    content: PosedScans | Problem

    def score(self, compare: Comparer) -> Comparison:
        if isinstance(self.content, Problem):
            return _not_scored(self.content)
        try:
            return compare.cached(self.content.reference, self.content.source, self.content.transform)
        except ValueError as error:
            return _not_scored(str(error))


@dataclass(eq=False)
class _FeatureCloud:
    """A cloud of features, which holds on to the dense cloud with the same header once that has come."""

    input_name: str
    cloud: Cloud
    points: Cloud | None = None
    number: int = 0  # Counts the sources, bad ones included.
    cached: CachedScan | None = None

    @property
    def header(self) -> Header:
        return self.cloud.header

    @property
    def points_input(self) -> str:
        return POINTS_INPUT_OF[self.input_name]


@dataclass
class _Waiting:
    """A source that has not been paired yet, with the scan `scan_gap` before it and its keyframe, if it has those."""

    source: _FeatureCloud
    earlier: _FeatureCloud | None
    reference: _FeatureCloud | None
    arrival_time: float


class Pairing:
    """`is_published` tells whether an input exists, which decides the optional ones. Times are in seconds."""

    def __init__(self, setup: MatchSetup, is_published: Callable[[str], bool]) -> None:
        self._setup = setup
        self._is_published = is_published
        self.poses = PoseSources(setup, is_published)
        self._references: deque[_FeatureCloud] = deque(maxlen=2)  # Newest first.
        self._source_count = 0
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
        if pose_input := self.poses.needed_input():
            needed.append(pose_input)
        return needed

    def add(self, name: str, item: Cloud | Pose, now: float) -> None:
        """Take a message of the input with this name."""
        if isinstance(item, Pose):
            self.poses.add(name, item)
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
            may_wait = now - waiting.arrival_time < self._setup.max_wait
            try:
                pair = self._pair(waiting, may_wait)
            except NotYetError as error:
                if may_wait:
                    return
                pair = Pair(waiting.source.header, str(error))
            except ValueError as error:
                pair = Pair(waiting.source.header, str(error))
            self._waiting.popleft()
            if pair is not None:
                yield pair

    def _add_source(self, cloud: Cloud, now: float) -> None:
        source = self._with_recent_points(SOURCE, cloud)
        source.number = self._source_count
        self._source_count += 1
        history = self._earlier_sources
        if history and source.header.stamp < history[-1].header.stamp:  # A bag has looped.
            history.clear()
        earlier = history[0] if len(history) == self._setup.scan_gap else None
        self._waiting.append(_Waiting(source, earlier, self._keyframe_for(cloud), now))
        # A bad scan stays out of the history, so that it spoils only its own pair.
        if isinstance(cloud.content, Scan) and cloud.content.has_usable_row():
            history.append(source)

    def _keyframe_for(self, source: Cloud) -> _FeatureCloud | None:
        """The newest reference, or the one before it if the source itself has just been made the keyframe."""
        if len(self._references) > 1 and self._references[0].cloud.is_copy_of(source):
            return self._references[1]
        return self._references[0] if self._references else None

    def _add_reference(self, cloud: Cloud) -> None:
        reference = self._with_recent_points(REFERENCE, cloud)
        self._references.appendleft(reference)
        self.poses.hold(cloud.header.stamp)
        for waiting in self._waiting:
            # A source's pose may refer to a keyframe that was delivered late, but not to one that was made after it.
            source = waiting.source.cloud
            was_made_before = cloud.header.stamp <= source.header.stamp and not cloud.is_copy_of(source)
            if waiting.reference is None or was_made_before:
                waiting.reference = reference

    def _add_points(self, name: str, points: Cloud) -> None:
        recent = self._recent_points[name]
        if name == SOURCE_POINTS and recent and recent[0].header == points.header and not points.is_copy_of(recent[0]):
            points = Cloud(points.header, "several scans have this stamp: stamp each with its own time")
        recent.appendleft(points)
        for features in self._held_features():
            if features.points_input == name and features.header == points.header:
                features.points = points
                features.cached = None

    def _with_recent_points(self, name: str, cloud: Cloud) -> _FeatureCloud:
        for points in self._recent_points[POINTS_INPUT_OF[name]]:
            if points.header == cloud.header:
                return _FeatureCloud(name, cloud, points)
        return _FeatureCloud(name, cloud)

    def _held_features(self) -> Iterator[_FeatureCloud]:
        yield from self._references
        yield from self._earlier_sources
        for waiting in self._waiting:
            yield from filter(None, (waiting.source, waiting.earlier, waiting.reference))

    def _pair(self, waiting: _Waiting, may_wait: bool) -> Pair | None:
        """None for the first scans, which have no earlier one to be compared with."""
        source = waiting.source
        source_scan = self._cached_scan(source)
        scans_apart = None
        if self._uses_reference():
            if waiting.reference is None:
                raise NotYetError(f"nothing has come on {REFERENCE}")
            reference = waiting.reference
        elif waiting.earlier is not None:
            reference = waiting.earlier
            scans_apart = source.number - reference.number
        elif source_scan.scan.has_usable_row():
            return None
        else:
            raise ValueError(f"{SOURCE} has only NaN, infinite or all-zero rows")

        reference_scan = self._cached_scan(reference)
        is_own_keyframe = reference.header == source.header and reference.cloud.is_copy_of(source.cloud)
        if is_own_keyframe and self.poses.origin() in (ODOM, TF):  # The first keyframe is often the first scan.
            return Pair(source.header, PosedScans(reference_scan, source_scan, np.eye(4)))
        transform = self.poses.between(reference.header, source.header, scans_apart, may_wait)
        return Pair(source.header, PosedScans(reference_scan, source_scan, transform))

    def _cached_scan(self, features: _FeatureCloud) -> CachedScan:
        scan = self._scan_with_points(features)
        if features.cached is None:
            features.cached = CachedScan(scan)
        return features.cached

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

    def _uses_reference(self) -> bool:
        """Whether sources are scored against the reference input, rather than against earlier sources."""
        if self._setup.against == "auto":
            return bool(self._references) or self._is_published(REFERENCE)
        return self._setup.against == "reference"


def _scan_in(cloud: Cloud, input_name: str) -> Scan:
    if isinstance(cloud.content, Problem):
        raise ValueError(f"{input_name} in {cloud.header}: {cloud.content}")
    return cloud.content


def _not_scored(problem: Problem) -> Comparison:
    return Comparison(Report(message=f"Not scored: {problem}."))
