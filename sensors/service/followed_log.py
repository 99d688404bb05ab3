"""A Zeek conn.log that is still being written, through its rotations, as a sensor's source."""

import hashlib
import json
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import numpy as np

from redshank_core.errors import InputError
from redshank_core.files import write_whole
from redshank_core.flows import FlowBatch, concat, no_flows
from redshank_core.service.logs import log
from redshank_core.service.stop import Stop
from sensors.capture.parser import is_capture
from sensors.records.arrivals import Arrivals
from sensors.service.source import Condition
from sensors.settings import SensorSettings
from sensors.zeek.parser import LogError, LogParser

BOOKMARK_VERSION = 1
_READ_BYTES = 2**20
_HEAD_BYTES = 4096
_POLL_SECONDS = 0.3
_GZIP = b"\x1f\x8b"


class FollowedLog:
    """A bookmark on disk lets a restarted sensor go on from the row where it stopped."""

    live = True
    fingerprint: str | None = None

    def __init__(self, path: Path, settings: SensorSettings, stop: Stop) -> None:
        if not path.parent.is_dir() or path.is_dir():
            raise InputError(f"{path}: cannot be followed; give the conn.log in Zeek's current folder")
        self.name = path.name
        self.condition = Condition()
        self._path, self._stop = path, stop
        self._file: BinaryIO | None = None
        key = hashlib.sha256(f"{settings.segment} {path.absolute()}".encode()).hexdigest()[:16]
        self._bookmark = settings.state_folder / f"bookmark-{key}.json"
        self._marked = 0

    def batches(self) -> Iterator[FlowBatch]:
        arrivals = Arrivals(self.condition.tally)
        try:
            while not self._stop.requested:
                yield arrivals.add(self._read(), time.time_ns())
                self._mark()
        except LogError as error:
            yield arrivals.finish()
            raise InputError(f"{self._path}: {error}") from error
        yield arrivals.finish()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _read(self) -> np.ndarray:
        file = self._file or self._open()
        # Asked before the read, so that rows written just before a rotation are not left behind.
        replaced = file is not None and self._was_replaced(file)
        data = file.read(_READ_BYTES) if file else b""
        parts = list(self._parser.feed(data)) if data else []
        if not data and replaced:
            parts += self._parser.finish()
            self.close()
        elif not data:
            time.sleep(_POLL_SECONDS)
        while file and self._parser.unreadable:
            line, cause = self._parser.unreadable.pop()
            log.warning("left out an unreadable row", line=line, cause=cause)
        return concat([no_flows(), *parts])

    def _open(self) -> BinaryIO | None:
        try:
            self._file = file = self._path.open("rb", buffering=0)
        except FileNotFoundError:
            # Zeek makes the next log only when it has a row for it.
            return None
        self._parser, self._marked = LogParser(self.condition.tally, patient=True), 0
        head = file.read(_HEAD_BYTES)
        if head.startswith(_GZIP) or is_capture(head):
            raise InputError(f"{self._path}: only a plain conn.log can be followed; deliver this with --read")
        offset, digest = self._read_bookmark()
        if 0 < offset <= os.fstat(file.fileno()).st_size and digest == _digest(head[:offset]):
            self._parser.resume(head)
            self._marked = offset
        file.seek(self._marked)
        return file

    def _read_bookmark(self) -> tuple[int, str]:
        """The offset to go on from, and the digest of the start of the log that it is for."""
        try:
            bookmark = json.loads(self._bookmark.read_text())
            return int(bookmark["offset"]), bookmark["head"]
        except FileNotFoundError:
            return 0, ""
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{self._bookmark} is damaged; delete it to read the log from its start"
            ) from error

    def _was_replaced(self, file: BinaryIO) -> bool:
        try:
            named = self._path.stat()
        except FileNotFoundError:
            return False
        return not os.path.samestat(named, os.fstat(file.fileno())) or named.st_size < file.tell()

    def _mark(self) -> None:
        if self._file is None or self._marked == self._file.tell() - self._parser.unparsed_bytes:
            return
        self._marked = self._file.tell() - self._parser.unparsed_bytes
        head = os.pread(self._file.fileno(), min(self._marked, _HEAD_BYTES), 0)
        self._bookmark.parent.mkdir(parents=True, exist_ok=True)
        with write_whole(self._bookmark) as stream:
            stream.write(
                json.dumps(
                    {"version": BOOKMARK_VERSION, "offset": self._marked, "head": _digest(head)}
                ).encode()
            )


def _digest(head: bytes) -> str:
    return hashlib.sha256(head).hexdigest()
