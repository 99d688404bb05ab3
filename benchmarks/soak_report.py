"""The soak's figures, and its verdict."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from redshank_core.kafka.overview import Overview

_MOST_GROWTH = 1.1


@dataclass(frozen=True)
class Outcome:
    # What went in, by segment: a capture's packets, or a log's rows.
    packets: Mapping[str, int]
    rows: Mapping[str, int]
    # The version that was rolled out.
    version: str
    overview: Overview
    # Each surviving process's megabytes, turn by turn.
    memory: Mapping[str, Sequence[float]]


def report(outcome: Outcome) -> int:
    """Prints the figures and what went wrong, and returns the exit status."""
    faults = [*_report_flows(outcome), *_report_losses(outcome), *_report_memory(outcome)]
    for fault in faults:
        print(f"Target missed: {fault}", file=sys.stderr)
    return 1 if faults else 0


def _report_flows(outcome: Outcome) -> Iterator[str]:
    print("\n| Segment | Flows in | Flows scored | Last model |\n|---|---|---|---|")
    counted = {sensor.segment: sensor.counters for sensor in outcome.overview.sensors}
    ends = {segment.name: segment for segment in outcome.overview.segments}
    for name, flows in {**{name: counted[name].flows for name in outcome.packets}, **outcome.rows}.items():
        end = ends[name]
        print(f"| {name} | {flows:,} | {end.flows_scored:,} | {end.model_version} |")
        if (end.flows_scored, end.model_version) != (flows, outcome.version):
            yield f"{name} scores every flow once, and ends on {outcome.version}"
    for name, packets in outcome.packets.items():
        if counted[name].packets != packets or counted[name].skipped:
            yield f"{name} has every packet in a flow"


def _report_losses(outcome: Outcome) -> Iterator[str]:
    for problem in outcome.overview.problems:
        if problem.lost and problem.kind != "topic_replaced":
            yield f"status shows no loss ({problem.subject}: {problem.text})"


def _report_memory(outcome: Outcome) -> Iterator[str]:
    print("\n| Peak resident MB | First third | Second third | Last third |\n|---|---|---|---|")
    for role, samples in outcome.memory.items():
        third = len(samples) // 3
        peaks = max(samples[:third]), max(samples[third:-third]), max(samples[-third:])
        print(f"| {role} | {' | '.join(f'{peak:.0f}' for peak in peaks)} |")
        if peaks[2] > _MOST_GROWTH * max(peaks[:2]):
            yield f"the {role}'s memory stays flat"
