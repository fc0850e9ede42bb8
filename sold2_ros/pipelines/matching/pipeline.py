"""From the messages of clouds and poses to pairs of scans, and to their reports."""

from collections.abc import Callable, Iterator

from sold2_ros.clouds.settings import MatchSetup
from sold2_ros.messages.cdr import Record, decoded
from sold2_ros.pipelines.matching.inputs import read_input
from sold2_ros.pipelines.matching.pairing import Pair, Pairing
from sold2_ros.pipelines.tf import add_tf
from sold2_ros.recordings.topics import TF_INPUTS


class MatchPipeline:
    """`is_published` tells whether an input exists. The caller runs `Pair.score`, on any thread."""

    def __init__(self, setup: MatchSetup, is_published: Callable[[str], bool]) -> None:
        self._setup = setup
        self._pairing = Pairing(setup, is_published)

    def add(self, name: str, record: Record) -> None:
        """Takes a message of the input with that name. Raises ValueError if it cannot be deserialised."""
        if name in TF_INPUTS:
            add_tf(self._pairing.poses.tree, name, record)
        else:
            item = read_input(name, decoded(record), self._setup)
            self._pairing.add(name, item, record.time / 1e9)

    def pairs(self, now: float) -> Iterator[Pair]:
        """Each source that has all it needs, or has waited long enough. `now` is in seconds, on the records' clock."""
        return self._pairing.pairs(now)

    def needed_inputs(self) -> list[str]:
        return self._pairing.inputs()

    def pose_origin(self) -> str:
        """The input that poses come from, or the `pose` setting if that needs no input."""
        return self._pairing.poses.origin()
