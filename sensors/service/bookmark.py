"""How far a followed log has been read, saved together with all that was read and is not yet safe."""

import hashlib
import statistics
from pathlib import Path
from typing import Final, Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from redshank_core.errors import InputError
from redshank_core.versions import later_format
from sensors.service.outbox import Outbox
from sensors.service.rotated_logs import Opening
from sensors.service.spool import Spool, write_durably

FORMAT_VERSION: Final = 2
REMEMBERED_LOGS = 256


class _Stored(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")


class Unsent(_Stored):
    segment: str
    flows: int
    value: bytes


class Bookmark(_Stored):
    """Version 1 has only `offset` and `head`."""

    version: Literal[1, 2] = FORMAT_VERSION
    # In the log that is being read; 0 until a row of it has been. `head` is a digest of that log's start.
    offset: int = 0
    head: str = ""
    # When that log was last written to, and its header line.
    modified: float = 0
    fields: str = ""
    # The logs that have been begun, or that were there before the first start. None until those are known.
    known: list[Opening] | None = None
    # Flows that wait for their second to pass, as a saved state.
    held: bytes = b""
    # What has been told of connections that further rows may repeat, likewise.
    connections: bytes = b""
    unsent: list[Unsent] = []

    def mark(self, offset: int, head: bytes) -> None:
        self.offset, self.head = offset, _digest(head[:offset])

    def is_in(self, head: bytes) -> bool:
        return self.offset > 0 and self.head == _digest(head[: self.offset])

    def knows(self, opening: Opening) -> bool:
        known = self.known or []
        if len(known) == REMEMBERED_LOGS and opening.second < statistics.median(at for at, _ in known):
            return True
        return any(opening.first_flow == first_flow for _, first_flow in known)

    def remember(self, *openings: Opening) -> None:
        self.known = [*(self.known or []), *openings][-REMEMBERED_LOGS:]


class Journal:
    """Stands before the outbox, so that no batch leaves until the bookmark that covers it is on disk.

    The order of a commit, and what a crash after each step does:

    1. The last commit's batches have been acknowledged, or go to the spool. They are sent again.
    2. The bookmark is replaced, with the new batches in it. The next start sends those.
    3. The new batches go to the outbox. They are sent again.

    What is sent again has its first number and boot id, so the extractor drops it.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._outbox: Outbox | None = None
        self._staged: list[tuple[Unsent, bool]] = []
        self._saved = b""
        self.bookmark = _load(path)

    def attach(self, outbox: Outbox) -> None:
        self._outbox = outbox
        for each in self.bookmark.unsent:
            outbox.put(each.segment, each.flows, each.value)

    @property
    def spool(self) -> Spool | None:
        return self._outbox.spool if self._outbox else None

    def put(self, segment: str, flows: int, value: bytes, *, heartbeat: bool = False) -> None:
        self._staged.append((Unsent(segment=segment, flows=flows, value=value), heartbeat))

    def commit(self) -> None:
        staged, self._staged = self._staged, []
        if self.bookmark.unsent and self._outbox:
            self._outbox.spill()
        self.bookmark.unsent = [each for each, heartbeat in staged if not heartbeat]
        self.bookmark.version = FORMAT_VERSION
        if (content := self.bookmark.model_dump_json().encode()) != self._saved:
            try:
                self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_durably(self._path, content, self._path.with_suffix(".partial"))
            except OSError as error:
                raise InputError(f"{self._path}: cannot be written: {error.strerror}") from error
            self._saved = content
        for each, heartbeat in staged:
            if self._outbox:
                self._outbox.put(each.segment, each.flows, each.value, heartbeat=heartbeat)


def _load(path: Path) -> Bookmark:
    try:
        bookmark = Bookmark.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Bookmark()
    except ValidationError as error:
        if problem := later_format(path.read_bytes(), error, FORMAT_VERSION):
            raise InputError(f"{path} {problem}") from error
        raise InputError(f"{path} is damaged; delete it to read the log from its start") from error
    bookmark.modified = bookmark.modified or path.stat().st_mtime
    return bookmark


def _digest(head: bytes) -> str:
    return hashlib.sha256(head).hexdigest()
