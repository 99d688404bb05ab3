"""Reporting the gaps in a stream's sequence."""

from typing import Any

from prometheus_client import Counter

from redshank_core.flows import BEFORE_INPUT, END_OF_INPUT
from redshank_core.kafka.batches import Batch
from redshank_core.kafka.records import Record
from redshank_core.kafka.sequence import Sequence
from redshank_core.kafka.status import REMEMBERED_GAPS, Gap
from redshank_core.service.logs import log
from redshank_core.state import State

_LOST = Counter("redshank_lost_messages", "Numbered batches that never came.", ["segment"])
_REPEATS = Counter("redshank_repeated_messages", "Batches that came again, and were dropped.")


def note_gap(
    sequence: Sequence, gaps: list[State], watermark: int, batch: Batch[Any], record: Record
) -> None:
    """Move `sequence` on to the batch, and add to `gaps` if that skips any. `watermark` is the last seen."""
    header = batch.header
    lost = sequence.skip_to(header.sequence)
    if not lost:
        return
    resumes = int(batch.flows["released"][0]) if len(batch.flows) else header.watermark
    after, before = (None if at in (BEFORE_INPUT, END_OF_INPUT) else at for at in (watermark, resumes))
    gaps.append({"messages": lost, "noticed": record.time, "after": after, "before": before})
    del gaps[:-REMEMBERED_GAPS]
    _LOST.labels(header.segment).inc(lost)
    source = getattr(header, "sensor", "the extractor")
    log.warning("gap in sequence", segment=header.segment, source=source, **gaps[-1])


def is_repeat(sequence: Sequence, number: int) -> bool:
    repeat = not sequence.lacks(number)
    _REPEATS.inc(repeat)
    return repeat


def as_gaps(gaps: list[State]) -> tuple[Gap, ...]:
    return tuple(Gap(**gap) for gap in gaps)
