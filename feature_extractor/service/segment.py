"""One segment's merged flows as numbered messages of features."""

import hashlib
from collections.abc import Iterable, Iterator

from feature_extractor.service.merge import Merge, Merged
from feature_extractor.settings import ExtractorSettings
from feature_extractor.stage import LARGEST_GROUP, FeatureExtractor
from redshank_core.features import FeatureBatch
from redshank_core.flows import FlowBatch
from redshank_core.kafka.batches import MAX_FEATURE_ROWS, MOVED_FROM, FeatureHeader, encode_batch
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic


class Segment:
    def __init__(self, name: str, settings: ExtractorSettings) -> None:
        self.name = name
        self.merge = Merge(settings.silence_seconds)
        self.extractor = FeatureExtractor()
        # Named after the first input's place and time: the same in a replay, and new if state has been lost.
        self.boot = ""
        self.sequence = 0
        self.home_net: tuple[str, ...] = ()
        self.written_to: int | None = None

    def renumber(self) -> None:
        self.boot = hashlib.sha256(f"{self.boot}/{self.merge.last_heard}".encode()).hexdigest()[:24]
        self.sequence = 0

    def give_up_on_the_silent(self, partition: int) -> Iterator[Outgoing]:
        return self.messages(self.merge.give_up_on_the_silent(), partition, self.merge.last_heard)

    def end(self, partition: int) -> Iterator[Outgoing]:
        return self.messages(self.merge.end(), partition, self.merge.last_heard)

    def messages(self, released: Iterable[Merged], partition: int, now: float) -> Iterator[Outgoing]:
        for merged in released:
            for part in self._features(merged.batch):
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

    def _features(self, batch: FlowBatch) -> Iterator[FeatureBatch]:
        """A group at a time: features take more memory than their flows."""
        for rows, watermark in _cut(batch, LARGEST_GROUP):
            features = self.extractor.process(FlowBatch(batch.flows[rows], watermark))
            for part, reached in _cut(features, MAX_FEATURE_ROWS):
                yield FeatureBatch(features.flows[part], features.values[part], reached)


def _cut(batch: FlowBatch | FeatureBatch, rows: int) -> Iterator[tuple[slice, int]]:
    """At least one part. Each one's watermark stops short of the flows still to come."""
    released = batch.flows["released"]
    for stop in range(rows, len(released), rows):
        yield slice(stop - rows, stop), min(batch.watermark, int(released[stop]) - 1)
    yield slice(max(len(released) - 1, 0) // rows * rows, None), batch.watermark
