"""Feature messages in, incidents out, for the segments of one partition."""

import time
from collections.abc import Iterable, Iterator
from collections.abc import Sequence as Several
from dataclasses import asdict, dataclass, field

from prometheus_client import Counter

from detector.service.control import Control
from detector.service.device_reports import DeviceReports
from detector.stage import Detector
from redshank_core.features import FeatureBatch
from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT
from redshank_core.kafka.alerts import alert_message
from redshank_core.kafka.batches import Batch, FeatureHeader, decode_features
from redshank_core.kafka.gaps import as_gaps, is_repeat, note_gap
from redshank_core.kafka.lateness import bring_forward
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.sequence import Sequence
from redshank_core.kafka.status import SegmentStatus, Status
from redshank_core.state import State

_REMEMBERED_STREAMS = 8
_SCORED = Counter("redshank_flows_scored", "Flows scored by this process.", ["segment"])
_INCIDENTS = Counter("redshank_incident_revisions", "Revisions published.", ["kind", "severity", "status"])
_SCORED_WITHIN = Counter(
    "redshank_flows_scored_within", "Flows scored at most this long after leaving their sensor.", ["seconds"]
)
_DELAY_LIMITS = (0.1, 0.25, 0.5, 1, 2, 5, 30)


@dataclass
class _Input:
    """What has come for one segment."""

    # By boot. There is a new one only if the extractors have lost their state.
    sequences: dict[str, Sequence] = field(default_factory=dict)
    gaps: list[State] = field(default_factory=list)
    watermark: int = BEFORE_INPUT
    flows_scored: int = 0
    last_seen: float = 0


class DetectorStage:
    def __init__(self, detector: Detector, partition: int, controls: Several[Control] = ()) -> None:
        self._detector = detector
        self._partition = partition
        self._controls = {control.name: control for control in controls}
        self._inputs: dict[str, _Input] = {}
        self._devices = DeviceReports()

    @property
    def model_version(self) -> str:
        return self._detector.scorer.bundle.version

    def decode(self, value: bytes | None) -> Batch[FeatureHeader]:
        return decode_features(value)

    def process(self, batch: Batch[FeatureHeader], record: Record) -> Iterator[Outgoing]:
        header, seen = batch.header, self._inputs[batch.header.segment]
        sequence = seen.sequences.setdefault(header.boot, Sequence())
        if len(seen.sequences) > _REMEMBERED_STREAMS:
            del seen.sequences[next(iter(seen.sequences))]
        note_gap(sequence, seen.gaps, seen.watermark, batch, record)
        is_latest = header.sequence == sequence.next
        if is_repeat(sequence, header.sequence):
            return
        # A replayed batch must not leave open a segment that had ended, nor end one that has gone on.
        watermark = header.watermark if is_latest else seen.watermark
        if seen.watermark != END_OF_INPUT:
            bring_forward(batch.flows, seen.watermark + 1)
            watermark = max(watermark, seen.watermark)
        features = FeatureBatch(batch.flows, batch.values, watermark)
        incidents = self._detector.process(header.segment, header.home, features).incidents
        # Only now, so that a batch on which the detector failed can be replayed.
        sequence.take(header.sequence)
        seen.watermark, seen.last_seen = watermark, record.time
        seen.flows_scored += len(features)
        _measure(header, len(features))
        for number, incident in enumerate(incidents):
            _INCIDENTS.labels(incident.kind, incident.severity, incident.status).inc()
            yield alert_message(incident, f"{header.segment}/{header.boot}/{header.sequence}/{number}")

    def changes_due(self, idle_seconds: float) -> list[State]:
        due = {name: control.due(self._detector) for name, control in self._controls.items()}
        return [{"control": name, "change": change} for name, change in due.items() if change is not None]

    def apply(self, change: State) -> Iterable[Outgoing]:
        self._controls[change["control"]].apply(self._detector, change["change"])
        return ()

    def statuses(self, segment: str) -> Iterator[Status]:
        seen = self._inputs[segment]
        yield from self._devices.due(self._detector, segment, ended=seen.watermark == END_OF_INPUT)
        yield SegmentStatus(
            name=segment,
            last_seen=seen.last_seen,
            partition=self._partition,
            flows_scored=seen.flows_scored,
            packet_time=None if seen.watermark in (BEFORE_INPUT, END_OF_INPUT) else seen.watermark,
            model_version=self.model_version,
            lost_messages=sum(sequence.lost for sequence in seen.sequences.values()),
            gaps=as_gaps(seen.gaps),
        )

    def snapshot(self) -> State:
        controls = {name: control.snapshot() for name, control in self._controls.items()}
        return {"window": self._detector.snapshot_window(), "controls": controls}

    def restore(self, state: State) -> None:
        for name, control in self._controls.items():
            if name in state["controls"]:
                control.restore(self._detector, state["controls"][name])
        self._detector.restore_window(state["window"])

    def snapshot_segment(self, name: str) -> State:
        return {"input": asdict(self._inputs[name]), "detector": self._detector.snapshot_segment(name)}

    def restore_segment(self, name: str, state: State | None) -> None:
        self._inputs[name] = _Input()
        if state is not None:
            self._detector.restore_segment(name, state["detector"])
            sequences = {boot: Sequence(**saved) for boot, saved in state["input"]["sequences"].items()}
            self._inputs[name] = _Input(**state["input"] | {"sequences": sequences})

    def drop_segment(self, name: str) -> None:
        del self._inputs[name]
        self._detector.drop_segment(name)


def _measure(header: FeatureHeader, flows: int) -> None:
    """The only use of the clock here, and no result depends on it."""
    if flows:
        delay = time.time() - header.left_sensor
        _SCORED.labels(header.segment).inc(flows)
        for limit in _DELAY_LIMITS:
            _SCORED_WITHIN.labels(str(limit)).inc(flows if delay <= limit else 0)
