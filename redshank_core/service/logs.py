"""One JSON object a line, on standard error."""

import json
import logging
import sys
import time
from datetime import UTC, datetime
from typing import Any

_THROTTLE_SECONDS = 10
_THROTTLED_SUBJECTS = 4096
# These say much that needs no action, such as every retry while a broker is away.
_LIBRARY_LEVELS = {"faust": logging.ERROR, "mode": logging.ERROR, "aiokafka": logging.CRITICAL}


class _JsonLines(logging.Formatter):
    def __init__(self, role: str) -> None:
        super().__init__()
        self._role = role

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self._role,
            "event": record.getMessage(),
            **getattr(record, "fields", {"logger": record.name}),
        }
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def start_logging(role: str, level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines(role))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("redshank").setLevel(level.upper())
    for name, least in _LIBRARY_LEVELS.items():
        logging.getLogger(name).setLevel(logging.INFO if level == "debug" else least)


class Log:
    """An event is a fixed phrase; what varies goes in its fields."""

    def __init__(self) -> None:
        self._logger = logging.getLogger("redshank")
        # A command that has not started logging says what matters in its own words.
        self._logger.addHandler(logging.NullHandler())
        self._recent: dict[tuple[str, object], tuple[float, int]] = {}

    def info(self, event: str, **fields: Any) -> None:
        self._logger.info(event, extra={"fields": fields})

    def warning(self, event: str, **fields: Any) -> None:
        """Repeats for one segment are counted, and the count is added to the next line that is let out."""
        subject, now = (event, fields.get("segment")), time.monotonic()
        last, skipped = self._recent.get(subject, (None, 0))
        if last is not None and now - last < _THROTTLE_SECONDS:
            self._recent[subject] = (last, skipped + 1)
            return
        if len(self._recent) >= _THROTTLED_SUBJECTS:
            self._recent.clear()
        self._recent[subject] = (now, 0)
        self._logger.warning(event, extra={"fields": fields | ({"repeats": skipped} if skipped else {})})

    def error(self, event: str, **fields: Any) -> None:
        self._logger.error(event, extra={"fields": fields})

    def failure(self, event: str, **fields: Any) -> None:
        """An error, with the traceback of the exception being handled."""
        self._logger.exception(event, extra={"fields": fields})


log = Log()
