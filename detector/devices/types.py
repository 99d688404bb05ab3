"""What a device may be, by the rules in `types.toml`, which also says how they are weighed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from detector.devices.hostnames import public_domain, runs_apps
from detector.devices.patterns import pattern_for, read_rules

UNKNOWN = "unknown"
# A kind of evidence, and its text.
Evidence = tuple[str, str]
_ENOUGH, _LIKELY, _NEARLY_SURE = 2, 3, 4
_MOST_REASONS = 3
# Only these may be told by the clouds that they call among many others.
_CALL_WIDELY = ("phone", "computer", "server", "storage", "television", "game console", "speaker")
_RULE_OPTIONS = {"weight", "meaning", "only_supports", "unless"}
# How a reason begins, for each kind of evidence.
_PHRASES = {
    "says": 'it describes itself as "{}"',
    "name": 'it is named "{}"',
    "serves": "it serves {}",
    "uses": "it uses {}",
    "calls": "it calls {}",
    "host_words": 'it calls {}, a name with "{word}" in it',
    "maker": "it is made by {}",
    "dhcp_options": "it asks DHCP for the options {}",
    "role": "it {}",
}


@dataclass(frozen=True)
class Guess:
    type: str
    reason: str


@dataclass(frozen=True)
class Rule:
    type: str
    weight: int
    kind: str
    pattern: re.Pattern[str]
    meaning: str
    only_supports: bool
    unless: tuple[tuple[str, re.Pattern[str]], ...]


@dataclass(frozen=True)
class _Sign:
    rule: Rule
    text: str

    def __str__(self) -> str:
        word = self.rule.pattern.search(self.text)
        phrase = _PHRASES[self.rule.kind].format(self.text, word=word and word.group())
        return ", ".join(filter(None, (phrase, self.rule.meaning)))


def guess_type(evidence: Iterable[Evidence]) -> Guess:
    signs = _signs_by_type(sorted(evidence))
    scores = {name: sum(each.rule.weight for each in found) for name, found in signs.items()}
    top = max(scores.values(), default=0)
    if top < _ENOUGH:
        hinted = f" There are only hints of: {', '.join(sorted(scores))}." * bool(scores)
        return Guess(UNKNOWN, f"Too little that it has said or done shows what it is.{hinted}")
    leaders = sorted(name for name, score in scores.items() if score == top)
    if len(leaders) > 1:
        return Guess(UNKNOWN, f"As much speaks for each of these: {', '.join(leaders)}.")
    found = signs[leaders[0]]
    rivals = sorted(name for name, score in scores.items() if max(_ENOUGH, top / 3) <= score < top)
    reason = "; ".join(map(str, found[:_MOST_REASONS])).removesuffix(".")
    return Guess(leaders[0], f"I{reason[1:]}. {_certainty(top, found[0].rule.weight, rivals)}")


def _certainty(score: int, heaviest: int, rivals: list[str]) -> str:
    if rivals:
        return f"This is uncertain, as there are also signs of: {', '.join(rivals)}."
    if score >= _NEARLY_SURE and heaviest >= _LIKELY:
        return "This is nearly sure."
    return "This is likely." if score >= _LIKELY else "This is a weak guess."


def _signs_by_type(evidence: list[Evidence]) -> dict[str, list[_Sign]]:
    """The heaviest of each kind, and of those the heaviest first."""
    called = [text for kind, text in evidence if kind == "calls"]
    widely = runs_apps(called)
    worded = [("host_words", name) for name in called if not widely and public_domain(name)]
    best: dict[str, dict[str, _Sign]] = defaultdict(dict)
    for kind, text in evidence + worded:
        # A name is one sign, whether by its domain or by its words.
        group = "calls" if kind == "host_words" else kind
        for rule in _fitting(kind, text):
            by_an_app = widely and kind == "calls" and rule.type not in _CALL_WIDELY
            if by_an_app or _is_refuted(rule, evidence):
                continue
            if group not in best[rule.type] or rule.weight > best[rule.type][group].rule.weight:
                best[rule.type][group] = _Sign(rule, text)
    return {
        name: sorted(found.values(), key=lambda each: -each.rule.weight)
        for name, found in best.items()
        if not all(each.rule.only_supports for each in found.values())
    }


def _is_refuted(rule: Rule, evidence: list[Evidence]) -> bool:
    return any(
        kind == other and pattern.search(text) for other, pattern in rule.unless for kind, text in evidence
    )


@cache
def rules() -> tuple[Rule, ...]:
    return tuple(
        Rule(
            name,
            entry["weight"],
            kind,
            pattern_for(kind, entry[key]),
            entry.get("meaning", ""),
            entry.get("only_supports", False),
            tuple((other, pattern_for(other, text)) for other, text in entry.get("unless", {}).items()),
        )
        for name, entries in read_rules("types.toml").items()
        for entry in entries
        for key in sorted(entry.keys() - _RULE_OPTIONS)
        for kind in (("says", "name") if key == "words" else (key,))
    )


@lru_cache(maxsize=16_384)
def _fitting(kind: str, text: str) -> tuple[Rule, ...]:
    # "DCS930Camera" and "FrontDoor" are several words.
    spaced = re.sub("(?<=[a-z])(?=[A-Z])", " ", text)
    return tuple(
        rule
        for rule in rules()
        if rule.kind == kind and (rule.pattern.search(text) or rule.pattern.search(spaced))
    )
