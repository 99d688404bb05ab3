"""Names as columns: their registered domains, by the public suffix list, and the questions of lookups."""

import re
from functools import cache
from pathlib import Path

import numpy as np
from publicsuffixlist import PSLFILE

from detector.context.flows import Column, Flows
from detector.context.spelling.names import (
    NAME,
    RULE,
    Rule,
    count_names,
    describe_names,
    fill_rules,
    find_domains,
)
from redshank_core.facts import NameSource

_DNS_PORT = 53


def domain_keys(names: Column) -> Column:
    """A key for the registered domain of each of these names, which are bytes in lower case. 0 for none."""
    return _split(_rows_of(names))["domain"].copy()


def registered_domains(names: Column) -> Column:
    """As bytes: b"example.co.uk" for b"cdn.example.co.uk"."""
    texts = _rows_of(names)
    split = _split(texts)
    return _cut(texts, split["domain_at"], split["end"])


def from_askers(lookups: Flows) -> Flows:
    """With the client as the sender, also where the first packet that was captured is a response."""
    return lookups.turned((lookups.sender_port == _DNS_PORT) & (lookups.port != _DNS_PORT))


class Questions:
    """The names that some flows asked for, in order. Each attribute has a value for each name.

    In "a1.b2.example.co.uk" the prefix is "a1.b2", the domain "example.co.uk", and the label "example".
    """

    # Its flow's place among the flows, and keys for the whole name and for its domain.
    row: Column
    key: Column
    domain: Column
    # How many labels the name and its public suffix have, and whether the list knows its last one.
    labels: Column
    suffix_labels: Column
    listed: Column
    # The bytes of the prefix, and those of them that look like encoded data.
    prefix_size: Column
    encoded: Column
    # The prefix is one label of letters; names a service, as "_sip" and "spf" do; holds a whole other name.
    prefix_is_letters: Column
    service: Column
    nested: Column
    # The bytes of the label, and its pairs of neighbours that words seldom have.
    label_size: Column
    label_rare: Column
    # The longest run in the domain that looks encoded.
    domain_encoded: Column

    def __init__(self, texts: np.ndarray, names: np.ndarray) -> None:
        self._texts, self._names = texts, names

    @classmethod
    def of(cls, flows: Flows) -> "Questions":
        """Of flows that have the server's name, that name."""
        texts = _rows_of(flows.record("names"))
        texts[flows.record("name_source") == NameSource.CLAIMS, 0] = 0
        names = np.zeros(count_names(texts), NAME)
        describe_names(_rules(), texts, names)
        return cls(texts, names)

    def __len__(self) -> int:
        return len(self._names)

    def __getattr__(self, name: str) -> Column:
        if name not in (NAME.names or ()):
            raise AttributeError(f"questions have no column {name!r}")
        return self._names[name]

    def columns(self, *names: str) -> dict[str, Column]:
        """For `Flows.having`."""
        return {name: self._names[name] for name in names}

    def take(self, chosen: Column) -> "Questions":
        """By a mask or by places."""
        return Questions(self._texts, self._names[chosen])

    def under(self, domains: tuple[str, ...]) -> Column:
        keys = _sorted_keys(domains)
        return keys[keys.searchsorted(self.domain).clip(max=len(keys) - 1)] == self.domain

    def heaviest(self, amounts: Column, keys: Column | None = None) -> tuple["Questions", Column]:
        """Each flow's name with the largest amount, and the sum over its names that have that one's key."""
        order = np.lexsort((-amounts, self.row))
        is_first = np.diff(self.row, prepend=-1) != 0
        chosen, group = order[is_first], np.cumsum(is_first) - 1
        counted = amounts if keys is None else amounts * (keys == keys[chosen][group])
        return self.take(chosen), np.bincount(group, counted)

    def domain_texts(self) -> Column:
        return _cut(self._texts[self.row], self.domain_at, self.end)


def _rows_of(names: Column) -> np.ndarray:
    return np.require(names, requirements=("C", "W")).view(np.uint8).reshape(len(names), names.itemsize)


def _split(texts: np.ndarray) -> np.ndarray:
    names = np.zeros(len(texts), NAME)
    if len(texts):
        find_domains(_rules(), texts, names)
    return names


def _cut(texts: np.ndarray, starts: Column, ends: Column) -> Column:
    width = int((ends - starts).max(initial=1))
    places = starts[:, None] + np.arange(width)
    cut = np.take_along_axis(texts, places.clip(max=texts.shape[1] - 1), axis=1) * (places < ends[:, None])
    return cut.view(f"S{width}").ravel()


@cache
def _sorted_keys(domains: tuple[str, ...]) -> Column:
    """Never empty."""
    return np.sort(domain_keys(np.array([b"", *(each.lower().strip(".").encode() for each in domains)])))


@cache
def _rules() -> np.ndarray:
    """The library's own parser takes ten times as long, and its lookups are Python."""
    listed = re.findall(r"^(\*\.|!|)([^\s/]+)", Path(PSLFILE).read_text("utf-8"), re.MULTILINE)
    texts = np.array([name if name.isascii() else _punycode(name) for _, name in listed], "S")
    kinds = {"": Rule.SUFFIX, "*.": Rule.WILDCARD | Rule.SUFFIX, "!": Rule.EXCEPTION}
    rules = np.zeros(4 * len(listed), RULE)
    fill_rules(rules, _rows_of(texts), np.array([kinds[mark] for mark, _ in listed], np.int64))
    return rules


def _punycode(name: str) -> str:
    labels = name.split(".")
    return ".".join(each if each.isascii() else f"xn--{each.encode('punycode').decode()}" for each in labels)
