"""What a candidate learns, what it must keep, and what it is examined on."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, Mark, standing
from redshank_core.model.bundle import Bundle, load_bundle
from redshank_core.model.inputs import INPUT_WIDTH
from redshank_core.model.manifest import TRAINING
from redshank_core.rollout.retained import flagged, shipped_attacks
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import NO_GROUP, Part, Rows, Source, sample
from trainer.rehearsal import draw, read_mixture
from trainer.service.habits import NO_HABIT, find_habits
from trainer.service.reservoir import inputs_of
from trainer.service.settings import RetrainerSettings
from trainer.service.site import Site

_HELD_OUT = 0.2
_REHEARSED_ROWS, _EXAMINED_ROWS = 24_000, 12_000
_MOST_BASE_ROWS = 50_000
_SITE = Source(name="This site's quiet traffic", terms="The site's own", labels="presumed benign")
_MARKED = Source(name="Marked incidents", terms="The site's own", labels="the site's analysts'")
_LABELLED = Source(name="Labelled data")


@dataclass(frozen=True)
class Datasets:
    """All hold rows of a model's inputs, but for `habits`."""

    # Each is one habit, mark or labelled capture, with rows that the current model gets wrong.
    corrections: list[Part]
    # Where the current model is right, the candidate must be as sure.
    confirmations: list[Part]
    rehearsal: Part
    # Flows that may be attacks, and retained attacks. The candidate must say what the current model says.
    unchanged: np.ndarray
    # Not trained on: each segment's latest presumed-benign flows, and rows of every class.
    later: np.ndarray
    examination: Part
    # The flagged rows of the reservoir in each habit, and how many other benign ones are flagged.
    habits: list[np.ndarray]
    unexplained: int
    sources: list[Source]


def gather(
    site: Site, base: Rows | None, feedback: Iterable[Action], current: Bundle, settings: RetrainerSettings
) -> Datasets:
    marks = list(_marked_parts(feedback))
    if len(site.benign) < settings.min_rows and not (base or marks):
        raise InputError(_too_few(site, settings))
    samples = site.benign[np.argsort(site.benign["end"], kind="stable")]
    values, later = inputs_of(samples), _latest(samples["segment"])
    wrong = flagged(current, values)
    habit = find_habits(samples, wrong)
    habits = [habit == each for each in np.unique(habit[wrong & ~later & (habit != NO_HABIT)])]
    corrections = [_benign(values[each & ~later]) for each in habits]
    confirmations = [_benign(values[~wrong & ~later & ~samples["doubtful"]])]
    rehearsal, examination = _rehearsal(current)
    taught, held = _divide(sample(base, _MOST_BASE_ROWS)) if base else ([], [])
    for part in (*marks, *taught):
        right = flagged(current, part.values) == (part.category != NORMAL)
        corrections += [_some(part, ~right)] * (not right.all())
        confirmations.append(_some(part, right))
    unexplained = wrong & (habit == NO_HABIT)
    # The other half of each retained attack is left for the gate alone.
    retained = [each[::2] for each in shipped_attacks(quiet=current.preprocess.reads_content).values()]
    return Datasets(
        corrections,
        confirmations,
        rehearsal,
        np.concatenate([inputs_of(site.suspect), values[unexplained & ~later], *retained]),
        values[later],
        joined([examination, *held]),
        [samples[each & wrong] for each in habits],
        int(unexplained.sum()),
        base.sources if base else [],
    )


def joined(parts: list[Part]) -> Part:
    values = np.concatenate([np.zeros((0, INPUT_WIDTH), np.float32), *(each.values for each in parts)])
    category = np.concatenate([np.zeros(0, np.uint8), *(each.category for each in parts)])
    return Part(values, category, parts[0].source if parts else _SITE)


def _too_few(site: Site, settings: RetrainerSettings) -> str:
    others = {
        "have not been judged for long enough (see retrainer.benign_after_hours)": site.young,
        "lie near an incident; mark those that are false, or leave that time out": site.near,
    }
    return (
        f"only {len(site.benign):,} flows can be presumed benign, and retrainer.min_rows is "
        f"{settings.min_rows:,}" + "".join(f"; {count:,} {why}" for why, count in others.items() if count)
    )


def _rehearsal(current: Bundle) -> tuple[Part, Part]:
    """Two draws. A bundle without a mixture borrows one, though never from data that it is free of."""
    lender = current
    if not len(read_mixture(current)):
        lender = load_bundle("field" if b"UNSW-NB15" in current.files.get(TRAINING, b"") else "open")
    sources = json.loads(lender.files[TRAINING])["sources"] if lender is not current else []
    source = Source(
        name=f"Drawn from the mixture of {lender.version}",
        terms="; ".join(sorted({each["terms"] for each in sources} - {""})) or "Those of its data",
        labels="model-labelled",
    )
    mixture, random = read_mixture(lender), np.random.default_rng(0)
    if not len(mixture):
        raise InputError(f"model {lender.version} has no mixture of its training rows to rehearse")
    rehearsed, examined = (draw(mixture, count, random) for count in (_REHEARSED_ROWS, _EXAMINED_ROWS))
    return Part(*rehearsed, source), Part(*examined, source)


def _latest(groups: np.ndarray) -> np.ndarray:
    """The last of each group's rows."""
    latest = np.zeros(len(groups), bool)
    for members in (np.flatnonzero(groups == each) for each in np.unique(groups)):
        latest[members[len(members) - int(_HELD_OUT * len(members)) :]] = True
    return latest


def _divide(base: Rows) -> tuple[list[Part], list[Part]]:
    """To learn from and to hold out, by capture and class. A data set's rows have no order in time."""
    taught, held = [], []
    for group in np.unique(base.group):
        members = np.flatnonzero(base.group == group)
        members = np.random.default_rng(0).permutation(members) if group == NO_GROUP else members
        part = Part(base.take(members), base.category[members], _LABELLED)
        latest = _latest(part.category)
        taught += [_some(part, ~latest & (part.category == code)) for code in np.unique(part.category)]
        held.append(_some(part, latest))
    return taught, held


def _marked_parts(feedback: Iterable[Action]) -> Iterator[Part]:
    for mark in (each for each in standing(feedback) if isinstance(each, Mark) and each.examples):
        code = CATEGORIES.index(mark.category or "Generic") if mark.attack else NORMAL
        yield Part(mark.values, np.full(len(mark.examples), code, np.uint8), _MARKED)


def _benign(values: np.ndarray) -> Part:
    return Part(values, np.full(len(values), NORMAL, np.uint8), _SITE)


def _some(part: Part, chosen: np.ndarray) -> Part:
    return Part(part.values[chosen], part.category[chosen], part.source)
