"""Flows to revisions, for every segment, in a way that goes on from a checkpoint.

The flow table is never saved. A file or stream that has been read before is metered again from its start, and
the flows that the detector has had of it are passed over. Any other input goes on where the last one stopped.
"""

import hashlib
import time
from collections import Counter
from collections.abc import Callable

import numpy as np

from detector.service.stage import DetectorStage
from feature_extractor.stage import FeatureExtractor
from redshank.watch.examples import Examples
from redshank_core.features import FeatureBatch
from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT, FlowBatch, no_flows
from redshank_core.kafka.batches import Batch, FeatureHeader
from redshank_core.kafka.lateness import bring_forward
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.topics import Topic
from redshank_core.service.logs import log
from redshank_core.state import State
from sensors.service.source import FlowSource
from sensors.settings import SensorSettings

_BOOT = "watch"
_REMEMBERED_INPUTS = 1000
# An input that begins longer than this before the last one stopped is not its sequel.
_OVERLAP_SECONDS = 60


def segments_of(settings: SensorSettings) -> list[str]:
    return list(dict.fromkeys([settings.segment, *settings.vlan_segments.values()]))


def split(flows: np.ndarray, settings: SensorSettings) -> dict[str, np.ndarray]:
    """By segment."""
    if not settings.vlan_segments:
        return {settings.segment: flows}
    names, owners = segments_of(settings), np.zeros(2**16, np.uint16)
    for vlan, segment in settings.vlan_segments.items():
        owners[vlan] = names.index(segment)
    return {name: flows[owners[flows["vlan"]] == number] for number, name in enumerate(names)}


class Pipeline:
    """`publish` takes each message. `next_offset` says where one for a topic would land."""

    def __init__(
        self,
        stage: DetectorStage,
        settings: SensorSettings,
        source: FlowSource,
        publish: Callable[[Outgoing], None],
        next_offset: Callable[[Topic], int],
        sample: Callable[[str, FeatureBatch, float], None] = lambda *_: None,
    ) -> None:
        self._stage, self._settings, self._source = stage, settings, source
        self._publish, self._next_offset, self._sample = publish, next_offset, sample
        self._extractors = {name: FeatureExtractor() for name in segments_of(settings)}
        self._examples = {name: Examples() for name in self._extractors}
        self._sequences: Counter[str] = Counter()
        # Saved segments that the settings no longer name. They are kept, in case they do again.
        self._dormant: dict[str, State] = {}
        # For each input that can be known again, how many flows of each segment the detector has had.
        self._inputs: dict[str, dict[str, int]] = {}
        self._input: str | None = None
        self._begun = False
        self._extracted: Counter[str] = Counter()
        self._floor = BEFORE_INPUT
        # How far the detector has come in packet time.
        self.watermark = END_OF_INPUT
        # Goes up whenever the state changes.
        self.changes = 0
        for name in self._extractors:
            stage.restore_segment(name, None)

    def process(self, batch: FlowBatch) -> None:
        if not (self._begun or self._begin(batch)):
            return
        bring_forward(batch.flows, self._floor + 1)
        watermark = max(batch.watermark, self._floor)
        had = self._inputs[self._input] if self._input else {}
        for segment, flows in split(batch.flows, self._settings).items():
            features = self._extractors[segment].process(FlowBatch(flows, watermark))
            known = had.get(segment, 0) - self._extracted[segment]
            self._extracted[segment] += len(features)
            if known > len(features):
                continue
            had[segment] = self._extracted[segment]
            known = max(known, 0)
            self._detect(segment, FeatureBatch(features.flows[known:], features.values[known:], watermark))

    def end_input(self) -> None:
        """Closes every window and incident."""
        for segment, extractor in self._extractors.items():
            self._detect(segment, extractor.process(FlowBatch(no_flows(), END_OF_INPUT)))

    def follow_changes(self) -> None:
        """Orders and feedback. They are saved with the first revision that they bear on."""
        for change in self._stage.changes_due(idle_seconds=1):
            self._stage.apply(change)
            self.changes += 1

    def snapshot(self) -> State:
        segments = {name: self._stage.snapshot_segment(name) for name in self._extractors}
        return {
            "stage": self._stage.snapshot(),
            "segments": self._dormant | segments,
            "extractors": {name: each.snapshot() for name, each in self._extractors.items()},
            "sequences": self._sequences,
            "inputs": self._inputs,
            "input": self._input,
            "watermark": self.watermark,
        }

    def restore(self, state: State) -> None:
        self._stage.restore(state["stage"])
        for name, saved in state["segments"].items():
            if name in self._extractors:
                self._stage.restore_segment(name, saved)
            else:
                self._dormant[name] = saved
        for name in self._extractors.keys() & state["extractors"].keys():
            self._extractors[name].restore(state["extractors"][name])
        self._sequences = Counter(state["sequences"])
        self._inputs, self._input, self.watermark = state["inputs"], state["input"], state["watermark"]

    def _begin(self, batch: FlowBatch) -> bool:
        """False while the input has shown neither what it is nor when it begins."""
        if not (len(batch.flows) or (self._source.live and BEFORE_INPUT < batch.watermark < END_OF_INPUT)):
            return False
        name = None if self._source.live else self._source.fingerprint or _name_of_stream(batch.flows[0])
        begins = int(batch.flows["released"][0]) if len(batch.flows) else batch.watermark
        had = self._inputs.get(name or "", {})
        if had and name == self._input:
            self._extractors = {segment: FeatureExtractor() for segment in self._extractors}
        elif self.watermark != END_OF_INPUT and (had or begins < self.watermark - _OVERLAP_SECONDS):
            self.end_input()
        elif self.watermark != END_OF_INPUT:
            self._floor = self.watermark
        if had:
            log.info("this input has been read before; passing over what is known", flows=sum(had.values()))
        if name:
            self._inputs = dict([*self._inputs.items()][-_REMEMBERED_INPUTS:]) | {name: had}
        self._input, self._begun = name, True
        return True

    def _detect(self, segment: str, features: FeatureBatch) -> None:
        now = time.time()
        header = FeatureHeader(
            segment=segment,
            boot=_BOOT,
            sequence=self._sequences[segment],
            watermark=features.watermark,
            home_net=self._settings.home_net,
            left_sensor=now,
        )
        cause = Record(0, self._next_offset(Topic.FEATURES), now, None, None)
        messages = list(self._stage.process(Batch(header, features.flows, features.values), cause))
        for message in (*self._examples[segment].take(header, features, messages), *messages):
            self._publish(message)
        self._sample(segment, features, now)
        self._sequences[segment] += 1
        self.watermark = features.watermark
        self.changes += 1


def _name_of_stream(first: np.void) -> str:
    """A stream that begins with the same flow, to the nanosecond, is the same capture."""
    fields = ("start", "end", "src_hi", "src_lo", "dst_hi", "dst_lo", "sport", "dport", "sbytes", "dbytes")
    return hashlib.sha256(repr([int(first[name]) for name in fields]).encode()).hexdigest()[:16]
