"""One run, from a site's flows and feedback to a candidate that has passed the gate."""

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple

from redshank_core.feedback.actions import Action
from redshank_core.model.bundle import Bundle
from trainer.data.rows import Rows
from trainer.service import report
from trainer.service.datasets import Datasets, gather
from trainer.service.gate import judge
from trainer.service.reservoir import inputs_of
from trainer.service.settings import RetrainerSettings
from trainer.service.site import Site

# Makes a candidate from its parent.
Train = Callable[[Datasets, Bundle], Bundle]


class Outcome(StrEnum):
    PUBLISHED = "published"
    UNNEEDED = "unneeded"
    REJECTED = "rejected"
    FAILED = "failed"


class Attempt(NamedTuple):
    """With a `candidate`, the outcome is what it will be once that has been published."""

    outcome: Outcome
    sentences: list[str]
    candidate: Bundle | None = None


def attempt(
    site: Site,
    base: Rows | None,
    feedback: Sequence[Action],
    current: Bundle,
    ancestor: Bundle,
    settings: RetrainerSettings,
    train: Train,
) -> Attempt:
    datasets = gather(site, base, feedback, current, settings)
    if not datasets.corrections:
        return Attempt(Outcome.UNNEEDED, [*report.nothing_to_improve(current, site, datasets)])
    candidate, suspect = train(datasets, current), inputs_of(site.suspect)
    judgement = judge(candidate, current, ancestor, datasets, suspect, feedback, settings.recall_margin)
    if judgement.faults:
        return Attempt(Outcome.REJECTED, [*report.refused(judgement)])
    return Attempt(
        Outcome.PUBLISHED, [*report.improved(candidate, current, site, datasets, judgement)], candidate
    )
