"""The pipeline and its journal, dropped at chosen moments and made again from the state folder."""

import random
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from detector.rollout.loader import ModelLoader
from detector.service.outside import Outside
from detector.service.stage import DetectorStage
from redshank.scanning import Scan
from redshank.settings import Settings
from redshank.watch.journal import Journal, hold_folder, read_checkpoint
from redshank.watch.pipeline import Pipeline
from redshank_core.errors import InputError
from redshank_core.feedback.topic import FeedbackLog
from redshank_core.flows import END_OF_INPUT, FlowBatch, concat
from redshank_core.kafka.records import Outgoing
from redshank_core.kafka.topics import Topic
from sensors.replay import Replay
from tests.redshank_core.rollout.builders import shipped

SETTINGS = Settings()
FILE, LIVE = SimpleNamespace(live=False, fingerprint="file"), SimpleNamespace(live=True, fingerprint=None)


class KilledError(Exception):
    pass


@contextmanager
def running(folder, source, show, settings=SETTINGS):
    with hold_folder(folder, "redshank") as topics, closing(Journal(folder, topics, show)) as journal:
        outside = Outside(ModelLoader(topics, set(), shipped(), {}), FeedbackLog(topics), 120)
        stage = DetectorStage(settings.detector, settings.catalogue(), 0, outside)
        pipeline = Pipeline(stage, settings.sensor, source, journal.add, journal.next_offset)
        if state := read_checkpoint(topics):
            pipeline.restore(state)

        def take(batches):
            for batch in batches:
                pipeline.process(FlowBatch(batch.flows.copy(), batch.watermark))

        yield SimpleNamespace(
            take=take, commit=lambda: journal.commit(pipeline.snapshot()), journal=journal, topics=topics
        )


def whole_run(folder, source, batches, show, settings=SETTINGS):
    with running(folder, source, show, settings) as watch:
        watch.take(batches)
        watch.commit()


def cut(flows, pieces, seed=0):
    ends = [0, *sorted(random.Random(seed).sample(range(1, len(flows)), pieces - 1))]
    marks = [*(int(flows["released"][end]) - 1 for end in ends[1:]), END_OF_INPUT]
    return [FlowBatch(*each) for each in zip(np.split(flows, ends[1:]), marks, strict=True)]


@pytest.fixture(scope="module")
def flows(capture):
    return concat([batch.flows for batch in Replay([str(capture)], SETTINGS.sensor).batches()])


@pytest.fixture(scope="module")
def expected(flows, capture, tmp_path_factory):
    """Every revision of a run with no fault, which end in the incidents of `scan`."""
    told, scan = [], Scan([str(capture)], SETTINGS)
    whole_run(tmp_path_factory.mktemp("calm"), FILE, cut(flows, 2), told.append)
    list(scan.batches())
    assert {each.id: each for each in told} == {each.id: each for each in scan.incidents}
    assert len(told) > len(scan.incidents) > 2
    return told


def test_twenty_kills_while_reading_one_file_lose_and_double_nothing(flows, expected, tmp_path):
    told = []
    for kill in range(20):
        # Each run cuts the file elsewhere, and works on after its last commit.
        batches = cut(flows, 24, seed=kill)
        with running(tmp_path, FILE, told.append) as watch:
            watch.take(batches[: kill + 1])
            watch.commit()
            watch.take(batches[kill + 1 : kill + 3])
    assert 0 < len(told) < len(expected)
    for _ in range(2):
        whole_run(tmp_path, FILE, cut(flows, 5), told.append)
        assert told == expected


def test_a_capture_goes_on_with_its_open_incidents(flows, expected, tmp_path):
    told = []
    for batch in cut(flows, 6):
        whole_run(tmp_path, LIVE, [batch], told.append)
    assert told == expected


def test_what_was_stored_and_not_printed_comes_at_the_next_start(flows, expected, tmp_path):
    told = []

    def die_at_the_third(incident):
        if len(told) == 2:
            raise KilledError
        told.append(incident)

    with pytest.raises(KilledError):
        whole_run(tmp_path, FILE, cut(flows, 2), die_at_the_third)
    whole_run(tmp_path, FILE, [], told.append)
    assert told == expected


def test_an_older_input_is_not_squeezed_into_the_last_second_of_an_unfinished_one(flows, expected, tmp_path):
    told = []
    whole_run(tmp_path, LIVE, [FlowBatch(flows[-3000:], int(flows["released"][-1]))], told.append)
    assert told[-1].status != "closed"
    unfinished, count = told[-1].id, len(told)
    whole_run(tmp_path, FILE, cut(flows, 2), told.append)
    assert (told[count].id, told[count].status) == (unfinished, "closed")
    assert [(each.kind, each.first_seen) for each in told[count + 1 :]] == [
        (each.kind, each.first_seen) for each in expected
    ]


def test_each_vlan_is_a_segment_of_its_own(flows, tmp_path):
    told, tagged = [], flows.copy()
    tagged["vlan"][flows["dport"] == 23] = 10
    settings = Settings(sensor={"vlan_segments": {10: "cameras"}})
    whole_run(tmp_path, FILE, cut(tagged, 3), told.append, settings)
    assert {(each.segment, each.kind) for each in told} == {("cameras", "scan"), ("default", "flood")}


def test_a_full_disk_hides_no_incident_and_they_are_stored_later(flows, expected, tmp_path):
    told = []
    with running(tmp_path, FILE, told.append) as watch:
        watch.topics._db.execute("PRAGMA max_page_count = 1")
        watch.take(cut(flows, 2))
        watch.commit()
        assert (told, watch.topics.end(Topic.ALERTS)) == (expected, 0)
        assert "disk is full" in watch.journal.problem
        watch.topics._db.execute("PRAGMA max_page_count = 1000000")
        watch.commit()
        assert (told, watch.topics.end(Topic.ALERTS), watch.journal.problem) == (expected, len(expected), "")


def test_a_folder_has_one_owner_and_its_state_is_checked(tmp_path, monkeypatch):
    monkeypatch.setattr("redshank.watch.journal._LOCK_SECONDS", 0)
    with running(tmp_path, FILE, print) as watch:
        with pytest.raises(InputError, match="in use by a running"), hold_folder(tmp_path, "redshank"):
            pass
        with monkeypatch.context() as later:
            later.setattr("redshank.watch.journal.FORMAT_VERSION", 99)
            watch.commit()
        with pytest.raises(InputError, match="has format version 99; this release reads 1"):
            read_checkpoint(watch.topics)
        watch.topics.send([Outgoing(Topic.STATE, "watch", b"no state")])
        with pytest.raises(InputError, match="damaged"):
            read_checkpoint(watch.topics)
