"""Finds the files that a followed log was rotated into. They are told apart by content, as names change."""

import hashlib
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flows import SECOND
from sensors.logs import LogError
from sensors.logs.parser import LogParser
from sensors.service.log_stream import CutShortError, LogStream
from sensors.tally import Tally

_ARCHIVE_FOLDER = re.compile(r"\d{4}-?\d\d-?\d\d.*|archived?|archives|old|rotated|log-queue")
# Files last changed this long before the bookmarked one are not opened.
_SLACK_SECONDS = 86_400
_MOST_READS_TO_FIRST_ROW = 64
_SEARCHED_FOR_HEADER = 64
_REMEMBERED_FILES = 4096


class Opening(NamedTuple):
    """How a log begins: about when, and with which flow."""

    second: int
    first_flow: str


def opening_of(flows: np.ndarray) -> Opening:
    first = [int(flows[name][0]) for name in ("start", "end", "src_lo", "dst_lo", "sport", "dport")]
    second = int(np.median(flows["end"][:99])) // SECOND
    return Opening(second, hashlib.sha256(repr(first).encode()).hexdigest()[:16])


class Rotated(NamedTuple):
    opening: Opening
    # So that, of a log and its compressed copy, the plain one is sorted first.
    compressed: bool
    path: Path
    status: os.stat_result
    # Why its rows cannot be read.
    problem: str = ""


class RotatedLogs:
    """Zeek and logrotate leave them beside the log, or in dated folders beside or under its own."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._name = re.compile(rf"{re.escape(path.name)}|{re.escape(path.stem)}[._-]+\d")
        self._also_in: set[Path] = set()
        self._examined: dict[tuple[Path, int, int], Rotated | None] = {}

    def changed_since(self, since: float, fields: str) -> list[Rotated]:
        """The oldest first. `fields` is the header for those that have none."""
        return self._examine(self._named(since), fields)

    def latest(self, count: int, fields: str) -> list[Rotated]:
        return self._examine(self._latest_first()[:count], fields)

    def latest_header(self) -> str:
        for path, _ in self._latest_first()[:_SEARCHED_FOR_HEADER]:
            with (
                suppress(OSError, InputError),
                closing(LogStream(path, "", LogParser(Tally(), patient=True))) as log,
            ):
                if log.fields:
                    return log.fields
        return ""

    def anywhere(self, since: float) -> Iterator[Path]:
        """Every file that a rotation may have made, whatever its name. The plain ones come first."""
        own = self._own_folders()
        near = {each for folder in own for place in (folder, folder.parent) for each in _subfolders(place)}
        files = [
            path
            for folder in self._folders(since) | near
            for path, _ in self._files(folder, since)
            if folder in own or path.name.startswith(self._path.stem)
        ]
        return iter(sorted(files, key=lambda path: (len(path.suffixes), path)))

    def note_place(self, path: Path) -> None:
        """Where one rotated log turned up, later ones will too."""
        self._also_in.add(path.parent.resolve())

    def _own_folders(self) -> set[Path]:
        return {self._path.parent, self._path.resolve().parent}

    def _folders(self, since: float) -> set[Path]:
        own = self._own_folders()
        # ZeekControl writes in spool/zeek, to which logs/current is a link, and archives under logs.
        places = own | {each.parent for each in own}
        places |= {each.parent.with_name("logs") for each in own if each.parent.name == "spool"}
        archives = set(_archives(places))
        archives |= set(_archives(each for each in archives if not each.name[0].isdigit()))
        recent = {each for each in archives if (status := _status(each)) and _is_recent(status, since)}
        return own | recent | self._also_in

    def _latest_first(self) -> list[tuple[Path, os.stat_result]]:
        return sorted(self._named(0), key=lambda file: -file[1].st_mtime)

    def _named(self, since: float) -> Iterator[tuple[Path, os.stat_result]]:
        files = (file for folder in self._folders(since) for file in self._files(folder, since))
        return (file for file in files if self._name.match(file[0].name))

    def _files(self, folder: Path, since: float) -> Iterator[tuple[Path, os.stat_result]]:
        current = self._path.resolve()
        for path in _listed(folder):
            status = _status(path)
            is_file = status and stat.S_ISREG(status.st_mode) and status.st_size
            if status and is_file and _is_recent(status, since) and path.resolve() != current:
                yield path, status

    def _examine(self, files: Iterable[tuple[Path, os.stat_result]], fields: str) -> list[Rotated]:
        if len(self._examined) > _REMEMBERED_FILES:
            self._examined.clear()
        found = []
        for path, status in files:
            key = path, status.st_size, status.st_ctime_ns
            self._examined[key] = self._examined.get(key) or examine(path, status, fields)
            found.append(self._examined[key])
        return sorted(filter(None, found), key=lambda log: (log.opening.second, log.compressed, log.path))


def examine(path: Path, status: os.stat_result, fields: str) -> Rotated | None:
    """None for a file that is gone, has no rows, or is another kind of log."""
    try:
        with closing(LogStream(path, fields, LogParser(Tally(), patient=True))) as log:
            for _ in range(_MOST_READS_TO_FIRST_ROW):
                parts = [*log.read(), *(log.parser.finish() if log.at_end else ())]
                for flows in filter(len, parts):
                    return Rotated(opening_of(flows), not log.is_plain, path, status)
                if log.at_end:
                    return None
            return None
    except (FileNotFoundError, LogError):
        return None
    except (OSError, InputError, CutShortError) as error:
        # Without a row to know it by, its size and age must do.
        opening = Opening(int(status.st_mtime), f"{status.st_size}@{status.st_mtime_ns}")
        return Rotated(opening, True, path, status, str(error))


def _is_recent(status: os.stat_result, since: float) -> bool:
    return max(status.st_mtime, status.st_ctime) >= since - _SLACK_SECONDS


def _status(path: Path) -> os.stat_result | None:
    with suppress(OSError):
        return path.stat()
    return None


def _listed(folder: Path) -> list[Path]:
    with suppress(OSError):
        return list(folder.iterdir())
    return []


def _subfolders(folder: Path) -> Iterator[Path]:
    return (path for path in _listed(folder) if (status := _status(path)) and stat.S_ISDIR(status.st_mode))


def _archives(places: Iterable[Path]) -> Iterator[Path]:
    return (each for place in places for each in _listed(place) if _ARCHIVE_FOLDER.fullmatch(each.name))
