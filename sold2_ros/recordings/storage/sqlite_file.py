"""Reads a .db3 file row by row, so that a damaged page costs only its own messages."""

from collections.abc import Collection, Iterator
from pathlib import Path

import apsw  # Python's sqlite3 reads a row ahead, and so would lose the last one before any damage.
import numpy as np

from sold2_ros.messages.cdr import Record
from sold2_ros.recordings.storage import Listing

MAX_MISSING_ROWS = 20_000  # After this many unreadable rows in a run, the file is taken to have ended.
ROW = np.dtype([("id", np.int64), ("topic_id", np.int64), ("time", np.int64)])


class SqliteFile:
    def __init__(self, path: Path) -> None:
        self.is_damaged = False
        self._database = _open(path)
        topics = self._database.execute("SELECT id, name, type FROM topics").fetchall()
        self._topics = {topic_id: (str(name), str(message_type)) for topic_id, name, message_type in topics}
        self._rows = np.fromiter(self._readable_rows(), ROW)

        self.listing = Listing()
        for topic_id, (name, message_type) in self._topics.items():
            self.listing.types[name] = message_type
            self.listing.counts[name] += int(np.count_nonzero(self._rows["topic_id"] == topic_id))
        if len(self._rows) > 0:
            self.listing.times = [int(self._rows["time"].min()), int(self._rows["time"].max())]

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        topic_ids = [topic_id for topic_id, (name, _) in self._topics.items() if name in topics]
        rows = self._rows[np.isin(self._rows["topic_id"], np.array(topic_ids, np.int64))]
        for row in rows[np.argsort(rows["time"], kind="stable")]:
            row_id, topic_id, time = row.item()
            try:
                # A query would copy a large image once more.
                with self._database.blob_open("main", "messages", "data", row_id, writeable=False) as blob:
                    data = blob.read()
            except (apsw.Error, UnicodeDecodeError):
                self.is_damaged = True
            else:
                yield Record(time, *self._topics[topic_id], data)

    def _readable_rows(self) -> Iterator[tuple[int, int, int]]:
        query = "SELECT id, CAST(topic_id AS INTEGER), CAST(timestamp AS INTEGER) FROM messages WHERE id > ?"
        last_id = 0
        missing = 0
        while missing < MAX_MISSING_ROWS:
            try:
                for row in self._database.execute(query, (last_id + missing,)):
                    if row[0] <= last_id or row[1] not in self._topics or row[2] is None:
                        self.is_damaged = True
                        continue
                    last_id = row[0]
                    missing = 0
                    yield row
                return
            except apsw.Error:
                self.is_damaged = True
                missing += 1


def _open(path: Path) -> apsw.Connection:
    # A killed recorder may leave its last messages in a write-ahead log, which `immutable` would ignore.
    has_log = path.with_name(f"{path.name}-wal").exists()
    uri = path.absolute().as_uri() + ("?mode=ro" if has_log else "?immutable=1")
    database = apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    database.execute("PRAGMA writable_schema = ON")  # Only then does SQLite read a file that is cut short.
    return database
