"""Reads a policy: a TOML file of [[rule]] tables. A key that is not known is an error, never passed over."""

import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from detector.policy.rules import ANY, OPERATIONS, Entry, Hosts, Operation, PolicyFile, Rule
from detector.policy.values import lies_in, one_of, read_hosts, read_name, read_services, read_text, shown
from redshank_core.addresses import GROUP_ADDRESSES
from redshank_core.errors import InputError
from redshank_core.feedback.weekly import Weekly
from redshank_core.incident import Severity
from redshank_core.phrases import printable

MAX_RULES, MAX_NAME_LENGTH = 5000, 200
_RULE_KEYS = ("name", "from", "to", "allow", "severity", "description")
_ENTRY_KEYS = ("from", "to", "ports", "names", "operations", "hours", "description")
_HEADER = re.compile(r"^[ \t]*\[\[\s*rules?\s*\]\]", re.MULTILINE | re.IGNORECASE)
_ALIASES = {"identifies": "identify", "subscribes_all": "subscribe_all"}

Value = TypeVar("Value")


class _RuleError(Exception):
    """`words` lead to its line: each is looked for after the one before."""

    def __init__(self, problem: str, *words: str) -> None:
        self.problem, self.words = problem, words


def read_policy(path: Path) -> PolicyFile:
    return parse_policy(read_text(path), str(path))


def parse_policy(text: str, path: str) -> PolicyFile:
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: is not TOML: {printable(str(error))}") from error
    rules: dict[str, Rule] = {}
    number = None
    try:
        top = _keys(document, ("rule", "timezone"))
        zone = _single(top, "timezone", _zone, "UTC")
        tables = _tables(top, "rule")
        if not 0 < len(tables) <= MAX_RULES:
            raise InputError(f"{path}: a policy has 1 to {MAX_RULES:,} [[rule]] tables, not {len(tables):,}")
        for number, table in enumerate(tables):  # noqa: B007
            rule = _rule(_keys(table, _RULE_KEYS), zone)
            if rules.setdefault(rule.name, rule) is not rule:
                raise _RuleError(f"two rules have the name {shown(rule.name)}", "name")
    except _RuleError as mistake:
        where = "" if number is None else f"rule {number + 1}: "
        line = _line_of(text, number, mistake.words)
        raise InputError(f"{path}, line {line}: {where}{mistake.problem}") from mistake
    return PolicyFile(path, tuple(rules.values()))


def _rule(table: dict[str, Any], zone: str) -> Rule:
    name = " ".join(_single(table, "name", str, "").split())
    if not 0 < len(name) <= MAX_NAME_LENGTH:
        raise _RuleError(f"it needs a name of up to {MAX_NAME_LENGTH} characters")
    senders, receivers = _hosts(table, "from"), _hosts(table, "to")
    with _at("allow"):
        entries = tuple(_entry(_keys(each, _ENTRY_KEYS), zone) for each in _tables(table, "allow"))
    severity = _single(table, "severity", partial(one_of, choices=[*map(str, Severity)], what="severity"), "")
    groups = any(lies_in(each, GROUP_ADDRESSES) for each in receivers)
    return Rule(printable(name), entries, senders, receivers, Severity(severity or Severity.MEDIUM), groups)


def _entry(table: dict[str, Any], zone: str) -> Entry:
    if not table.keys() - {"description"}:
        raise _RuleError("an empty allow entry would allow everything")
    parts: dict[str, Any] = {"senders": _hosts(table, "from"), "receivers": _hosts(table, "to")}
    if ports := _list(table, "ports", read_services):
        parts["services"] = tuple(span for each in ports for span in each)
    if operations := _list(table, "operations", _operation):
        # Without ports, "read" must not let in SSH, which has no operations.
        parts["operations"] = sum({*operations, Operation.CONNECT, Operation.OTHER * bool(ports)})
    hours = _list(table, "hours", partial(_window, zone=zone), separator=";")
    if len({each.zone for each in hours}) > 1:
        raise _RuleError("hours: one entry's hours must be in one time zone", "hours")
    names = tuple("." + each.lstrip(".") for each in _list(table, "names", read_name))
    return Entry(names=names, hours=tuple(hours), **parts)


def _hosts(table: dict[str, Any], key: str) -> tuple[Hosts, ...]:
    return tuple(_list(table, key, read_hosts)) or (ANY,)


def _operation(word: str) -> int:
    return OPERATIONS[one_of(_ALIASES.get(word.lower(), word), OPERATIONS, "operation")]


def _zone(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w/+-]*", name, re.ASCII):
        raise ValueError(f"unknown time zone {shown(name)}; write one such as Europe/Oslo")
    Weekly(f"daily 0-24 {name}")
    return name


def _window(text: str, zone: str) -> Weekly:
    if text.isdigit():
        raise ValueError('write hours as "08:00-17:00" or "Mon-Fri 22:00-06:00"')
    return Weekly(f"daily {text}" if text[0].isdigit() else text, zone)


def _keys(table: dict[str, Any], known: tuple[str, ...]) -> dict[str, Any]:
    spelt = {}
    for key, value in table.items():
        with _at(key):
            if "timezone" not in known and key.lower() == "timezone":
                raise ValueError("timezone must stand above the first [[rule]]")
            if (word := one_of(key, known, "key")) in spelt:
                raise ValueError(f"{word} is given twice")
            spelt[word] = value
    return spelt


def _tables(table: dict[str, Any], key: str) -> list[dict[str, Any]]:
    tables = value if isinstance(value := table.get(key, []), list) else [value]
    if not all(isinstance(each, dict) for each in tables):
        example = "[[rule]]" if key == "rule" else '[{ from = ["10.0.0.5"], ports = [502] }]'
        raise _RuleError(f"{key} must hold tables, as in {example}")
    return tables


def _single(table: dict[str, Any], key: str, read: Callable[[str], str], default: str) -> str:
    if key not in table:
        return default
    with _at(key):
        if not isinstance(table[key], str):
            raise ValueError(f"{key} must be a text in quotes")
        return read(table[key].strip())


def _list(table: dict[str, Any], key: str, read: Callable[[str], Value], separator: str = ",") -> list[Value]:
    """A list, or one text with separators. Empty if the key is not there."""
    values = []
    for item in given if isinstance(given := table.get(key, []), list) else [given]:
        if type(item) not in (str, int):
            raise _RuleError(f"{key}: {shown(item)} is neither a text nor a whole number", key)
        for text in filter(None, map(str.strip, str(item).split(separator))):
            try:
                values.append(read(text))
            except ValueError as error:
                raise _RuleError(f"{key}: {error}", key, text) from error
    if key in table and not values:
        raise _RuleError(f"{key} is empty; fill it in, or leave it out to mean any", key)
    return values


@contextmanager
def _at(word: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise _RuleError(str(error), word) from error
    except _RuleError as mistake:
        mistake.words = (word, *mistake.words)
        raise


def _line_of(text: str, rule: int | None, words: tuple[str, ...]) -> int:
    """tomllib keeps no places, so the mistake is looked for in its rule's text."""
    text = re.sub(r"(?m)^[ \t]*#.*", "", text)
    starts = [header.start() for header in _HEADER.finditer(text)]
    at, end = (0, len(text)) if rule is None or rule >= len(starts) else [*starts, len(text)][rule : rule + 2]
    for word in words:
        found = re.compile(rf"(?<![\w.-]){re.escape(word)}(?![\w.-])", re.IGNORECASE).search(text, at, end)
        at = found.start() if found else at
    return text.count("\n", 0, at) + 1
