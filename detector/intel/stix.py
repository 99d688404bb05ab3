"""The indicators of a STIX 2.0 or 2.1 bundle, or of a TAXII answer that was saved."""

import json
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from detector.intel.entries import Entries, Skip, SkippedError

_HOSTS = ("ipv4-addr", "ipv6-addr", "domain-name", "url")
# Nearly every pattern is one comparison, and the real parser takes a millisecond for each.
_SIMPLE = re.compile(r"\[ ?([a-z0-9-]++:[\w.'-]++) ?= ?'([^'\\]*)' ?\]")
_LITERAL = re.compile(r"'((?:[^'\\]|\\.)*)'")
_MAX_PATTERN = 65_536


def read_stix(text: str, entries: Entries, now: float) -> None:
    """An entry's place is the number of its object. Raises ValueError."""
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        if error.msg == "Extra data":
            advice = "for a list in JSON lines, get its plain or CSV form"
            raise ValueError(f"line {error.lineno}: not valid JSON, as it goes on here; {advice}") from error
        raise ValueError(f"line {error.lineno}: not valid JSON: {error.msg}") from error
    except RecursionError as error:
        raise ValueError("its JSON is nested too deeply") from error
    objects = document.get("objects", [document]) if isinstance(document, dict) else document
    if not isinstance(objects, list) or not all(
        isinstance(each, dict) and "type" in each for each in objects
    ):
        raise ValueError("it is JSON, but no STIX 2 bundle")
    places = _latest_indicators(objects)
    if not places and any(each["type"] != "bundle" for each in objects):
        raise ValueError("it has no STIX 2 object of the type indicator")
    for place in places:
        try:
            _add(objects[place - 1], entries, place, now)
        except SkippedError as error:
            entries.skip(error.args[0], place)


def _latest_indicators(objects: list[dict[str, Any]]) -> list[int]:
    """Their places. Of several versions of one the latest counts, and a revocation is final."""
    latest: dict[str, int] = {}
    for place, each in enumerate(objects, 1):
        if each["type"] == "indicator":
            before = latest.setdefault(name := str(each.get("id", place)), place)
            if before != place and _age(each) >= _age(objects[before - 1]):
                latest[name] = place
    return list(latest.values())


def _add(indicator: dict[str, Any], entries: Entries, place: int, now: float) -> None:
    if indicator.get("revoked") is True:
        raise SkippedError(Skip.REVOKED)
    until = _time(indicator["valid_until"]) if "valid_until" in indicator else None
    if until is not None and until <= now:
        raise SkippedError(Skip.EXPIRED)
    if indicator.get("pattern_type", "stix") != "stix":
        raise SkippedError(Skip.OTHER_TYPE)
    if not (values := _values(indicator.get("pattern"))):
        raise SkippedError(Skip.OTHER_TYPE)
    before = len(entries.texts)
    for value in values:
        entries.add(value.strip().lower(), place)
    if until is not None:
        entries.expiry |= dict.fromkeys(range(before, len(entries.texts)), until)


def _values(pattern: object) -> list[str]:
    if not isinstance(pattern, str) or len(pattern) > _MAX_PATTERN:
        raise SkippedError(Skip.UNREADABLE)
    if simple := _SIMPLE.fullmatch(pattern):
        return [simple[2]] if _spells_a_host(simple[1]) else []
    # Slow to import.
    from stix2patterns.exceptions import ParseException
    from stix2patterns.v21.pattern import Pattern

    try:
        parsed = Pattern(pattern).inspect()
    except (ParseException, RecursionError) as error:
        raise SkippedError(Skip.UNREADABLE) from error
    tests = [
        (operator, literal)
        for kind, comparisons in parsed.comparisons.items()
        for path, operator, literal in comparisons
        if _names_a_host(kind, path)
    ]
    # A port beside an address only narrows it. A second address, or a file, is another condition.
    joined = "AND" in _LITERAL.sub("", pattern) and len(tests) > 1
    inexact = any(operator not in ("=", "IN", "ISSUBSET") for operator, _ in tests)
    if tests and (joined or inexact or parsed.observation_ops - {"OR"}):
        raise SkippedError(Skip.COMPOUND)
    return [re.sub(r"\\(.)", r"\1", each) for _, literal in tests for each in _LITERAL.findall(literal)]


@lru_cache(64)
def _spells_a_host(object_path: str) -> bool:
    kind, _, path = object_path.partition(":")
    return _names_a_host(kind, path.split("."))


def _names_a_host(kind: str, path: list[Any]) -> bool:
    if kind == "network-traffic":
        return path in (["dst_ref", "value"], ["src_ref", "value"])
    return kind in _HOSTS and path == ["value"]


def _age(indicator: dict[str, Any]) -> tuple[bool, float]:
    return indicator.get("revoked") is True, _time(indicator.get("modified")) or 0


def _time(text: object) -> float | None:
    if not isinstance(text, str):
        return None
    try:
        time = datetime.fromisoformat(text)
        return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
