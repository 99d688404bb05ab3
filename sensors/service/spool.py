"""Batches on disk, in order, in a SQLite file: a crash leaves each of them whole or absent."""

import sqlite3
from pathlib import Path
from typing import NamedTuple

from redshank_core.errors import InputError
from redshank_core.service.logs import log

FORMAT_VERSION = 1
_SCHEMA = f"""
PRAGMA auto_vacuum = FULL;
CREATE TABLE IF NOT EXISTS parcels (number INTEGER PRIMARY KEY, segment TEXT, flows INTEGER, value BLOB);
PRAGMA user_version = {FORMAT_VERSION};
"""
# What a row takes on disk beyond its value, at most.
_ROW_OVERHEAD_BYTES = 4096
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Parcel(NamedTuple):
    number: int
    segment: str
    flows: int
    value: bytes


class Spool:
    """When it is full, the oldest batches go. Not for two threads at once."""

    def __init__(self, path: Path, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self.dropped_flows = 0
        try:
            self._open()
        except sqlite3.Error as error:
            if error.sqlite_errorcode not in _DAMAGE:
                raise InputError(f"the spool {path} cannot be opened: {error}") from error
            self._set_aside(error)

    def append(self, parcels: list[Parcel]) -> None:
        while parcels:
            try:
                with self._database:
                    self._database.executemany("INSERT INTO parcels VALUES (?, ?, ?, ?)", parcels)
                self.bytes += sum(len(parcel.value) + _ROW_OVERHEAD_BYTES for parcel in parcels)
                break
            except sqlite3.Error as error:
                if error.sqlite_errorcode in _DAMAGE:
                    self._set_aside(error)
                elif error.sqlite_errorcode != sqlite3.SQLITE_FULL or not self._drop_oldest():
                    self.dropped_flows += sum(parcel.flows for parcel in parcels)
                    log.warning("flows dropped: the spool cannot be written", reason=str(error))
                    return
        while self.bytes > self._max_bytes and self._drop_oldest():
            pass

    def oldest(self, count: int) -> list[Parcel]:
        try:
            rows = self._database.execute("SELECT * FROM parcels ORDER BY number LIMIT ?", (count,))
            return [Parcel(*row) for row in rows]
        except sqlite3.Error as error:
            if error.sqlite_errorcode not in _DAMAGE:
                raise
            self._set_aside(error)
            return []

    def remove_through(self, number: int) -> None:
        removed = self._size("WHERE number <= ?", number)
        with self._database:
            self._database.execute("DELETE FROM parcels WHERE number <= ?", (number,))
        self.bytes -= removed

    def _open(self) -> None:
        self._database = sqlite3.connect(self._path, check_same_thread=False)
        (version,) = self._database.execute("PRAGMA user_version").fetchone()
        if version not in (0, FORMAT_VERSION):
            raise InputError(
                f"{self._path} has format version {version}; this release reads {FORMAT_VERSION}"
            )
        self._database.executescript(_SCHEMA)
        self.bytes = self._size("")
        self.last_number: int = self._database.execute("SELECT max(number) FROM parcels").fetchone()[0] or 0

    def _size(self, condition: str, *arguments: int) -> int:
        query = f"SELECT total(length(value) + {_ROW_OVERHEAD_BYTES}) FROM parcels {condition}"
        return int(self._database.execute(query, arguments).fetchone()[0])

    def _drop_oldest(self) -> bool:
        for parcel in self.oldest(1):
            try:
                self.remove_through(parcel.number)
            except sqlite3.Error:
                return False
            self.dropped_flows += parcel.flows
            log.warning("flows dropped: the spool is full", segment=parcel.segment, flows=parcel.flows)
            return True
        return False

    def _set_aside(self, error: sqlite3.Error) -> None:
        """A sensor that stops for this would lose the present too. The extractor reports the gap."""
        self._database.close()
        kept = self._path.replace(self._path.with_suffix(".damaged"))
        log.error("the spool is damaged; starting a new one", kept_as=kept, reason=str(error))
        self._open()
