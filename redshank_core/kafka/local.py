"""The topics in one SQLite file, for `redshank watch` and the commands that talk to it.

Each topic has one partition. Any thread or process may use the file, and a `send` is one transaction.
"""

import json
import sqlite3
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from redshank_core.errors import InputError
from redshank_core.kafka.batches import Batch, FeatureHeader
from redshank_core.kafka.records import Outgoing, Record, UnreadableError
from redshank_core.kafka.replacement import is_replaced, report_replaced
from redshank_core.kafka.topics import DEFAULTS, REQUIRED, Topic
from redshank_core.kafka.transport import TopicIdentity
from redshank_core.state import decode_state, encode_state
from redshank_core.versions import version_problem

FORMAT_VERSION = 1
FILE_NAME = "topics.sqlite"
_BUSY_SECONDS = 30
_PAGE_ROWS = 100
# Whatever their age, so that an attack cannot fill the disk.
_MOST_MESSAGES = {Topic.ALERTS: 100_000, Topic.SUPPRESSED: 100_000, Topic.FEATURES: 500}
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS topics (topic TEXT PRIMARY KEY, id TEXT, next INTEGER);
CREATE TABLE IF NOT EXISTS messages (
    topic TEXT, position INTEGER, time REAL, key BLOB, headers TEXT, value BLOB, PRIMARY KEY (topic, position)
);
{"".join(f"INSERT OR IGNORE INTO topics VALUES ('{each}', hex(randomblob(16)), 0);" for each in Topic)}
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class StorageError(InputError):
    """The file cannot be read or written now, as on a full disk."""


def features_message(batch: Batch[FeatureHeader]) -> Outgoing:
    """As a saved state, which needs no Arrow."""
    saved = {"header": batch.header.model_dump(), "flows": batch.flows, "values": batch.values}
    return Outgoing(Topic.FEATURES, batch.header.segment, encode_state(saved))


class LocalTopics:
    def __init__(self, folder: Path, topic_prefix: str, *, create: bool = False) -> None:
        self.topic_prefix = topic_prefix
        self._path, self._lock = folder / FILE_NAME, threading.Lock()
        if not self._path.exists():
            if not create:
                raise InputError(f"{folder}: `redshank watch` has not run with this --state-dir")
            self._path.touch(0o600)
        with self._using():
            self._db = sqlite3.connect(self._path, _BUSY_SECONDS, check_same_thread=False)
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(f"{self._path} {version_problem(version, FORMAT_VERSION)}")
            if not version:
                self._db.executescript(f"PRAGMA journal_mode = WAL; {_SCHEMA}")
            self._db.executescript(f"PRAGMA journal_size_limit = {2**22}; PRAGMA cache_size = -512;")

    def name(self, topic: Topic) -> str:
        return f"{topic} in {self._path}"

    def identify(self, topic: Topic) -> TopicIdentity:
        return TopicIdentity(self._select("id FROM topics WHERE topic = ?", topic)[0][0], 1)

    def partitions(self, topic: Topic) -> int:
        return 1

    def starts(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        ((first,),) = self._select("min(position) FROM messages WHERE topic = ?", topic)
        return dict.fromkeys(partitions, self.end(topic) if first is None else first)

    def ends(self, topic: Topic, partitions: Iterable[int]) -> dict[int, int]:
        return dict.fromkeys(partitions, self.end(topic))

    def end(self, topic: Topic) -> int:
        return self._select("next FROM topics WHERE topic = ?", topic)[0][0]

    def reader(self, topic: Topic) -> "_Reader":
        return _Reader(self, topic)

    def read_all(self, topic: Topic) -> Generator[Record]:
        return self.reader(topic).read(0, 0, self.end(topic))

    def decode_features(self, value: bytes | None) -> Batch[FeatureHeader]:
        try:
            saved = decode_state(value or b"")
        except InputError as error:
            raise UnreadableError(str(error)) from error
        return Batch(FeatureHeader.model_validate(saved["header"]), saved["flows"], saved["values"])

    def page(self, topic: Topic, start: int, rows: int) -> list[Record]:
        found = self._select(
            "position, time, key, value, headers FROM messages WHERE topic = ? AND position >= ? "
            "ORDER BY position LIMIT ?",
            *(topic, start, rows),
        )
        return [
            Record(
                0, offset, at, key, value, {name: text.encode() for name, text in json.loads(said).items()}
            )
            for offset, at, key, value, said in found
        ]

    def subscribe(
        self,
        topic: Topic,
        topic_id: str | None = None,
        offsets: Mapping[int, int] | None = None,
        on_replaced: Callable[[], object] = lambda: None,
    ) -> "_Reader":
        reader = _Reader(self, topic)
        if is_replaced(topic_id, offsets or {}, reader.topic_id, {0: self.end(topic)}):
            report_replaced(self.name(topic))
            on_replaced()
        elif offsets:
            reader.positions[0] = offsets.get(0, 0)
        return reader

    def send(self, messages: Iterable[Outgoing]) -> None:
        """All or none. Statuses come every few seconds and are soon replaced, so they await no disk."""
        messages = list(messages)
        passing = all(each.topic is Topic.STATUS for each in messages)
        with self._using():
            self._db.execute(f"PRAGMA synchronous = {'NORMAL' if passing else 'FULL'}")
            with self._db:
                for message in messages:
                    self._append(message)

    def lags(self, workers: Sequence[Any], now: float) -> dict[str, list[Any]]:
        return {}

    def prune(self) -> None:
        """Keeps what Kafka's default retention would."""
        for topic, most in _MOST_MESSAGES.items():
            oldest, first = time.time() - int(DEFAULTS[topic]["retention.ms"]) / 1000, self.end(topic) - most
            with self._using(), self._db:
                self._db.execute(
                    "DELETE FROM messages WHERE topic = ? AND (time < ? OR position < ?)",
                    (topic, oldest, first),
                )

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _append(self, message: Outgoing) -> None:
        topic, key = message.topic, message.key.encode() if isinstance(message.key, str) else message.key
        headers = {
            name: text if isinstance(text, str) else text.decode() for name, text in message.headers.items()
        }
        if REQUIRED[topic].get("cleanup.policy") == "compact":
            self._db.execute("DELETE FROM messages WHERE topic = ? AND key = ?", (topic, key))
        self._db.execute(
            "INSERT INTO messages SELECT topic, next, ?, ?, ?, ? FROM topics WHERE topic = ?",
            (time.time(), key, json.dumps(headers), message.value, topic),
        )
        self._db.execute("UPDATE topics SET next = next + 1 WHERE topic = ?", (topic,))

    def _select(self, query: str, *values: object) -> list[Any]:
        with self._using():
            return self._db.execute(f"SELECT {query}", values).fetchall()

    @contextmanager
    def _using(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except sqlite3.DatabaseError as error:
                raise StorageError(f"{self._path}: {error}") from error


class _Reader:
    """Both a `RangeReader` and a `Subscriber`."""

    def __init__(self, topics: LocalTopics, topic: Topic) -> None:
        self._topics, self._topic = topics, topic
        self.topic_id = topics.identify(topic).id
        self.positions = {0: 0}
        self.note_end()

    def note_end(self) -> None:
        self._end = self._topics.end(self._topic)

    @property
    def caught_up(self) -> bool:
        return self.positions[0] >= self._end

    def read(self, partition: int, start: int, end: int) -> Generator[Record]:
        while start < end and (page := self._topics.page(self._topic, start, min(end - start, _PAGE_ROWS))):
            yield from (record for record in page if record.offset < end)
            start = page[-1].offset + 1

    def poll(self, seconds: float) -> Record | None:
        for record in self._topics.page(self._topic, self.positions[0], 1):
            self.positions[0] = record.offset + 1
            return record
        # What lay before the end has expired.
        self.positions[0] = max(self.positions[0], self._end)
        if seconds:
            time.sleep(seconds)
        return None

    def until_end(self) -> Iterator[Record]:
        while record := self.poll(0):
            yield record

    def close(self) -> None:
        """It holds nothing."""
