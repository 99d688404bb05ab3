"""Attacks that no new model may lose: those that ship, and those that analysts confirmed."""

import functools
import gzip
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from redshank_core.feedback.actions import Action, Mark, standing
from redshank_core.model.bundle import Bundle
from redshank_core.model.scoring import Scorer
from redshank_core.state import decode_state
from redshank_core.vocabulary import NORMAL

SHIPPED_ATTACKS = Path(__file__).with_name("retained.npz.gz")
# A model finds an attack if it flags this share of its flows...
_FOUND = 0.5
# ...and its successor still does if it flags that share too, and this many for each of those.
_KEPT = 0.8


@functools.cache
def shipped_attacks(*, quiet: bool = False) -> dict[str, np.ndarray]:
    """Rows of inputs by kind of attack. The `quiet` ones show only to a model that reads content."""
    attacks = decode_state(gzip.decompress(SHIPPED_ATTACKS.read_bytes()))
    return attacks["generated"] | (attacks["recorded"] if quiet else {})


def flagged(bundle: Bundle, values: np.ndarray) -> np.ndarray:
    return Scorer(bundle).score(values).category != NORMAL


def missed_attacks(candidate: Bundle, current: Bundle, feedback: Iterable[Action] = ()) -> str:
    """Why the candidate must not replace the current model; empty if it may."""
    marks = [each for each in standing(feedback) if isinstance(each, Mark) and each.attack and each.examples]
    quiet = candidate.preprocess.reads_content and current.preprocess.reads_content
    attacks = shipped_attacks(quiet=quiet) | {f"incident {mark.incident}": mark.values for mark in marks}
    missed = []
    for name, values in attacks.items():
        before, after = flagged(current, values).mean(), flagged(candidate, values).mean()
        if before >= _FOUND and after < max(_FOUND, _KEPT * before):
            missed.append(f"{name} ({after:.0%} of flows against {before:.0%})")
    if not missed:
        return ""
    listed = ", ".join(missed[:10]) + (f" and {len(missed) - 10} more" if missed[10:] else "")
    return f"{candidate.version} misses retained attacks that {current.version} finds: {listed}"
