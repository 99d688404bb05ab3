"""The worker's promises, with a stage simple enough to see through, and no consumer group in between."""

from dataclasses import replace
from types import SimpleNamespace

import pytest

from redshank_core.kafka.connection import Connection
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.settings import WorkerSettings
from redshank_core.kafka.topics import Topic
from redshank_core.kafka.worker.context import Context
from redshank_core.kafka.worker.worker import Worker
from redshank_core.service.health import Health
from redshank_core.service.running import Service
from redshank_core.service.settings import MonitoringSettings
from redshank_core.service.stop import Stop


class Adder:
    """Adds up its messages, each times a factor that can be changed from outside."""

    model_version = None

    def __init__(self):
        self.factor, self.wanted_factor, self.totals = 1, None, {}

    def decode(self, value):
        number, _, segment = value.decode().partition(" ")
        return SimpleNamespace(
            header=SimpleNamespace(segment=segment or "home"), flows=(), number=int(number)
        )

    def process(self, batch, record):
        # A 0 fails half-way.
        self.totals[batch.header.segment] += 100
        self.totals[batch.header.segment] += self.factor * (12 // batch.number) - 100
        return ()

    def changes_due(self, idle_seconds):
        return [{"factor": self.wanted_factor}] if self.wanted_factor not in (None, self.factor) else []

    def apply(self, change):
        self.factor = change["factor"]
        return ()

    def statuses(self, segment):
        return ()

    def snapshot(self):
        return {"factor": self.factor}

    def restore(self, state):
        self.factor = state["factor"]

    def snapshot_segment(self, name):
        return {"total": self.totals[name]}

    def restore_segment(self, name, state):
        self.totals[name] = state["total"] if state else 0

    def drop_segment(self, name):
        del self.totals[name]


@pytest.fixture
def owner(system):
    """Makes a worker that takes partition 0, whoever has it."""
    system.create_topics()
    contexts = []

    def make():
        service = Service("adder", len(contexts), MonitoringSettings(), Health(60), Stop())
        connection = Connection(system.cluster.connection.settings, service)
        settings = WorkerSettings(checkpoint_seconds=3600, session_seconds=300, max_segments=2)
        contexts.append(Context(service, connection, settings, Topic.FLOWS, Topic.ALERTS))
        stage = Adder()
        worker = Worker(contexts[-1], lambda _: stage)
        worker.assign([0])
        return worker, stage

    yield make
    for context in contexts:
        context.close()


def messages(system, *numbers):
    system.send(*(Outgoing(Topic.FLOWS, "home", str(number).encode()) for number in numbers))
    return system.records(Topic.FLOWS)


def test_a_change_takes_effect_at_the_same_message_in_a_replay(system, owner):
    records = messages(system, 12, 12, 12)
    worker, stage = owner()
    worker.deliver(records[0])
    stage.wanted_factor = 10
    system.until(lambda: worker.tick() or stage.factor == 10)
    worker.deliver(records[1])
    worker.deliver(records[2])

    # This consumer skips a message, and then repeats two.
    successor, replayed = owner()
    for record in (records[2], records[0], records[2]):
        successor.deliver(record)
    system.until(lambda: successor.deliver(records[2]) or successor.positions == {0: 3})
    assert replayed.totals == stage.totals == {"home": 21}


def test_a_former_owner_can_neither_save_nor_apply_a_change(system, owner):
    records = messages(system, 12, 12)
    zombie, stale = owner()
    zombie.deliver(records[0])
    owner()
    zombie.deliver(records[1])
    stale.wanted_factor = 10
    system.until(lambda: zombie.tick() or not zombie.positions)
    assert stale.factor == 1
    successor, fresh = owner()
    assert (successor.positions, fresh.factor) == ({0: 0}, 1)


def test_a_message_on_which_the_stage_fails_is_rejected_and_leaves_no_trace(system, owner):
    worker, stage = owner()
    first, *rest = messages(system, 12, 0, 6)
    worker.deliver(first)
    worker.revoke([0])
    worker.assign([0])
    for record in rest:
        worker.deliver(record)
    system.until(lambda: worker.tick() or worker.positions == {0: 3})
    worker.close()
    assert stage.totals == {"home": 3}
    (rejected,) = system.records(Topic.REJECTS)
    assert (rejected.value, b"ZeroDivisionError" in rejected.headers["reason"]) == (b"0", True)


def test_a_full_partition_makes_room_only_by_retiring_a_long_silent_segment(system, owner):
    worker, stage = owner()
    days = (0, 0.5, 0.6, 1.1)
    for record, day in zip(messages(system, "12 a", "12 b", "12 c", "12 d"), days, strict=True):
        worker.deliver(replace(record, time=day * 86_400))
    worker.close()
    assert stage.totals == owner()[1].totals == {"b": 1, "d": 1}
    assert [record.value for record in system.records(Topic.REJECTS)] == [b"12 c"]
