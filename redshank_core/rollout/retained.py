"""Attacks that no new model may lose: generated ones that ship, and those that analysts confirmed."""

import functools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from redshank_core.feedback.actions import Action, Mark, standing
from redshank_core.model.bundle import Bundle
from redshank_core.model.scoring import Scorer
from redshank_core.state import decode_state
from redshank_core.vocabulary import NORMAL

SHIPPED_ATTACKS = Path(__file__).with_name("retained.npz")
# A model finds an attack if it flags this share of its flows...
_FOUND = 0.5
# ...and its successor still does if it flags that share too, and this many for each of those.
_KEPT = 0.8


@functools.cache
def shipped_attacks() -> dict[str, np.ndarray]:
    """Feature rows by kind of attack."""
    return decode_state(SHIPPED_ATTACKS.read_bytes())


def flagged(bundle: Bundle, values: np.ndarray) -> np.ndarray:
    return Scorer(bundle).score(values).category != NORMAL


def missed_attacks(candidate: Bundle, current: Bundle, feedback: Iterable[Action] = ()) -> str:
    """Why the candidate must not replace the current model; empty if it may."""
    marks = [each for each in standing(feedback) if isinstance(each, Mark) and each.attack and each.examples]
    attacks = shipped_attacks() | {f"incident {mark.incident}": mark.values for mark in marks}
    missed = []
    for name, values in attacks.items():
        before, after = flagged(current, values).mean(), flagged(candidate, values).mean()
        if before >= _FOUND and after < max(_FOUND, _KEPT * before):
            missed.append(f"{name} ({after:.0%} of flows against {before:.0%})")
    if not missed:
        return ""
    listed = ", ".join(missed[:10]) + (f" and {len(missed) - 10} more" if missed[10:] else "")
    return f"{candidate.version} misses retained attacks that {current.version} finds: {listed}"
