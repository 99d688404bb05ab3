"""A span of hours on some days of every week."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * _DAY_MINUTES
_CLOCK = r"(\d{1,2})(?:[:.]([0-5]\d))?"
_FORM = re.compile(rf"([a-z][a-z, -]*?),? +{_CLOCK} *- *{_CLOCK}(?: +([a-z][\w/+-]*))?", re.I | re.A)


class Weekly:
    """Such as `Sat 02:00-04:00`, `Mon-Fri 22:00-01:00 Europe/Oslo` or `daily 3-4`. Raises ValueError."""

    def __init__(self, text: str, default_zone: str = "UTC") -> None:
        found = _FORM.fullmatch(" ".join(text.replace("\N{EN DASH}", "-").split()))
        if not found:
            raise ValueError(
                "write a weekly window as 'Sat 02:00-04:00' or 'Mon-Fri 22:00-01:00 Europe/Oslo'"
            )
        days, start_hour, start_minute, end_hour, end_minute, zone = found.groups()
        self._days = _read_days(days.lower())
        self._start = int(start_hour) * 60 + int(start_minute or 0)
        end = int(end_hour) * 60 + int(end_minute or 0)
        if self._start >= _DAY_MINUTES or end > _DAY_MINUTES or end == self._start:
            raise ValueError("a weekly window runs between two different times from 00:00 to 24:00")
        self._minutes = (end - self._start) % _DAY_MINUTES or _DAY_MINUTES
        zone = zone or default_zone
        try:
            self.zone = ZoneInfo("UTC" if zone.lower() == "utc" else zone)
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"unknown time zone {zone!r}; write one such as Europe/Oslo") from error

    def __contains__(self, time: datetime) -> bool:
        """A window that passes midnight belongs to the day on which it starts."""
        local = time.astimezone(self.zone)
        days_back, minutes = divmod(local.hour * 60 + local.minute - self._start, _DAY_MINUTES)
        return (local.weekday() + days_back) % 7 in self._days and minutes < self._minutes

    def spans(self) -> list[tuple[int, int]]:
        """In its zone's minutes from Monday 00:00, each without its last."""
        starts = [day * _DAY_MINUTES + self._start for day in self._days]
        # Sunday night runs into Monday.
        return [
            (start - back, start - back + self._minutes) for start in starts for back in (0, WEEK_MINUTES)
        ]


def _read_days(text: str) -> set[int]:
    if text == "daily":
        return set(range(7))
    days = set()
    for part in re.sub(" *- *", "-", text).replace(",", " ").split():
        first, _, last = part.partition("-")
        start, end = _read_day(first), _read_day(last or first)
        days |= {(start + step) % 7 for step in range((end - start) % 7 + 1)}
    return days


def _read_day(name: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(name) >= 2 and f"{day}s".startswith(name):
            return number
    raise ValueError(f"{name!r} is no day of the week")
