"""The flows that a mark keeps. Kafka has all features for days; `watch` stores those of new incidents."""

from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from redshank_core.features import FeatureBatch
from redshank_core.feedback.actions import MAX_EXAMPLES
from redshank_core.feedback.involvement import flows_of
from redshank_core.flows import END_OF_INPUT
from redshank_core.incident import Incident, Status
from redshank_core.kafka.batches import MAX_FEATURE_ROWS, Batch, FeatureHeader
from redshank_core.kafka.local import features_message
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic

_RECENT_FLOWS = 2048


class Examples:
    """For one segment."""

    def __init__(self) -> None:
        self._recent: deque[FeatureBatch] = deque()
        self._count = 0

    def take(
        self, header: FeatureHeader, batch: FeatureBatch, messages: Sequence[Outgoing]
    ) -> Iterator[Outgoing]:
        """A message for the features topic, if `messages` open any incident of which flows are at hand."""
        revisions = (each.value or b"" for each in messages if each.topic in (Topic.ALERTS, Topic.SUPPRESSED))
        opened = [each for each in map(Incident.model_validate_json, revisions) if each.status is Status.OPEN]
        if opened:
            recent = FeatureBatch.join([*self._recent, batch])
            share = max(min(MAX_EXAMPLES, MAX_FEATURE_ROWS // len(opened)), 1)
            own = [np.flatnonzero(flows_of(each, recent.flows))[:share] for each in opened[:MAX_FEATURE_ROWS]]
            if len(rows := np.unique(np.concatenate(own))):
                yield features_message(Batch(header, recent.flows[rows], recent.values[rows]))
        self._remember(batch)

    def _remember(self, batch: FeatureBatch) -> None:
        if batch.watermark == END_OF_INPUT:
            self._recent, self._count = deque(), 0
        elif len(batch):
            # Copies, or a flood's whole batch would stay in memory.
            flows, values = batch.flows[-_RECENT_FLOWS:].copy(), batch.values[-_RECENT_FLOWS:].copy()
            self._recent.append(FeatureBatch(flows, values, batch.watermark))
            self._count += len(flows)
            while self._count > _RECENT_FLOWS:
                self._count -= len(self._recent.popleft())
