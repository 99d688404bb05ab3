"""Flow messages in, numbered feature messages out, for the segments of one partition."""

from collections.abc import Iterator

from feature_extractor.service.segment import Segment
from feature_extractor.settings import ExtractorSettings
from redshank_core.kafka.batches import Batch, FlowHeader, SensorCounters, decode_flows
from redshank_core.kafka.gaps import as_gaps
from redshank_core.kafka.records import Outgoing, Record
from redshank_core.kafka.status import SensorStatus
from redshank_core.state import State

# Sensors send a heartbeat at least this often.
_HEARTBEAT_SECONDS = 1
# Flows that may wait for a slower sensor: on a whole partition, and on a segment whatever the others hold.
MAX_WAITING_FLOWS = 262_144
LEAST_WAITING_FLOWS = 1024


class ExtractorStage:
    model_version = None

    def __init__(self, settings: ExtractorSettings, partition: int, feature_partitions: int) -> None:
        self._settings = settings
        self._partition = partition
        # The same number on both topics, so that pinning a sensor pins its segment's detector too.
        self._output = partition % feature_partitions
        self._segments: dict[str, Segment] = {}
        # Only the segments that have flows waiting, and those that wait for a silent sensor.
        self._waiting_rows: dict[str, int] = {}
        self._stranded: set[str] = set()
        self._reported: dict[str, dict[str, SensorStatus]] = {}
        self._latest_time = 0.0

    def decode(self, value: bytes | None) -> Batch[FlowHeader]:
        return decode_flows(value)

    def process(self, batch: Batch[FlowHeader], record: Record) -> Iterator[Outgoing]:
        header, segment = batch.header, self._segments[batch.header.segment]
        self._latest_time = record.time
        if segment.name in self._stranded and self._overdue(segment, record.time):
            yield from segment.give_up_on_the_silent(self._output)
        segment.boot = segment.boot or f"{header.boot[:32]}.{record.partition}.{record.offset}"
        segment.home_net = header.home_net
        others = sum(rows for name, rows in self._waiting_rows.items() if name != segment.name)
        released = segment.merge.add(batch, record, max(MAX_WAITING_FLOWS - others, LEAST_WAITING_FLOWS))
        yield from segment.messages(released, self._output, record.time)
        self._note(segment)

    def changes_due(self, idle_seconds: float) -> list[State]:
        """These only bring forward what the segment's next message would do, if one ever came."""
        idle = idle_seconds > self._settings.silence_seconds
        names = (
            name for name in self._stranded if idle or self._overdue(self._segments[name], self._latest_time)
        )
        return [{"silent": name} for name in sorted(names)]

    def apply(self, change: State) -> Iterator[Outgoing]:
        segment = self._segments[change["silent"]]
        yield from segment.give_up_on_the_silent(self._output)
        self._note(segment)

    def statuses(self, segment: str) -> list[SensorStatus]:
        """Only those with news, so that a retired sensor can be forgotten."""
        before = self._reported[segment]
        now = self._reported[segment] = {status.name: status for status in self._sensors(segment)}
        return [status for name, status in now.items() if status != before.get(name)]

    def _overdue(self, segment: Segment, time: float) -> bool:
        return time - segment.merge.last_heard > self._settings.silence_seconds

    def _note(self, segment: Segment) -> None:
        self._waiting_rows.pop(segment.name, None)
        self._stranded.discard(segment.name)
        if rows := segment.merge.waiting_rows:
            self._waiting_rows[segment.name] = rows
        if segment.merge.waits_for_the_silent:
            self._stranded.add(segment.name)

    def _sensors(self, segment: str) -> Iterator[SensorStatus]:
        streams = sorted(self._segments[segment].merge.streams.values(), key=lambda stream: stream.last_seen)
        for name, latest in {stream.sensor: stream for stream in streams if stream.last_seen}.items():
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
        segment = self._segments[name] = Segment(name, self._settings)
        if state is not None:
            segment.merge.restore(state["merge"])
            segment.extractor.restore(state["extractor"])
            segment.boot, segment.sequence, segment.home_net, segment.written_to = state["output"]
        self._note(segment)
        self._reported[name] = {status.name: status for status in self._sensors(name)}

    def drop_segment(self, name: str) -> None:
        del self._segments[name], self._reported[name]
        self._waiting_rows.pop(name, None)
        self._stranded.discard(name)
