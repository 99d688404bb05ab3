"""Whether a candidate is fit to enter shadow."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from redshank_core.feedback.actions import Action
from redshank_core.model.bundle import Bundle
from redshank_core.rollout.retained import flagged, missed_attacks
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import Part
from trainer.service.datasets import Datasets, joined


class Change(NamedTuple):
    """Of so many rows, how many the current model flags, and how many the candidate."""

    rows: int
    before: int
    after: int

    @property
    def points(self) -> float:
        return 100 * (self.after - self.before) / max(self.rows, 1)


@dataclass(frozen=True)
class Judgement:
    later: Change
    # The corrections: benign rows, and attacks.
    mistaken: Change
    missed: Change
    classes: dict[str, Change]
    # Empty if it has passed.
    faults: list[str]


def judge(
    candidate: Bundle,
    current: Bundle,
    ancestor: Bundle,
    datasets: Datasets,
    suspect: np.ndarray,
    feedback: Iterable[Action],
    margin: float,
) -> Judgement:
    """A class's recall is the share of its rows that are flagged, under whichever attack's name.

    The margin holds against the `ancestor` that the line began with too, or small losses would add up.
    `suspect` has the inputs of the site's incidents' flows.
    """

    def change(values: np.ndarray) -> Change:
        return Change(len(values), *(int(flagged(each, values).sum()) for each in (current, candidate)))

    def lost(change: Change) -> bool:
        # In a class of a few rows, any margin is less than one of them.
        return change.before - change.after > max(margin * change.rows, 1)

    def is_put_right(part: Part) -> bool:
        before, after = (
            flagged(each, part.values) != (part.category != NORMAL) for each in (current, candidate)
        )
        return 2 * after.sum() <= before.sum()

    corrections, examination = joined(datasets.corrections), datasets.examination
    later, faults, classes = change(datasets.later), [], {}
    mistaken, missed = (
        change(corrections.values[(corrections.category != NORMAL) == each]) for each in (0, 1)
    )
    if later.after > later.before:
        faults.append(
            f"flags {later.after:,} of the {later.rows:,} latest benign flows against {later.before:,}"
        )
    if not any(is_put_right(each) for each in datasets.corrections):
        faults.append("has put right none of the mistakes")
    found = [flagged(each, examination.values) for each in (ancestor, current, candidate)]
    for code in np.unique(examination.category):
        own, name = examination.category == code, CATEGORIES[code]
        rows, first, was, now = (int(each[own].sum()) for each in (own, *found))
        classes[name] = Change(rows, was, now)
        if code == NORMAL:
            if lost(Change(rows, now, was)):
                faults.append(f"flags {now / rows:.1%} of other benign traffic against {was / rows:.1%}")
        elif lost(classes[name]):
            faults.append(f"finds {now / rows:.1%} of {name} against {was / rows:.1%}")
        elif now < was and lost(Change(rows, first, now)):
            faults.append(
                f"finds {now / rows:.1%} of {name} against {first / rows:.1%} "
                f"for its ancestor {ancestor.version}"
            )
    if lost(incidents := change(suspect)):
        faults.append(
            f"flags {incidents.after:,} flows of this site's incidents against {incidents.before:,}"
        )
    if reason := missed_attacks(candidate, current, feedback):
        faults.append(reason.removeprefix(f"{candidate.version} "))
    return Judgement(later, mistaken, missed, classes, faults)
