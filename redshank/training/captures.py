"""Labelled rows from captures, through the same stages that detection uses."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from redshank.pipeline import features_of, read_features
from redshank.training.label_file import IGNORED, Captures
from redshank_core.errors import InputError
from redshank_core.model.inputs import INPUT_WIDTH, model_inputs
from sensors.replay import Replay
from sensors.settings import SensorSettings
from trainer.data.rows import Part, Source

Labelled = tuple[np.ndarray, np.ndarray]


def capture_parts(path: Path, entry: Captures, notify: Callable[[str], None]) -> Iterator[Part]:
    source = Source(
        name=entry.name or path.name, credit=entry.credit, terms=entry.terms, labels=entry.labelled_by
    )
    group = str(path.parent if entry.device_per_folder else path)
    labelled: Iterable[Labelled] = _label_flows(path, entry, notify)
    if entry.sample:
        labelled = [sample_classes(labelled, entry.sample)]
    for values, category in labelled:
        yield Part(values, category, source, group)


def sample_classes(labelled: Iterable[Labelled], limit: int) -> Labelled:
    """An even draw of at most `limit` rows a class, in their order, in memory that the limit bounds."""
    random = np.random.default_rng(0)
    values, category, lots = np.zeros((0, INPUT_WIDTH), np.float32), np.zeros(0, int), np.zeros(0)
    for more_values, more_category in labelled:
        values, category = np.concatenate([values, more_values]), np.concatenate([category, more_category])
        lots = np.concatenate([lots, random.random(len(more_category))])
        kept = np.zeros(len(lots), bool)
        for code in np.unique(category):
            (members,) = np.nonzero(category == code)
            kept[members[np.argsort(lots[members])[:limit]]] = True
        values, category, lots = values[kept], category[kept], lots[kept]
    return values, category


def _label_flows(path: Path, entry: Captures, notify: Callable[[str], None]) -> Iterator[Labelled]:
    relative = any(isinstance(moment, float) for rule in entry.rule for moment in (rule.start, rule.end))
    first_start = _first_start(path) if relative else 0
    hits = np.zeros(len(entry.rule), int)
    labelled = 0
    replay = Replay([str(path)], SensorSettings())
    for batch in features_of(replay):
        category = np.full(len(batch), entry.label)
        undecided = np.ones(len(batch), bool)
        for number, rule in enumerate(entry.rule):
            matched = undecided & rule.matches(batch.flows, first_start)
            category[matched] = rule.label
            undecided &= ~matched
            hits[number] += matched.sum()
        kept = category != IGNORED
        labelled += int(kept.sum())
        yield model_inputs(batch.values[kept], batch.flows[kept]), category[kept]
    replay.problems.raise_errors()
    for warning in replay.problems.warnings:
        notify(warning)
    for number in np.flatnonzero(hits == 0).tolist():
        problem = f"rule {number + 1} matches no flow of {path}"
        # The attack that the rule was meant for would be learnt under the other label.
        if IGNORED not in (entry.label, entry.rule[number].label):
            raise InputError(f"{problem}; check its addresses and times")
        notify(problem)
    if not labelled:
        notify(f"{path}: has no labelled flow")


def _first_start(path: Path) -> int:
    """Flows come in the order of their release, so the earliest need not be the first."""
    return min(
        (int(batch.flows["start"].min()) for batch in read_features([str(path)]) if len(batch)), default=0
    )
