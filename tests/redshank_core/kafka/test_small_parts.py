import numpy as np
import pytest
from aiokafka.partitioner import DefaultPartitioner
from hypothesis import given
from hypothesis import strategies as st

from redshank_core.errors import InputError
from redshank_core.kafka import chunks
from redshank_core.kafka.alerts import without_repeats
from redshank_core.kafka.connection import Connection
from redshank_core.kafka.partitioner import partition_of
from redshank_core.kafka.records import UnreadableError
from redshank_core.kafka.sequence import Sequence
from redshank_core.kafka.settings import KafkaSettings
from tests.redshank_core.kafka.builders import record


@given(st.binary(max_size=70), st.integers(1, 50))
def test_a_key_lands_where_other_clients_put_it(key, count):
    partitions = list(range(count))
    assert partition_of(key, count) == DefaultPartitioner()(key, partitions, partitions)


@given(st.lists(st.integers(0, 30)))
def test_each_number_is_taken_once_in_any_order(numbers):
    sequence, taken = Sequence(), []
    for number in numbers:
        if sequence.lacks(number):
            sequence.take(number)
            taken.append(number)
    assert taken == list(dict.fromkeys(numbers))
    assert sequence.lost == max(numbers, default=-1) + 1 - len(taken)


def test_chunks_are_joined_only_when_whole_and_within_the_limit():
    data = np.random.default_rng(0).bytes(2_000_000)
    described, parts = chunks.split(data)
    assert len(parts) == 3
    assert chunks.join(described, parts, len(data)) == data
    with pytest.raises(UnreadableError, match="missing or damaged"):
        chunks.join(described, parts[:2], len(data))
    with pytest.raises(UnreadableError, match="more than the limit"):
        chunks.join(described, parts, len(data) - 1)
    with pytest.raises(UnreadableError, match="do not unpack"):
        chunks.join(described.model_copy(update={"size": 10}), parts, len(data))


def test_an_alert_repeated_after_a_crash_is_dropped_but_a_second_reading_is_not():
    first, again = record(value=b"x", origin=b"home/b/1/0"), record(value=b"x", origin=b"home/b/9/0")
    assert list(without_repeats([first, first, again])) == [first, again]


def test_plaintext_needs_loopback_or_a_setting():
    """Making a connection opens no socket."""
    Connection(KafkaSettings(brokers="localhost:1, [::1]:2 127.0.0.2:3"))
    for broker in ("kafka.example:9092", "192.0.2.1:9092", "127.0.0.1.example:9092"):
        with pytest.raises(InputError, match="allow_plaintext"):
            Connection(KafkaSettings(brokers=f"127.0.0.1:9092,{broker}"))
        assert Connection(KafkaSettings(brokers=broker, allow_plaintext=True))
        assert Connection(KafkaSettings(brokers=broker, tls=True)).config()["security.protocol"] == "SSL"
