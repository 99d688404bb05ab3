"""The stages chained in one process, with no broker."""

from collections.abc import Iterator, Sequence

from feature_extractor.stage import FeatureExtractor
from redshank_core.features import FeatureBatch
from redshank_core.flows import END_OF_INPUT, FlowBatch, concat
from sensors.replay import Replay
from sensors.settings import SensorSettings

# Each call into a stage has a fixed cost, and a megabyte of video holds only a few flows.
_FLOWS_PER_BATCH = 4096


def features_of(replay: Replay) -> Iterator[FeatureBatch]:
    """The last batch has the watermark END_OF_INPUT."""
    extractor = FeatureExtractor()
    parts, count = [], 0
    for batch in replay.batches():
        if len(batch.flows) or batch.watermark == END_OF_INPUT:
            parts.append(batch.flows)
            count += len(batch.flows)
        if count >= _FLOWS_PER_BATCH or batch.watermark == END_OF_INPUT:
            flows = concat(parts) if len(parts) > 1 else parts[0]
            parts, count = [], 0
            yield extractor.process(FlowBatch(flows, batch.watermark))


def read_features(paths: Sequence[str]) -> Iterator[FeatureBatch]:
    """Files to features under the default settings. A damaged file raises InputError at the end."""
    replay = Replay([str(path) for path in paths], SensorSettings())
    yield from features_of(replay)
    replay.problems.raise_errors()
