"""The rule files beside this one, and the patterns in them."""

import re
import tomllib
from importlib import resources
from typing import Any

# A word may stand next to digits and punctuation, a domain below others, and a service before its protocol.
_WORD = r"(?<![a-z])(?:{})(?![a-z])"
_FRAMES = {
    "calls": r"(?:^|\.)(?:{})$",
    # Not the top-level domain, which says nothing: ".tv" is a country's.
    "host_words": _WORD + r"(?=.*\.)",
    "serves": _WORD + r"(?!\d)",
    "uses": _WORD + r"(?!\d)",
}


def read_rules(name: str) -> dict[str, Any]:
    return tomllib.loads(resources.files(__package__).joinpath(name).read_text(encoding="utf-8"))


def pattern_for(kind: str, alternatives: str) -> re.Pattern[str]:
    """`kind` is the kind of evidence that it is to be searched for in."""
    return re.compile(_FRAMES.get(kind, _WORD).format("|".join(alternatives.split())), re.IGNORECASE)
