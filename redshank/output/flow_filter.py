"""Which flows a person asked for. A flow must fit every filter, and any one of a filter's values."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank.output.flow_facts import has_ports
from redshank_core.addresses import Networks
from redshank_core.errors import InputError

_EPOCH = datetime.fromtimestamp(0, UTC)
_AGO = re.compile(
    r"-?(\d{1,5}(?:\.\d+)?) ?(s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?)( ago)?"
)
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_URL = re.compile(r"(?:\w+://(?:[^/]*@)?)?([^/:]+)(?::\d+)?(?:/.*)?")
_UNIX_TIME = re.compile(r"@?(\d{9,10}(?:\.\d+)?|0)")


class FlowFilter:
    """Takes the values as they were typed. Raises InputError."""

    def __init__(
        self,
        hosts: Sequence[str] = (),
        names: Sequence[str] = (),
        ports: Sequence[int] = (),
        since: str | None = None,
        until: str | None = None,
    ) -> None:
        self.hosts = _networks(hosts)
        self.domains = [each for name in names for domain in _domains(name) for each in _spellings(domain)]
        self.ports = list(ports)
        self.since = None if since is None else _time("--since", since)
        self.until = None if until is None else _time("--until", until)
        if self.since is not None and self.until is not None and self.since > self.until:
            raise InputError("--since is later than --until")

    def apply(self, flows: np.ndarray) -> np.ndarray:
        fits = np.ones(len(flows), bool)
        if self.hosts.ranges:
            src, dst = (
                self.hosts.contains(flows[f"{side}_hi"], flows[f"{side}_lo"]) for side in ("src", "dst")
            )
            fits &= src | dst
        if self.ports:
            fits &= has_ports(flows) & (
                np.isin(flows["sport"], self.ports) | np.isin(flows["dport"], self.ports)
            )
        if self.since is not None:
            fits &= flows["end"] // 1000 >= self.since
        if self.until is not None:
            fits &= flows["start"] // 1000 <= self.until
        if self.domains:
            fits &= self._has_name(flows["names"])
        return flows if fits.all() else flows.take(np.flatnonzero(fits))

    def _has_name(self, fields: np.ndarray) -> np.ndarray:
        """Each field holds names, one a line. They are compared byte by byte, as they need not be UTF-8."""
        escaped = "|".join("".join(f"\\x{value:02x}" for value in each) for each in self.domains)
        named = pc.match_substring_regex(pa.array(fields, pa.binary()), rf"(^|[.\n])({escaped})($|\n)")
        return named.to_numpy(zero_copy_only=False)


def _networks(hosts: Sequence[str]) -> Networks:
    try:
        return Networks(each for entry in hosts for each in entry.split(","))
    except InputError as error:
        raise InputError(f"--host: {error.__cause__}; for a name, give --name") from error


def _domains(typed: str) -> set[str]:
    """The hosts in a list of names or URLs. And the text whole, as a name in DNS may hold any character."""
    urls = (_URL.fullmatch(part.strip()) for part in typed.split(","))
    return {typed, *(url[1] for url in urls if url)}


def _spellings(name: str) -> set[bytes]:
    """As typed, and as DNS spells a name with letters beyond ASCII."""
    domain = name.strip().removeprefix("*.").strip(".")
    if not domain:
        raise InputError("--name takes a domain, such as example.com")
    spellings = {each.encode(errors="replace").lower() for each in (domain, domain.lower())}
    with suppress(UnicodeError):
        spellings.add(domain.lower().encode("idna"))
    return spellings


def _time(flag: str, text: str) -> int:
    """In microseconds. A time without a zone is UTC, as those that are shown."""
    typed, now = text.strip().lower().removesuffix("utc").strip(), datetime.now(UTC)
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    time = {"now": now, "today": today, "yesterday": today - timedelta(days=1)}.get(typed)
    if span := _AGO.fullmatch(typed):
        time = now - timedelta(seconds=float(span[1]) * _UNIT_SECONDS[span[2][0]])
    elif seconds := _UNIX_TIME.fullmatch(typed):
        time = _EPOCH + timedelta(seconds=float(seconds[1]))
    try:
        time = time or datetime.fromisoformat(typed.upper())
    except ValueError as error:
        examples = "2027-03-01, '2027-03-01 14:30', 2h or a Unix time"
        raise InputError(f"{flag}: cannot read {text!r}; write {examples}") from error
    return (time.replace(tzinfo=time.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
