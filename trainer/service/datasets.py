"""What a candidate learns from, and what it is examined on. No verdict of a model is a label here."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from redshank_core.errors import InputError
from redshank_core.feedback.actions import Action, Mark, standing
from redshank_core.feedback.involvement import flows_near
from redshank_core.flows import SECOND
from redshank_core.incident import Incident, Status
from redshank_core.kafka.status import SegmentStatus
from redshank_core.vocabulary import CATEGORIES, NORMAL
from trainer.data.rows import NO_GROUP, Part, Rows, Source, collect
from trainer.data.split import split_rows
from trainer.service.rehearsal import rehearsal_part
from trainer.service.settings import RetrainerSettings

_HELD_OUT = 0.2
_SITE_GROUPS = 50
# A mark's few flows are repeated up to this many, or they would drown.
_ROWS_PER_MARK = 200
_SITE = Source(name="This site's quiet traffic", terms="The site's own", labels="presumed benign")
_MARKED = Source(name="Marked incidents", terms="The site's own", labels="the site's analysts'")


@dataclass(frozen=True)
class Datasets:
    training: Rows
    # Each segment's latest presumed-benign flows, and attacks of the base data. Neither is in `training`.
    later_benign: np.ndarray
    attacks: np.ndarray
    attack_category: np.ndarray


def judged_until(samples: np.ndarray, segment: SegmentStatus) -> float:
    """In packet time. A segment that had ended may have gone on since, with no detector running."""
    if segment.packet_time is not None:
        return segment.packet_time
    judged = (samples["segment"] == segment.name.encode()) & (samples["stored"] <= segment.last_seen)
    return float(samples["end"][judged].max(initial=0) / SECOND)


def presumed_benign(
    samples: np.ndarray,
    clocks: Mapping[str, float],
    incidents: Iterable[Incident],
    feedback: Iterable[Action],
    settings: RetrainerSettings,
) -> np.ndarray:
    """`clocks` says how far each segment has been judged; `incidents` are the latest revisions."""
    cleared = {mark.incident for mark in _marks(feedback) if not mark.attack}
    suspect = [each for each in incidents if each.id not in cleared]
    parts = [samples[:0]]
    for segment, clock in clocks.items():
        rows = samples[samples["segment"] == segment.encode()]
        rows = rows[rows["end"] / SECOND <= clock - settings.benign_after_hours * 3600]
        near = np.zeros(len(rows), bool)
        for incident in (each for each in suspect if each.segment == segment):
            if incident.status is not Status.CLOSED:
                incident = incident.model_copy(update={"last_seen": incident.last_seen.replace(9996)})
            near |= flows_near(incident, rows, settings.incident_margin_hours * 3600)
        parts.append(rows[~near])
    return np.concatenate(parts)


def gather(
    base: Rows, benign: np.ndarray, feedback: Iterable[Action], settings: RetrainerSettings
) -> Datasets:
    if len(benign) < settings.min_rows:
        raise InputError(
            f"only {len(benign):,} flows can be presumed benign so far, and retrainer.min_rows is "
            f"{settings.min_rows:,}; a flow must be {settings.benign_after_hours:g} hours old"
        )
    later = np.zeros(len(benign), bool)
    for segment in np.unique(benign["segment"]):
        own = benign["segment"] == segment
        later |= own & (benign["end"] >= np.quantile(benign["end"][own], 1 - _HELD_OUT, method="higher"))
    # Only rows in groups are calibrated as real traffic.
    lots = np.array_split(benign["values"][~later], _SITE_GROUPS)
    site = [Part(values, np.full(len(values), NORMAL), _SITE, str(at)) for at, values in enumerate(lots)]
    base = _extended(base, np.arange(len(base)), [rehearsal_part()])
    # The same seed each time, so that no ancestor that was retrained here has seen these either.
    split = split_rows(base, _HELD_OUT, seed=0)
    attacks = split.validation[base.category[split.validation] != NORMAL]
    training = _extended(base, split.training, [*site, *_marked_parts(feedback)])
    return Datasets(training, benign["values"][later], base.values[attacks], base.category[attacks])


def _extended(rows: Rows, kept: np.ndarray, parts: list[Part]) -> Rows:
    more = collect(parts)
    group = np.where(more.group == NO_GROUP, NO_GROUP, more.group + rows.group.max() + 1)
    return Rows(
        np.concatenate([rows.values[kept], more.values]),
        np.concatenate([rows.category[kept], more.category]),
        np.concatenate([rows.group[kept], group]),
        [*rows.sources, *more.sources],
    )


def _marks(feedback: Iterable[Action]) -> list[Mark]:
    return [each for each in standing(feedback) if isinstance(each, Mark)]


def _marked_parts(feedback: Iterable[Action]) -> Iterator[Part]:
    for mark in _marks(feedback):
        if mark.examples and (mark.category or not mark.attack):
            values = np.resize(mark.values, (_ROWS_PER_MARK, mark.values.shape[1]))
            code = CATEGORIES.index(mark.category) if mark.category else NORMAL
            yield Part(values, np.full(len(values), code), _MARKED)
