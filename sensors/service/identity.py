"""Who a sensor is: its name, this run's boot id, and its folder on disk."""

import fcntl
import itertools
import re
import secrets
import shutil
import socket
from pathlib import Path
from typing import BinaryIO

from redshank_core.errors import InputError
from sensors.service.source import FlowSource
from sensors.service.spool import take_over
from sensors.settings import SensorSettings


class Identity:
    """A file that was not delivered to its end is read under the same boot id again, so nothing counts twice.

    Sensors that would be the same and run at once get a number each.
    """

    def __init__(self, source: FlowSource, settings: SensorSettings, topic_prefix: str) -> None:
        usual = re.sub(r"[^A-Za-z0-9._-]", "_", f"{socket.gethostname()[:30]}-{source.name}").lstrip("._-")
        self.name = settings.name or usual[:58]
        self.boot = secrets.token_hex(8)
        self.spool: Path | None = None
        self._unfinished: Path | None = None
        if not (source.live or source.fingerprint):
            return
        folder = settings.state_folder / topic_prefix / settings.segment
        try:
            for parent in (settings.state_folder, folder):
                parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            # Sensors that start together take turns, so that none finds its own spool held by a passer-by.
            with (folder / "starting").open("ab") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)
                self._lock, suffix = _lock_first_free(folder, source.fingerprint or self.name)
                if source.live:
                    self.spool = Path(self._lock.name).with_suffix(".spool")
                    _gather_abandoned(self.spool)
        except OSError as error:
            raise InputError(
                f"{folder}: {error.strerror}; set sensor.state_dir to a folder of ours"
            ) from error
        self.name = self.name[: 64 - len(suffix)] + suffix
        if source.live:
            return
        self._unfinished = Path(self._lock.name)
        self._lock.seek(0)
        if earlier := re.fullmatch(rb"[0-9a-f]{16}", self._lock.read()):
            self.boot = earlier[0].decode()
        else:
            self._lock.truncate(0)
            self._lock.write(self.boot.encode())

    def finished(self) -> None:
        if self._unfinished:
            self._unfinished.unlink(missing_ok=True)


def _try_lock(path: Path) -> BinaryIO | None:
    lock = path.open("a+b", buffering=0)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        lock.close()
        return None
    return lock


def _lock_first_free(folder: Path, stem: str) -> tuple[BinaryIO, str]:
    suffixes = (f".{number}" if number > 1 else "" for number in itertools.count(1))
    return next((lock, suffix) for suffix in suffixes if (lock := _try_lock(folder / f"{stem}{suffix}.run")))


def _gather_abandoned(spool: Path) -> None:
    """A container comes back under another host name, and must still deliver what it had spooled."""
    for other in sorted(spool.parent.glob("*.spool")):
        if lock := _try_lock(other.with_suffix(".run")):
            with lock:
                take_over(spool, other)
                shutil.rmtree(other)
                Path(lock.name).unlink()
