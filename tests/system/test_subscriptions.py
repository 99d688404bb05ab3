"""The readers and the producer that services are made of, on a topic that is made anew under them."""

from contextlib import closing
from unittest.mock import Mock

import numpy as np
import pytest

from detector.service.feedback import Feedback
from redshank_core.features import FEATURE_NAMES
from redshank_core.feedback.topic import FeedbackLog, send_action
from redshank_core.kafka.batches import FeatureHeader, encode_batch
from redshank_core.kafka.producer import PRODUCER_CONFIG, Producer
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.subscription import Subscription
from redshank_core.kafka.topics import Topic
from tests.redshank_core.feedback.builders import incident, mark
from tests.redshank_core.kafka.builders import HOME, flows_at
from trainer.service.reservoir import Reservoir
from trainer.service.sampler import Sampler


def letters(text):
    return (Outgoing(Topic.ALERTS, None, letter.encode()) for letter in text)


@pytest.mark.parametrize("text", ["x", "vwxyz"], ids=["shorter", "longer"])
def test_a_running_reader_gets_all_of_a_new_topic_once_and_in_order(system, text):
    system.create_topics()
    system.send(*letters("abc"))
    seen = []
    with closing(Subscription(system.cluster, Topic.ALERTS, on_replaced=lambda: seen.append(b"|"))) as reader:

        def read():
            while record := reader.poll(0.1):
                seen.append(record.value)
            return seen

        system.until(lambda: b"c" in read())
        system.remake(Topic.ALERTS)
        system.send(*letters(text))
        system.until(lambda: read()[-1] == text[-1].encode())
    assert b"".join(seen).decode() == f"abc|{text}"


def test_a_new_feedback_log_is_applied_whole_and_undoes_no_acceptance(system):
    def accept(*names):
        for name in names:
            send_action(system.cluster, mark(incident(id=name), False, accept=True))

    system.create_topics()
    accept("old")
    with closing(FeedbackLog(system.cluster)) as log:
        running, restored = Feedback(log), Feedback(log)
        system.remake(Topic.FEEDBACK)
        accept("first", "second")
        system.until(
            lambda: log.read_arrived() or [each.incident for each in log.actions()] == ["first", "second"]
        )
        restored.restore(*running.place)
        for feedback in (running, restored):
            detector = Mock(segments=["hall"])
            feedback.advance(log.topic_id, log.position, Mock(detector_of=Mock(return_value=detector)))
            assert [call.args[1] for call in detector.accept.call_args_list] == ["first", "second"]
            detector.retract.assert_not_called()


def test_the_retrainer_keeps_its_sample_and_adds_all_of_a_new_topic(system, tmp_path):
    def sample(*seconds):
        for second in seconds:
            header = FeatureHeader(
                segment="home", boot="b", sequence=second, watermark=second, home_net=HOME, left_sensor=0
            )
            value = encode_batch(header, flows_at(second), np.ones((1, len(FEATURE_NAMES))))
            system.send(Outgoing(Topic.FEATURES, "home", value))
        reservoir = Reservoir(tmp_path / "samples.parquet", 100, 86_400)
        sampler = Sampler(system.cluster, reservoir)
        with closing(sampler.features):
            system.until(lambda: sampler.read_for(0.1) or sampler.features.caught_up)
            sampler.save()
        return len(reservoir.rows())

    system.create_topics()
    assert sample(1, 2) == 2
    system.remake(Topic.FEATURES)
    assert sample(3, 4, 5) == 5


def test_what_is_sent_while_a_topic_is_missing_reaches_its_successor_in_order(system, monkeypatch):
    # The client gives a missing topic up after this, instead of half a minute.
    monkeypatch.setitem(PRODUCER_CONFIG, "topic.metadata.propagation.max.ms", 0)
    system.create_topics(2)
    producer = Producer(system.cluster.connection)
    producer.send(Outgoing(Topic.FEATURES, "home", b"old", 1))
    producer.flush()
    system.delete_topics(Topic.FLOWS, Topic.FEATURES)
    producer.send(Outgoing(Topic.FEATURES, "home", b"first", 1))
    system.until(lambda: producer._poll(0.1) or producer._stale)
    system.create_topics(1)
    producer.send(Outgoing(Topic.FEATURES, "home", b"second", 1))
    producer.flush()
    assert [record.value for record in system.records(Topic.FEATURES)] == [b"first", b"second"]
