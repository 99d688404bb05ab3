"""A followed log's rows, each once: from the bookmark, through the rotated files, to the current one."""

import itertools
import os
import time
from functools import partial
from pathlib import Path

import numpy as np

from redshank_core.errors import InputError
from redshank_core.flows import concat
from redshank_core.service.logs import log
from sensors.logs.joining import LoggedFacts
from sensors.logs.parser import LogParser
from sensors.records.normalise import no_rows
from sensors.service.bookmark import REMEMBERED_LOGS, Bookmark
from sensors.service.log_stream import HEAD_BYTES, CutShortError, LogStream, is_settling
from sensors.service.rotated_logs import RotatedLogs, examine, opening_of
from sensors.service.source import Condition

# A rotation that is under way can hide a file from one search.
_SEARCHES = 3
_SEARCH_PAUSE_SECONDS = 0.2


class LogWalk:
    """It moves `bookmark`, and leaves it to the caller to save that."""

    def __init__(self, path: Path, bookmark: Bookmark, condition: Condition, facts: LoggedFacts) -> None:
        self._new_parser = partial(LogParser, condition.tally, facts, patient=True)
        self._path, self._bookmark, self._condition = path, bookmark, condition
        self._rotated = RotatedLogs(path)
        self._log: LogStream | None = None
        self._superseded = False
        if bookmark.known is None:
            bookmark.fields = self._rotated.latest_header()
        # Whether the last read took all that there was, so that the next can wait a moment.
        self.caught_up = False

    def read(self) -> np.ndarray:
        self.caught_up = True
        if self._log is None:
            self._log = self._open_bookmarked() if self._bookmark.offset else self._open_next()
        if (stream := self._log) is None:
            return no_rows()
        try:
            parts = list(stream.read())
        except CutShortError as error:
            if not (stream.is_plain or is_settling(stream.status)):
                self._lose(stream.path, str(error))
            # The bookmark now leads to the copy, if one was made.
            self.close()
            return no_rows()
        # Read once more after its successor was seen, so that rows written just before are not left behind.
        finished = stream.at_end and self._superseded
        flows = concat([no_rows(), *parts, *(stream.parser.finish() if finished else ())])
        self._note(stream, flows)
        if finished:
            self._bookmark.mark(0, b"")
            self.close()
        self.caught_up = stream.at_end and not (finished or self._look_for_successor(stream))
        if self.caught_up and not self._bookmark.offset and len(stream.head) < HEAD_BYTES:
            # With only a header to go by, a truncation could pass unseen.
            self.close()
        return flows

    def close(self) -> None:
        if self._log:
            self._log.close()
        self._log, self._superseded = None, False

    def _note(self, stream: LogStream, flows: np.ndarray) -> None:
        bookmark = self._bookmark
        while stream.parser.unreadable:
            line, cause = stream.parser.unreadable.pop()
            log.warning("left out an unreadable row", line=line, cause=cause)
        bookmark.fields = stream.fields
        if len(flows) and not bookmark.offset:
            bookmark.remember(opening_of(flows))
        # A header alone does not tell one log from the next.
        if len(flows) or bookmark.offset:
            bookmark.mark(stream.offset, stream.head)
            bookmark.modified = min(stream.status.st_mtime, time.time())

    def _look_for_successor(self, stream: LogStream) -> bool:
        """A renamed file is kept open until there is one, as its writer may not have left it yet."""
        try:
            if os.path.samestat(self._path.stat(), stream.status):
                return False
        except FileNotFoundError:
            pass
        if (successor := self._open_next()) is None:
            return False
        if self._continues(successor):
            # It was replaced by a longer copy of itself, as rsync and editors do.
            self.close()
        else:
            self._superseded = True
        successor.close()
        return True

    def _continues(self, stream: LogStream) -> bool:
        bookmark = self._bookmark
        return bookmark.is_in(stream.head) and (stream.path != self._path or stream.reaches(bookmark.offset))

    def _open_bookmarked(self) -> LogStream | None:
        for _ in range(_SEARCHES):
            others = map(self._open_rotated, self._rotated.anywhere(self._bookmark.modified))
            for stream in filter(None, itertools.chain([self._open_current()], others)):
                if self._continues(stream):
                    self._rotated.note_place(stream.path)
                    self._learn_earlier_logs(stream)
                    stream.go_to(self._bookmark.offset)
                    return stream
                stream.close()
            time.sleep(_SEARCH_PAUSE_SECONDS)
        self._lose(self._path, "it was rotated, and the file with the bookmarked row cannot be found")
        return self._open_next()

    def _open_next(self) -> LogStream | None:
        """The oldest rotated log that has not been read, or else the current one."""
        bookmark = self._bookmark
        # Opened before the search, so that a rotation in between skips no file.
        current = self._open_current()
        fields = bookmark.fields = bookmark.fields or (current.fields if current else "")
        self._learn_earlier_logs(None)
        rotated = self._rotated.changed_since(bookmark.modified, fields)
        unread = [each for each in rotated if not bookmark.knows(each.opening)]
        if unread and current and (itself := examine(self._path, current.status, fields)):
            # Between a copy and the truncation, both have the same rows.
            unread = [each for each in unread if each.opening.first_flow != itself.opening.first_flow]
        if not unread:
            return current
        if current:
            current.close()
        first = unread[0]
        if not first.problem:
            return self._open_rotated(first.path)
        if not is_settling(first.status):
            bookmark.remember(first.opening)
            self._count_loss(first.path, first.problem)
        return None

    def _learn_earlier_logs(self, bookmarked: LogStream | None) -> None:
        """At the first start, and with a bookmark of version 1: which rotated logs are not to be read."""
        bookmark = self._bookmark
        if bookmark.known is not None:
            return
        bookmark.modified = bookmark.modified or time.time()
        fields = bookmarked.fields if bookmarked else bookmark.fields
        earlier = self._rotated.latest(REMEMBERED_LOGS, fields)
        if not bookmarked:
            earlier = [each for each in earlier if each.status.st_mtime <= bookmark.modified]
        elif own := examine(bookmarked.path, bookmarked.status, fields):
            is_current = bookmarked.path == self._path
            earlier = [each for each in earlier if is_current or each.opening.second < own.opening.second]
            earlier.append(own)
        else:
            bookmark.mark(0, b"")
        bookmark.remember(*(each.opening for each in earlier))

    def _open_current(self) -> LogStream | None:
        try:
            stream = LogStream(self._path, self._bookmark.fields, self._new_parser())
        except FileNotFoundError:
            # Zeek makes the next log only when it has a row for it.
            return None
        except OSError as error:
            raise InputError(f"{self._path}: {error.strerror}") from error
        if stream.is_plain and stream.head:
            return stream
        stream.close()
        if not stream.is_plain:
            raise InputError(f"{self._path}: only a plain log can be followed; deliver this with --read")
        return None

    def _open_rotated(self, path: Path) -> LogStream | None:
        try:
            return LogStream(path, self._bookmark.fields, self._new_parser())
        except (OSError, InputError):
            return None

    def _lose(self, path: Path, reason: str) -> None:
        self._count_loss(path, reason)
        self._bookmark.mark(0, b"")

    def _count_loss(self, path: Path, reason: str) -> None:
        self._condition.lost_logs += 1
        log.error("a log cannot be read to its end", file=path, reason=reason)
