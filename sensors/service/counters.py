"""What a sensor says of itself, in every batch and as metrics."""

import time
from collections.abc import Iterator

import numpy as np
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from redshank_core.flows import Missing, TcpFlag
from redshank_core.kafka.batches import SensorCounters
from sensors.service.source import Condition
from sensors.service.spool import Spool

_RECENT_CONVERSATIONS = 200
_FEWEST_CONVERSATIONS = 20
_GAUGES = {
    "spool_bytes": "Disk that undelivered batches take.",
    "idle_seconds": "Time since the last packet or record.",
}
_COUNTERS = {
    "packets": "Packets captured.",
    "records": "Flow records read.",
    "kernel_drops": "Packets that the kernel dropped.",
    "spool_drops": "Flows that a full spool dropped.",
    "lost_logs": "Files of a followed log whose last rows could not be read.",
    "evicted": "Flows emitted early from a full table.",
    "clock_steps": "Times that the clock stepped back.",
    "restarts": "Times that the capture was started again.",
}


class SegmentCounts:
    def __init__(self) -> None:
        self.flows = 0
        self._one_way = np.zeros(0, bool)

    def add(self, flows: np.ndarray) -> None:
        self.flows += len(flows)
        # A side that sends data has been answered, unlike a scanner or a flood: did we see the other side?
        pushed = (flows["src_flags"] | flows["dst_flags"]) & TcpFlag.PSH != 0
        talks = pushed & (flows["missing"] & Missing.TCP_FLAGS == 0)
        one_way = ((flows["spkts"] == 0) | (flows["dpkts"] == 0))[talks]
        self._one_way = np.concatenate([self._one_way, one_way])[-_RECENT_CONVERSATIONS:]

    @property
    def one_way_share(self) -> float:
        return float(self._one_way.mean()) if len(self._one_way) >= _FEWEST_CONVERSATIONS else 0


class Counters(Collector):
    def __init__(self, condition: Condition, spool: Spool | None, segments: list[str]) -> None:
        self._condition = condition
        self._spool = spool
        self.segments = {name: SegmentCounts() for name in segments}
        self._input, self._input_at = 0, time.monotonic()

    def of(self, segment: str) -> SensorCounters:
        condition, tally, spool = self._condition, self._condition.tally, self._spool
        if tally.packets + tally.records != self._input:
            self._input, self._input_at = tally.packets + tally.records, time.monotonic()
        return SensorCounters(
            packets=tally.packets,
            records=tally.records,
            flows=self.segments[segment].flows,
            kernel_drops=condition.kernel_drops,
            spool_drops=spool.dropped_flows if spool else 0,
            spool_bytes=spool.bytes if spool else 0,
            lost_logs=condition.lost_logs,
            evicted=tally.evicted,
            clock_steps=tally.clock_steps,
            restarts=condition.restarts,
            skipped={reason[:100]: count for reason, count in tally.skipped.copy().most_common(64)},
            idle_seconds=int(time.monotonic() - self._input_at),
            one_way_share=self.segments[segment].one_way_share,
            problem=condition.problem[:300],
        )

    def collect(self) -> Iterator[Metric]:
        whole = self.of(next(iter(self.segments)))
        for family, described in ((CounterMetricFamily, _COUNTERS), (GaugeMetricFamily, _GAUGES)):
            for name, meaning in described.items():
                yield family(f"redshank_sensor_{name}", meaning, value=getattr(whole, name))
        skipped = CounterMetricFamily("redshank_sensor_skipped", "Input left out.", labels=["reason"])
        for reason, count in whole.skipped.items():
            skipped.add_metric([reason], count)
        flows = CounterMetricFamily("redshank_sensor_flows", "Flows published.", labels=["segment"])
        one_way = GaugeMetricFamily(
            "redshank_sensor_one_way_share", "Recent TCP conversations seen one way only.", labels=["segment"]
        )
        for segment, counts in self.segments.items():
            flows.add_metric([segment], counts.flows)
            one_way.add_metric([segment], counts.one_way_share)
        yield from (skipped, flows, one_way)
