"""What a device may be, by the rules in `types.toml`, which also says how they are weighed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

from detector.devices.patterns import pattern_for, read_rules

UNKNOWN = "unknown"
# A kind of evidence, and its text.
Evidence = tuple[str, str]
_ENOUGH, _MOST_REASONS = 2, 3
# How a reason begins, for each kind of evidence.
_PHRASES = {
    "says": 'it describes itself as "{}"',
    "name": 'it is named "{}"',
    "serves": "it serves {}",
    "uses": "it uses {}",
    "calls": "it calls {}",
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


def guess_type(evidence: Iterable[Evidence]) -> Guess:
    best: dict[str, dict[str, tuple[Rule, str]]] = defaultdict(dict)
    for kind, text in sorted(evidence):
        for rule in _fitting(kind, text):
            if kind not in best[rule.type] or rule.weight > best[rule.type][kind][0].weight:
                best[rule.type][kind] = rule, text
    scores = {name: sum(rule.weight for rule, _ in found.values()) for name, found in best.items()}
    top = max(scores.values(), default=0)
    if top < _ENOUGH:
        return Guess(UNKNOWN, "Too little that it has said or done shows what it is.")
    leaders = sorted(name for name, score in scores.items() if score == top)
    if len(leaders) > 1:
        return Guess(UNKNOWN, f"As much speaks for each of these: {', '.join(leaders)}.")
    fitting = sorted(best[leaders[0]].values(), key=lambda each: -each[0].weight)[:_MOST_REASONS]
    reason = "; ".join(
        ", ".join(filter(None, (_PHRASES[rule.kind].format(text), rule.meaning))) for rule, text in fitting
    )
    return Guess(leaders[0], f"I{reason[1:].removesuffix('.')}.")


@cache
def rules() -> tuple[Rule, ...]:
    return tuple(
        Rule(name, entry["weight"], kind, pattern_for(kind, entry[key]), entry.get("meaning", ""))
        for name, entries in read_rules("types.toml").items()
        for entry in entries
        for key in sorted(entry.keys() - {"weight", "meaning"})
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
