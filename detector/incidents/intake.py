"""Found flows on their way into a case."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from detector.context.exclusions import Exclusions
from detector.context.flows import Flow, Flows, has_server_name
from detector.detection import Detection, Findings
from detector.incidents.case import Case
from detector.incidents.evidence import sample_flows
from redshank_core.flows import concat
from redshank_core.incident import MAX_SAMPLE_FLOWS, Kind
from redshank_core.model.inputs import model_inputs
from redshank_core.names import is_address, words_of

_MAX_TEXTS, _MAX_NAMES = 4, 8


@dataclass(frozen=True)
class Found:
    """One detection's findings in a batch, with that batch's flows, flow records and features."""

    detection: Detection
    findings: Findings
    order: int
    flows: Flows
    records: np.ndarray
    features: np.ndarray

    def runs(self) -> Iterator["Run"]:
        keys = self.findings.keys
        if (keys == keys[0]).all():
            yield Run(self, np.arange(len(keys)))
            return
        order = np.argsort(keys, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(keys[order])) + 1):
            yield Run(self, rows)


class Run:
    """The found flows of one key, in order."""

    def __init__(self, found: Found, rows: np.ndarray) -> None:
        self.found, self.rows = found, rows
        flows = found.findings.flows
        self.seconds, self.positions = flows.second[rows], flows.position[rows]
        self.key = int(found.findings.keys[rows[0]])
        self.rank = (int(self.positions[0]), found.order, int(rows[0]))

    def __lt__(self, other: "Run") -> bool:
        return self.rank < other.rank

    @cached_property
    def flow(self) -> Flow:
        return Flow(self.found.findings.flows, self.rows[0])

    @property
    def first_ns(self) -> int:
        """With the flows that led up to it."""
        earlier = self.found.findings.earlier
        starts = () if earlier is None else earlier.views["start_ns"][earlier.triggers == self.rows[0]]
        return int(min((self.flow.start_ns, *starts)))

    def split(self, count: int) -> tuple["Run | None", "Run | None"]:
        if count in (0, len(self.rows)):
            return (self, None) if count else (None, self)
        return Run(self.found, self.rows[:count]), Run(self.found, self.rows[count:])

    def split_before(self, position: int) -> tuple["Run | None", "Run | None"]:
        return (
            (None, self)
            if self.rank[0] >= position
            else self.split(int(self.positions.searchsorted(position)))
        )

    def split_at_silence(self, seconds: int) -> tuple["Run | None", "Run | None"]:
        if self.seconds[-1] - self.seconds[0] <= seconds:
            return self, None
        (gaps,) = np.nonzero(np.diff(self.seconds) > seconds)
        return self.split(int(gaps[0]) + 1 if len(gaps) else len(self.rows))


def _inputs(features: np.ndarray, records: np.ndarray) -> list[float | None]:
    """As JSON values, with the features in their full precision."""
    rest = model_inputs(features, records)[0, features.shape[1] :].astype(float).round(4)
    return [value if math.isfinite(value) else None for value in (*features[0].tolist(), *rest.tolist())]


def take_in(case: Case, runs: list[Run], exclusions: Exclusions) -> None:
    """Add the runs of one batch to the case, in the order of their flows."""
    several, runs = len(runs) > 1, _joined(runs)
    parts = [part for run in runs for part in _parts(run)]
    batch = runs[0].found
    for views, index, since in parts:
        _exclude(case, batch.flows, views, index, since, exclusions)
    if case.accepted:
        case.totals["seen"] = max(int(run.seconds[-1]) for run in runs)
        return
    views, index, _ = parts[0]
    if several or len(parts) > 1:
        views = concat([views.take(index) for views, index, _ in parts])
        # What led up to a flow comes before it.
        index = np.lexsort((views["standing"] == 0, views["position"]))
    own = index[views["standing"][index] == 0]
    if len(case.samples) < MAX_SAMPLE_FLOWS:
        _add_samples(case, batch.records, views["position"][own])
    _add_names(case, batch.records, views["position"][own], views["receiver_lo"][own])
    if (surest := case.add(views, index)) >= 0:
        case.features = _inputs(batch.features[[surest]], batch.records[[surest]])
    for run in runs:
        for name, values in run.found.findings.notes.items():
            _add_note(case, name, values if len(values) == len(run.rows) else values[run.rows])


def _exclude(
    case: Case, flows: Flows, views: np.ndarray, index: np.ndarray, since: np.ndarray, exclusions: Exclusions
) -> None:
    ruling = case.number, case.accepted, case.kind in (Kind.SCAN, Kind.FLOOD)
    exclusions.add(views, index, since, *ruling)
    if views is not flows.views:
        # A detection may have turned a flow round. The device has learnt it as it went.
        positions = views["position"][index].astype(np.int64)
        turned = (views["standing"][index] == 0) & (views["sender"][index] != flows.sender[positions])
        exclusions.add(flows.views, positions[turned], since[turned], *ruling)


def _add_names(case: Case, records: np.ndarray, positions: np.ndarray, receivers: np.ndarray) -> None:
    named = has_server_name(records["name_source"][positions])
    if not named.any():
        return
    positions = positions[named]
    turned = records["dst_lo"][positions].view(np.int64) != receivers[named]
    counted = Counter(zip(records["names"][positions].tolist(), turned.tolist(), strict=True))
    for (text, side), flows in counted.items():
        for name in (each for each in words_of(text)[:1] if not is_address(each)):
            kept = name in case.names or len(case.names) < _MAX_NAMES
            case.names.setdefault(name if kept else "", [0, 0])[side] += flows


def _add_note(case: Case, name: str, values: np.ndarray) -> None:
    if values.dtype.kind != "S":
        before = case.notes.get(name, 0)
        case.notes[name] = (
            before + np.count_nonzero(values) if values.dtype == bool else max(before, values.max().item())
        )
    elif len(texts := case.texts.setdefault(name, [])) < _MAX_TEXTS:
        changes = values[np.append(True, values[1:] != values[:-1])]
        entries = (entry for each in dict.fromkeys(changes.tolist()) for entry in words_of(each))
        texts[:] = list(dict.fromkeys([*texts, *entries]))[:_MAX_TEXTS]


def _joined(runs: list[Run]) -> list[Run]:
    """One for each set of findings, as a whole fleet may share a case."""
    groups = ([*group] for _, group in groupby(runs, lambda run: run.found.order))
    return [
        Run(first.found, np.sort(np.concatenate([run.rows for run in (first, *rest)]))) if rest else first
        for first, *rest in groups
    ]


def _parts(run: Run) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    findings = run.found.findings
    if findings.earlier is not None and len(findings.earlier.triggers):
        triggers, views = findings.earlier
        places = run.rows.searchsorted(triggers).clip(max=len(run.rows) - 1)
        if len(index := np.flatnonzero(run.rows[places] == triggers)):
            yield views, index, findings.since[triggers[index]]
    yield findings.flows.views, findings.flows.index[run.rows], findings.since[run.rows]


def _add_samples(case: Case, records: np.ndarray, positions: np.ndarray) -> None:
    chosen = records.take(positions[: MAX_SAMPLE_FLOWS - len(case.samples)])
    if not case.samples:
        case.vlan, case.family = int(chosen["vlan"][0]), int(chosen["family"][0])
    case.samples += sample_flows(chosen)
