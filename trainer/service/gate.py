"""Whether a candidate is fit to enter shadow."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from redshank_core.feedback.actions import Action
from redshank_core.model.bundle import Bundle
from redshank_core.rollout.retained import flagged, missed_attacks
from redshank_core.vocabulary import CATEGORIES
from trainer.service.datasets import Datasets


@dataclass(frozen=True)
class Judgement:
    figures: str
    # Empty if it has passed.
    faults: list[str]


def judge(
    candidate: Bundle,
    current: Bundle,
    ancestor: Bundle,
    datasets: Datasets,
    feedback: Iterable[Action],
    margin: float,
) -> Judgement:
    """A class's recall is the share of its rows that are flagged, under whichever attack's name.

    The margin holds against the `ancestor` that the line began with too, or small losses would add up.
    """
    before, after = (flagged(each, datasets.later_benign).mean() for each in (current, candidate))
    alarms = f"flags {after:.2%} of {len(datasets.later_benign):,} later benign flows against {before:.2%}"
    faults = [alarms] if after > before else []
    found_first, found_before, found_after = (
        flagged(each, datasets.attacks) for each in (ancestor, current, candidate)
    )
    for code in np.unique(datasets.attack_category):
        own = datasets.attack_category == code
        first, was, now = found_first[own], found_before[own], found_after[own]
        # In a class of a few rows, any margin is less than one of them.
        allowed, finds = max(margin * own.sum(), 1), f"finds {now.mean():.1%} of {CATEGORIES[code]}"
        if was.sum() - now.sum() > allowed:
            faults.append(f"{finds} against {was.mean():.1%}")
        elif now.sum() < min(was.sum(), first.sum() - allowed):
            faults.append(f"{finds} against {first.mean():.1%} for its ancestor {ancestor.version}")
    if missed := missed_attacks(candidate, current, feedback):
        faults.append(missed)
    recall = (
        f"{found_after.mean():.1%} of {len(found_after):,} held-out attacks against {found_before.mean():.1%}"
    )
    return Judgement(f"{alarms}, and {recall}", faults)
