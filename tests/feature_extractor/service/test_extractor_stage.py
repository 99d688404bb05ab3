from feature_extractor.service.stage import ExtractorStage
from feature_extractor.settings import ExtractorSettings
from redshank_core.kafka.batches import MAX_FEATURE_ROWS, MOVED_FROM, decode_features
from redshank_core.state import decode_state, encode_state
from tests.redshank_core.kafka.builders import flow_batch, record


def stage(state=None, partition=0):
    made = ExtractorStage(ExtractorSettings(), partition, feature_partitions=2)
    made.restore_segment("home", state and decode_state(state))
    return made


def inputs():
    """Each second's flows come over two batches, and need more than one message of features."""
    for number in range(6):
        second = 100 + number // 2
        yield flow_batch(number, second - 1 + number % 2, *[second] * MAX_FEATURE_ROWS), record(number)


def test_a_replay_from_any_checkpoint_gives_the_same_bytes():
    first, outputs, checkpoints = stage(), [], []
    for message in inputs():
        checkpoints.append(encode_state(first.snapshot_segment("home")))
        outputs.append(list(first.process(*message)))
    headers = [decode_features(each.value).header for step in outputs for each in step]
    assert [header.sequence for header in headers] == list(range(7))
    assert [header.watermark for header in headers] == [99, 99, 100, 100, 101, 101, 102]
    for at, checkpoint in enumerate(checkpoints):
        again = stage(checkpoint)
        assert [list(again.process(*message)) for message in list(inputs())[at:]] == outputs[at:]


def test_a_segment_that_has_moved_says_so_once():
    before = stage()
    list(before.process(flow_batch(0, 100), record()))
    after = stage(encode_state(before.snapshot_segment("home")), partition=1)
    sent = [each for second in (101, 102) for each in after.process(flow_batch(0, second), record())]
    assert [(each.partition, each.headers) for each in sent] == [(1, {MOVED_FROM: "0"}), (1, {})]
