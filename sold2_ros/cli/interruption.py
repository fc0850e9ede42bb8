"""Lets Ctrl-C or SIGTERM end a long run between two items, so that its output is closed properly."""

import signal
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any, TypeVar

Item = TypeVar("Item")
SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Interruption:
    """Raises KeyboardInterrupt once the block has ended, or at once for a second signal."""

    def __enter__(self) -> "Interruption":
        self._has_come = False
        self._handlers = [signal.signal(each, self._note) for each in SIGNALS]
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        for each, handler in zip(SIGNALS, self._handlers, strict=True):
            signal.signal(each, handler)
        if self._has_come and not kind:
            raise KeyboardInterrupt

    def until(self, items: Iterable[Item]) -> Iterator[Item]:
        return takewhile(lambda _: not self._has_come, items)

    def _note(self, *_: Any) -> None:
        if self._has_come:
            raise KeyboardInterrupt
        self._has_come = True
