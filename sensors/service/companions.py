"""The dns.log, ssl.log and http.log beside a followed conn.log."""

import os
from contextlib import suppress
from pathlib import Path

from redshank_core.errors import InputError
from redshank_core.service.logs import log
from sensors.logs import LogError
from sensors.logs.joining import LoggedFacts
from sensors.logs.parser import LogParser
from sensors.service.log_stream import CutShortError, LogStream
from sensors.tally import Tally
from sensors.zeek import FACT_LOGS
from sensors.zeek.tables import fact_table

# For each read of the conn.log, so that facts stay ahead of their flows in a backlog.
_READS = 4


class Companion:
    """It has no saved place. It is read from its start, and facts whose flow has gone are dropped."""

    def __init__(self, path: Path, kind: str, facts: LoggedFacts) -> None:
        self._path, self._facts = path, facts
        self._table = fact_table(kind, facts.requests)
        self._stream: LogStream | None = None
        # The inode of a file that cannot be read, which is left alone until it is rotated.
        self._given_up: int | None = None

    def read(self) -> None:
        inode = None
        with suppress(OSError):
            inode = self._path.stat().st_ino
        if self._stream is None and inode in (None, self._given_up):
            return
        try:
            for _ in range(_READS):
                if self._facts.is_full or not self._read_some():
                    return
        except (FileNotFoundError, CutShortError):
            self.close()
        except (LogError, InputError, OSError) as error:
            self.close()
            log.warning("a log beside the followed one is not read", file=self._path, reason=str(error))
            self._given_up = inode

    def close(self) -> None:
        if self._stream:
            self._stream.close()
        self._stream = None

    def _read_some(self) -> bool:
        stream = self._stream = self._stream or LogStream(
            self._path, "", LogParser(Tally(), table=self._table, patient=True)
        )
        for rows in stream.read():
            self._facts.hold(rows)
        stream.parser.unreadable.clear()
        with suppress(FileNotFoundError):
            if stream.at_end and not os.path.samestat(self._path.stat(), stream.status):
                self.close()
                return True
        return not stream.at_end


def companions_of(followed: Path, facts: LoggedFacts) -> list[Companion]:
    kinds = FACT_LOGS if "conn" in followed.name else ()
    return [
        Companion(followed.with_name(followed.name.replace("conn", kind, 1)), kind, facts) for kind in kinds
    ]
