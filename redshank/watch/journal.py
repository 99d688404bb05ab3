"""The state folder: revisions and the state that made them, stored together or not at all."""

import fcntl
import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from redshank_core.compression import DAMAGE, zstd
from redshank_core.errors import InputError
from redshank_core.incident import Incident
from redshank_core.kafka.alerts import read_incident
from redshank_core.kafka.local import LocalTopics, StorageError
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log
from redshank_core.state import State, decode_state, encode_state
from redshank_core.versions import version_problem

FORMAT_VERSION = 1
_KEY = "watch"
# While the disk takes nothing, so many bytes of messages wait for it. Later ones are only printed.
_MOST_WAITING_BYTES = 64 * 2**20
# A process that has just been killed may not yet have let go.
_LOCK_SECONDS = 3


@contextmanager
def hold_folder(folder: Path, topic_prefix: str, *, create: bool = True) -> Iterator[LocalTopics]:
    """Only one process at a time may own the state."""
    if create:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
            raise InputError(f"{folder}: cannot keep the state there: {reason}") from error
    lock, deadline = os.open(folder, os.O_RDONLY), time.monotonic() + _LOCK_SECONDS
    try:
        while not _try_lock(lock):
            if time.monotonic() > deadline:
                raise InputError(f"{folder} is in use by a running `redshank watch`")
            time.sleep(0.1)
        with closing(LocalTopics(folder, topic_prefix, create=create)) as topics:
            yield topics
    finally:
        os.close(lock)


def read_checkpoint(topics: LocalTopics) -> State | None:
    for record in topics.read_all(Topic.STATE):
        try:
            state = decode_state(zstd.decompress(record.value or b""))
        except DAMAGE as error:
            raise InputError("it is damaged") from error
        if problem := version_problem(state["version"], FORMAT_VERSION):
            raise InputError(f"it {problem}")
        return state
    return None


class Journal:
    """The order of a commit, and what a kill after each step does:

    1. One transaction stores the new messages and the state. The next start prints those revisions.
    2. A revision is printed. The next start prints that one line again.
    3. Its offset is noted in the file `printed`, microseconds later.

    Before step 1 nobody has heard of those revisions, and reading the same input again makes the same ones.
    Making it prints what the last run stored and did not print.
    """

    def __init__(self, folder: Path, topics: LocalTopics, show: Callable[[Incident], None]) -> None:
        self._topics, self._show = topics, show
        self._offsets = Counter({topic: topics.end(topic) for topic in (Topic.ALERTS, Topic.FEATURES)})
        self._waiting: list[Outgoing] = []
        self._waiting_bytes = 0
        self._unprinted: list[tuple[int, bytes]] = []
        # Why nothing can be stored now.
        self.problem = ""
        self._mark = os.open(folder / "printed", os.O_RDWR | os.O_CREAT, 0o600)
        noted, end = os.pread(self._mark, 8, 0), self._offsets[Topic.ALERTS]
        printed = min(int.from_bytes(noted, "little"), end) if noted else end
        self._note_printed(printed)
        for record in topics.reader(Topic.ALERTS).read(0, printed, end):
            show(read_incident(record))
            self._note_printed(record.offset + 1)

    @property
    def has_news(self) -> bool:
        return bool(self._unprinted or (self._waiting and not self.problem))

    def next_offset(self, topic: Topic) -> int:
        return self._offsets[topic]

    def add(self, message: Outgoing) -> None:
        if self._waiting_bytes < _MOST_WAITING_BYTES or not self.problem:
            self._waiting.append(message)
            self._waiting_bytes += len(message.value or b"")
            self._offsets[message.topic] += 1
        else:
            log.warning("a revision will not be stored or forwarded", reason=self.problem)
        if message.topic is Topic.ALERTS:
            self._unprinted.append((self._offsets[Topic.ALERTS], message.value or b""))

    def commit(self, state: State) -> None:
        """A full disk must not hide an attack, so the revisions are printed even if they cannot be stored."""
        value = zstd.compress(encode_state(state | {"version": FORMAT_VERSION}), 1)
        try:
            self._topics.send([*self._waiting, Outgoing(Topic.STATE, _KEY, value)])
            self._waiting, self._waiting_bytes, self.problem = [], 0, ""
        except StorageError as error:
            self.problem = f"the state cannot be saved: {error}"
            log.warning("the state cannot be saved", reason=str(error))
        unprinted, self._unprinted = self._unprinted, []
        for after, revision in unprinted:
            self._show(Incident.model_validate_json(revision))
            self._note_printed(after)

    def close(self) -> None:
        os.close(self._mark)

    def _note_printed(self, offset: int) -> None:
        with suppress(OSError):
            os.pwrite(self._mark, offset.to_bytes(8, "little"), 0)


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
