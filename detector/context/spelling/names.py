"""Splits names at their registered domain. Texts are rows of bytes, and keys are hashes from the right."""

from enum import IntEnum

import numpy as np

from detector.context.spelling.letters import spell
from detector.flow_layout import record
from redshank_core.facts import SEPARATOR
from redshank_core.hashing import mix, slot_of
from redshank_core.jit import Row, compiled, kernel

# `context.domains.Questions` explains the fields.
NAME = record(
    i8="row key domain",
    i4="start domain_at end labels suffix_labels prefix_size encoded label_size label_rare domain_encoded",
    flags="listed service nested prefix_is_letters",
)
RULE = record(i8="key kinds")
_SEPARATOR = SEPARATOR[0]
_DOT, _UNDERSCORE, _LOWER_A, _LOWER_Z = b"._az"
_COMMON_ENDINGS = tuple(int.from_bytes(label) for label in (b"com", b"net", b"org", b"io"))
# A label that begins with the one, or ends with the other as "dnscrypt-cert" does, names a service.
_SPF, _CERT = int.from_bytes(b"spf"), int.from_bytes(b"cert")


class Rule(IntEnum):
    """Bits for what the public suffix list says of a name."""

    SUFFIX = 1
    WILDCARD = 2
    EXCEPTION = 4
    # A longer rule ends with it.
    INNER = 8


@kernel
def fill_rules(rules: np.ndarray, texts: np.ndarray, kinds: np.ndarray) -> None:
    """`rules` is a hash table with room to spare."""
    for row in range(len(texts)):
        text, state = texts[row], np.uint64(1)
        for at in range(_size(text) - 1, -1, -1):
            state = mix(state, text[at])
            if at == 0 or text[at - 1] == _DOT:
                rule = _rule(rules, state)
                rule.key = np.int64(state)
                rule.kinds |= kinds[row] if at == 0 else Rule.INNER.value


@kernel
def find_domains(rules: np.ndarray, texts: np.ndarray, names: np.ndarray) -> None:
    """For texts of one name each."""
    for row in range(len(texts)):
        _split(rules, texts[row], 0, _size(texts[row]), names[row])


@kernel
def count_names(texts: np.ndarray) -> int:
    count = 0
    for text in texts:
        for at in range(_size(text)):
            count += at == 0 or text[at] == _SEPARATOR
    return count


@kernel
def describe_names(rules: np.ndarray, texts: np.ndarray, names: np.ndarray) -> None:
    """For texts that are lists. `names` is as long as `count_names` says."""
    count = 0
    for row in range(len(texts)):
        text, start = texts[row], 0
        size = _size(text)
        for end in range(1, size + 1):
            if end == size or text[end] == _SEPARATOR:
                name = names[count]
                name.row = row
                _split(rules, text, start, end, name)
                _describe(text, name)
                start, count = end + 1, count + 1


@compiled
def _size(text: np.ndarray) -> int:
    size = 0
    while size < len(text) and text[size]:
        size += 1
    return size


@compiled
def _rule(rules: np.ndarray, state: np.uint64) -> Row:
    slot = slot_of(state, len(rules))
    while rules[slot].kinds and rules[slot].key != np.int64(state):
        slot = (slot + 1) % len(rules)
    return rules[slot]


@compiled
def _split(rules: np.ndarray, text: np.ndarray, start: int, end: int, name: Row) -> None:
    """A name that is itself a public suffix is its own domain."""
    name.start, name.domain_at, name.end, name.suffix_labels = start, start, end, 1
    state, kinds = np.uint64(1), Rule.INNER.value
    for at in range(end - 1, start - 1, -1):
        state = mix(state, text[at])
        if at > start and text[at - 1] != _DOT:
            continue
        name.labels += 1
        above, kinds = kinds, _rule(rules, state).kinds if kinds else 0
        name.listed |= kinds != 0
        if kinds & Rule.EXCEPTION.value:
            name.suffix_labels = name.labels - 1
        elif kinds & Rule.SUFFIX.value or above & Rule.WILDCARD.value:
            name.suffix_labels = name.labels
        if name.labels <= name.suffix_labels + 1:
            name.domain, name.domain_at = np.int64(state), at
    name.key = np.int64(state)


@compiled
def _describe(text: np.ndarray, name: Row) -> None:
    name.prefix_size = max(name.domain_at - 1 - name.start, 0)
    name.encoded = spell(text, name.start, name.domain_at)[0]
    name.domain_encoded = spell(text, name.domain_at, name.end)[1]
    while name.domain_at + name.label_size < name.end and text[name.domain_at + name.label_size] != _DOT:
        name.label_size += 1
    name.label_rare = spell(text, name.domain_at, name.domain_at + name.label_size)[2]
    label = letters = 0
    for at in range(name.start, name.domain_at):
        value = np.int64(text[at])
        letters += _LOWER_A <= value <= _LOWER_Z  # type: ignore[assignment]
        if value == _DOT:
            name.nested |= label in _COMMON_ENDINGS
            name.service |= label == _CERT
            label = 0
        else:
            name.service |= label == 0 and value == _UNDERSCORE
            label = (label << 8 | value) & 0xFFFFFFFF  # type: ignore[assignment]
            name.service |= label == _SPF
    name.prefix_is_letters = letters == name.prefix_size
