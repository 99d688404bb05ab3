"""What a run has done, in sentences for an operator."""

from collections.abc import Iterator

from redshank_core.model.bundle import Bundle
from redshank_core.phrases import count
from redshank_core.rollout.retained import flagged
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.service.datasets import Datasets
from trainer.service.gate import Judgement
from trainer.service.habits import describe_habit
from trainer.service.reservoir import inputs_of
from trainer.service.site import Site

_LISTED_HABITS = 8


def nothing_to_improve(current: Bundle, site: Site, datasets: Datasets) -> Iterator[str]:
    flags = f"flags {datasets.unexplained:,}" if datasets.unexplained else "flags none"
    yield (
        f"Nothing to improve: {current.version} {flags} of this site's "
        f"{count(len(site.benign), 'quiet flow')}, and no habit, mark or label shows it wrong."
    )
    yield from _left_alone(site, datasets)


def refused(judgement: Judgement) -> Iterator[str]:
    yield f"The candidate was refused: it {'; it '.join(judgement.faults)}."
    yield "The current model stays. Look for an attack in the traffic, and for a wrong mark or label."


def improved(
    candidate: Bundle, current: Bundle, site: Site, datasets: Datasets, judgement: Judgement
) -> Iterator[str]:
    later, mistaken, missed = judgement.later, judgement.mistaken, judgement.missed
    yield f"{candidate.version} has passed the gate."
    if later.rows:
        yield (
            f"Of this site's latest {count(later.rows, 'quiet flow')}, which it was not trained on, it flags "
            f"{later.after:,}; {current.version} flags {later.before:,}."
        )
    if mistaken.before > mistaken.after:
        yield f"Of {count(mistaken.before, 'harmless flow')} that were flagged, {mistaken.after:,} still are."
    if missed.after > missed.before:
        yield (
            f"It finds {missed.after - missed.before:,} of the {count(missed.rows - missed.before, 'flow')} "
            "of marked or labelled attacks that were missed."
        )
    attacks = {name: each for name, each in judgement.classes.items() if name != CATEGORIES[NORMAL]}
    worst = min(attacks, key=lambda name: attacks[name].points)
    if (loss := -attacks[worst].points) >= 0.05:
        yield f"It keeps every class of attack; the most that one loses is {loss:.1f} points, for {worst}."
    else:
        yield "It finds every class of attack as well as before."
    if habits := sorted(datasets.habits, key=len, reverse=True):
        yield "It has learnt these habits as harmless. Check that they are:"
    for rows in habits[:_LISTED_HABITS]:
        still = int(flagged(candidate, inputs_of(rows)).sum())
        yield f"  {describe_habit(rows[0])}: {count(len(rows), 'flow')} flagged before, {still:,} now."
    if more := len(habits[_LISTED_HABITS:]):
        yield f"  And {count(more, 'smaller one')}."
    yield from _left_alone(site, datasets)


def _left_alone(site: Site, datasets: Datasets) -> Iterator[str]:
    if datasets.unexplained:
        yield (
            f"Not learnt, as they may be attacks: {count(datasets.unexplained, 'flagged flow')} that came "
            "seldom, from outside or with a suspicious pattern. Label those that are harmless."
        )
    if site.near:
        yield f"Left out: {count(site.near, 'flow')} near an incident that nobody has marked false."
