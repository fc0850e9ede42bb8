"""Joins separately arriving clouds and poses into pairs to score. The node and the bag command share it."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

from sold2_ros.matching.geometry import Transform
from sold2_ros.matching.poses import NotYetError, Odometry, Place, Pose, Transforms, identity_between
from sold2_ros.matching.report import Report
from sold2_ros.matching.scan import Comparer, Comparison, Scan
from sold2_ros.matching.settings import MatchSetup

SOURCE, SOURCE_POINTS = "source/features", "source/points"
REFERENCE, REFERENCE_POINTS = "reference/features", "reference/points"
TRANSFORM, ODOM = "transform", "odom"
POINTS_KEPT = 20


class Cloud(NamedTuple):
    """A message as it was read: its content, or the reason that it has none."""

    place: Place
    content: Scan | str


class Pair(NamedTuple):
    """What to score for the source at `place`, or the reason that it cannot be scored."""

    place: Place
    content: tuple[Scan, Scan, Transform] | str

    def scored(self, compare: Comparer) -> Comparison:
        try:
            if isinstance(self.content, str):
                raise ValueError(self.content)
            return compare(*self.content)
        except ValueError as error:
            return Comparison(Report(message=f"Not scored: {error}."))


class _Waiting(NamedTuple):
    source: Cloud
    earlier: Cloud | None
    since: float


class Pairing:
    """`is_published` tells whether an input exists, which decides the optional ones. Times are in seconds."""

    def __init__(self, setup: MatchSetup, is_published: Callable[[str], bool]) -> None:
        self._setup, self._is_published = setup, is_published
        self._transforms, self._odometry = Transforms(setup), Odometry(setup)
        self._reference: Cloud | None = None
        self._earlier: deque[Cloud] = deque(maxlen=setup.scan_gap)
        self._points = {
            SOURCE_POINTS: deque[Cloud](maxlen=POINTS_KEPT + setup.scan_gap),
            REFERENCE_POINTS: deque[Cloud](maxlen=2),
        }
        self._waiting: deque[_Waiting] = deque()

    def inputs(self) -> list[str]:
        """The inputs that a pair now needs."""
        clouds = [SOURCE, REFERENCE] if self._has_reference() else [SOURCE]
        points = [each for each in (SOURCE_POINTS, REFERENCE_POINTS)[: len(clouds)] if self._is_published(each)]
        return [*clouds, *points, *filter(None, [self._pose_input()])]

    def add(self, name: str, item: Cloud | Pose, now: float) -> None:
        if isinstance(item, Pose):
            (self._transforms if name == TRANSFORM else self._odometry).add(item)
        elif name == REFERENCE:
            self._reference = item
            self._odometry.keep(item.place)
        elif name == SOURCE:
            self._add_source(item, now)
        else:
            self._points[name].appendleft(item)

    def pairs(self, now: float) -> Iterator[Pair]:
        """In order, each source that has all it needs or has waited long enough."""
        while self._waiting:
            waiting = self._waiting[0]
            try:
                pair = self._pair(waiting)
            except ValueError as error:
                if isinstance(error, NotYetError) and now - waiting.since < self._setup.max_wait:
                    return
                pair = Pair(waiting.source.place, str(error))
            self._waiting.popleft()
            if pair:
                yield pair

    def _add_source(self, source: Cloud, now: float) -> None:
        if self._earlier and source.place.stamp < self._earlier[-1].place.stamp:  # A bag has looped.
            self._earlier.clear()
        earlier = self._earlier[0] if len(self._earlier) == self._setup.scan_gap else None
        self._waiting.append(_Waiting(source, earlier, now))
        if isinstance(source.content, Scan) and source.content.has_usable_row():  # One bad scan spoils one pair.
            self._earlier.append(source)

    def _pair(self, waiting: _Waiting) -> Pair | None:
        source = self._scan(SOURCE, waiting.source, SOURCE_POINTS)
        if self._has_reference():
            if not self._reference:
                raise NotYetError(f"nothing has come on {REFERENCE}")
            other, reference = self._reference, self._scan(REFERENCE, self._reference, REFERENCE_POINTS)
        elif waiting.earlier:
            other, reference = waiting.earlier, self._scan(SOURCE, waiting.earlier, SOURCE_POINTS)
        elif source.has_usable_row():
            return None  # The first scan has nothing to be compared with.
        else:
            raise ValueError(f"{SOURCE} has only NaN, infinite or all-zero rows")
        between = {TRANSFORM: self._transforms.between, ODOM: self._odometry.between, None: identity_between}
        transform = between[self._pose_input()](other.place, waiting.source.place)
        return Pair(waiting.source.place, (reference, source, transform))

    def _scan(self, name: str, cloud: Cloud, points_name: str) -> Scan:
        scan = _content(name, cloud)
        if not self._is_published(points_name):
            return scan
        dense = next((each for each in self._points[points_name] if each.place == cloud.place), None)
        if not dense:
            last = (
                f"the last is in {self._points[points_name][0].place}" if self._points[points_name] else "none has come"
            )
            raise NotYetError(f"no cloud on {points_name} for the features in {cloud.place}: {last}")
        return scan._replace(points=_content(points_name, dense).positions)

    def _has_reference(self) -> bool:
        against = self._setup.against
        return against == "reference" or (against == "auto" and bool(self._reference or self._is_published(REFERENCE)))

    def _pose_input(self) -> str | None:
        if self._setup.pose == "auto":
            return TRANSFORM if self._is_published(TRANSFORM) else ODOM
        return None if self._setup.pose == "identity" else self._setup.pose


def _content(name: str, cloud: Cloud) -> Scan:
    if isinstance(cloud.content, str):
        raise ValueError(f"{name} in {cloud.place}: {cloud.content}")
    return cloud.content
