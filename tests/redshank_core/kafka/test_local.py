import sqlite3
from contextlib import closing

import pytest

from redshank_core.errors import InputError
from redshank_core.kafka import local
from redshank_core.kafka.local import LocalTopics
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic


@pytest.fixture
def topics(tmp_path):
    with closing(LocalTopics(tmp_path, "site", create=True)) as topics:
        yield topics


def numbered(topic, count):
    return [Outgoing(topic, f"key {number % 2}", b"%d" % number) for number in range(count)]


def test_another_process_reads_on_from_its_place(topics, tmp_path):
    topics.send(
        [Outgoing(Topic.ALERTS, "first", b"", headers={"input-offset": "7"}), *numbered(Topic.ALERTS, 250)]
    )
    other = LocalTopics(tmp_path, "site")
    first = next(other.read_all(Topic.ALERTS))
    assert (first.key, first.number("input-offset")) == (b"first", 7)
    assert [each.offset for each in other.reader(Topic.ALERTS).read(0, 3, 240)] == list(range(3, 240))
    subscription = other.subscribe(Topic.ALERTS, topics.identify(Topic.ALERTS).id, {0: 250})
    assert not subscription.caught_up
    assert [each.value for each in subscription.until_end()] == [b"249"]
    assert (subscription.caught_up, subscription.positions) == (True, {0: 251})


def test_a_place_in_another_file_counts_for_nothing(topics, monkeypatch):
    monkeypatch.setattr(local, "report_replaced", lambda _: None)
    topics.send(numbered(Topic.ALERTS, 3))
    replaced = []
    subscription = topics.subscribe(Topic.ALERTS, "another id", {0: 2}, lambda: replaced.append(True))
    assert (subscription.poll(0).offset, replaced) == (0, [True])


def test_the_file_stays_bounded_and_feedback_is_kept(topics, monkeypatch):
    monkeypatch.setitem(local._MOST_MESSAGES, Topic.ALERTS, 4)
    for topic in (Topic.STATUS, Topic.ALERTS, Topic.FEEDBACK):
        topics.send(numbered(topic, 10))
    topics.prune()
    assert [each.value for each in topics.read_all(Topic.STATUS)] == [b"8", b"9"]
    assert topics.starts(Topic.ALERTS, [0]) == {0: 6}
    monkeypatch.setattr(local.time, "time", lambda: 2.0**40)
    topics.prune()
    assert topics.starts(Topic.ALERTS, [0]) == topics.ends(Topic.ALERTS, [0]) == {0: 10}
    assert len(list(topics.read_all(Topic.FEEDBACK))) == 10


def test_a_later_version_and_damage_are_refused_and_left_alone(tmp_path):
    path = tmp_path / local.FILE_NAME
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
    for content, cause in ((path.read_bytes(), "has format version 99"), (b"text" * 99, "not a database")):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            LocalTopics(tmp_path, "site", create=True)
        assert path.read_bytes() == content
