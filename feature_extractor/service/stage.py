"""Flow messages in, numbered feature messages out, for the segments of one partition."""

from collections.abc import Iterable, Iterator

from feature_extractor.service.merge import Merge, Merged
from feature_extractor.settings import ExtractorSettings
from feature_extractor.stage import FeatureExtractor
from redshank_core.features import FeatureBatch
from redshank_core.kafka.batches import (
    MAX_FEATURE_ROWS,
    MOVED_FROM,
    Batch,
    FeatureHeader,
    FlowHeader,
    SensorCounters,
    decode_flows,
    encode_batch,
)
from redshank_core.kafka.gaps import as_gaps
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.status import SensorStatus
from redshank_core.kafka.topics import Topic
from redshank_core.state import State

# Sensors send a heartbeat at least this often.
_HEARTBEAT_SECONDS = 1


class _Segment:
    def __init__(self, name: str, settings: ExtractorSettings) -> None:
        self.name = name
        self.merge = Merge(settings.silence_seconds)
        self.extractor = FeatureExtractor()
        # The output stream is named after the first input, so a replay names it the same.
        self.boot = ""
        self.sequence = 0
        self.home_net: tuple[str, ...] = ()
        self.written_to: int | None = None

    def messages(self, released: Iterable[Merged], partition: int, now: float) -> Iterator[Outgoing]:
        for merged in released:
            for part in _cut(self.extractor.process(merged.batch)):
                header = FeatureHeader(
                    segment=self.name,
                    boot=self.boot,
                    sequence=self.sequence,
                    watermark=part.watermark,
                    home_net=self.home_net,
                    left_sensor=min(merged.left_sensor, now),
                )
                moved = {} if self.written_to in (None, partition) else {MOVED_FROM: str(self.written_to)}
                self.sequence, self.written_to = self.sequence + 1, partition
                value = encode_batch(header, part.flows, part.values)
                yield Outgoing(Topic.FEATURES, self.name, value, partition, moved)


def _cut(batch: FeatureBatch) -> Iterator[FeatureBatch]:
    """At least one part. Each one's watermark stops short of the flows still to come."""
    for start in range(0, max(len(batch), 1), MAX_FEATURE_ROWS):
        stop = start + MAX_FEATURE_ROWS
        watermark = batch.watermark
        if stop < len(batch):
            watermark = min(watermark, int(batch.flows["released"][stop]) - 1)
        yield FeatureBatch(batch.flows[start:stop], batch.values[start:stop], watermark)


class ExtractorStage:
    model_version = None

    def __init__(self, settings: ExtractorSettings, partition: int, feature_partitions: int) -> None:
        self._settings = settings
        self._partition = partition
        # The same number on both topics, so that pinning a sensor pins its segment's detector too.
        self._output = partition % feature_partitions
        self._segments: dict[str, _Segment] = {}

    def decode(self, value: bytes | None) -> Batch[FlowHeader]:
        return decode_flows(value)

    def process(self, batch: Batch[FlowHeader], record: Record) -> Iterator[Outgoing]:
        segment = self._segments[batch.header.segment]
        segment.boot, segment.home_net = segment.boot or batch.header.boot, batch.header.home_net
        return segment.messages(segment.merge.add(batch, record), self._output, record.time)

    def changes_due(self, idle_seconds: float) -> list[State]:
        if idle_seconds <= self._settings.silence_seconds:
            return []
        return [{"silent": name} for name, each in self._segments.items() if each.merge.waits_for_the_silent]

    def apply(self, change: State) -> Iterator[Outgoing]:
        segment = self._segments[change["silent"]]
        last_seen = max((stream.last_seen for stream in segment.merge.streams.values()), default=0)
        return segment.messages(segment.merge.give_up_on_the_silent(), self._output, last_seen)

    def statuses(self, segment: str) -> Iterator[SensorStatus]:
        streams = sorted(self._segments[segment].merge.streams.values(), key=lambda stream: stream.last_seen)
        for name, latest in {stream.sensor: stream for stream in streams}.items():
            # What an earlier run lost stays on show after a restart.
            runs = [stream for stream in streams if stream.sensor == name]
            yield SensorStatus(
                name=name,
                last_seen=latest.last_seen,
                interval_seconds=_HEARTBEAT_SECONDS,
                segment=segment,
                partition=self._partition,
                live=latest.live,
                ended=latest.ended,
                counters=SensorCounters(**latest.counters),
                flows_in=latest.flows_in,
                late_flows=latest.late_flows,
                clock_skew_seconds=latest.clock_skew,
                lost_messages=sum(run.sequence.lost for run in runs),
                gaps=as_gaps([gap for run in runs for gap in run.gaps]),
            )

    def snapshot(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        """All state belongs to the segments."""

    def snapshot_segment(self, name: str) -> State:
        segment = self._segments[name]
        return {
            "merge": segment.merge.snapshot(),
            "extractor": segment.extractor.snapshot(),
            "output": [segment.boot, segment.sequence, segment.home_net, segment.written_to],
        }

    def restore_segment(self, name: str, state: State | None) -> None:
        segment = self._segments[name] = _Segment(name, self._settings)
        if state is not None:
            segment.merge.restore(state["merge"])
            segment.extractor.restore(state["extractor"])
            segment.boot, segment.sequence, segment.home_net, segment.written_to = state["output"]

    def drop_segment(self, name: str) -> None:
        del self._segments[name]
