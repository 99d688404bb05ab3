"""What may be signed, and what a worker makes of it, on a models topic in memory."""

import time
from types import SimpleNamespace

import numpy as np
import pytest

from detector.rollout import loader
from detector.service.outside import Changes
from redshank_core.errors import InputError
from redshank_core.kafka.records import Record
from redshank_core.kafka.status import WorkerStatus
from redshank_core.model.bundle import Bundle
from redshank_core.rollout import publisher, retained
from redshank_core.rollout.reports import MODEL_REFUSED, Stage, Trial
from redshank_core.rollout.settings import ModelSettings
from redshank_core.rollout.signing import generate_key, read_trusted_keys
from tests.redshank_core.rollout.builders import segment, shipped, twin

A, B = twin("a"), twin("b")


class Site:
    """Stands in for the cluster. Its workers trust both ada and bob."""

    topic_prefix = "site"

    def __init__(self, folder):
        self.folder, self.records, self.statuses, self.notes = folder, [], [], {}
        self.keys = {name: generate_key(folder / name) for name in ("ada", "bob")}

    def send(self, messages):
        for message in messages:
            self.records.append(Record(0, len(self.records), 0, message.key.encode(), message.value))

    def reader(self, *_, **__):
        return Reader(self.records)

    subscribe = reader

    def signer(self, name, trusts=(), **limits):
        trusted = [self.keys[each] for each in trusts]
        settings = ModelSettings(signing_key=self.folder / name, trusted_keys=trusted, limits=limits)
        return publisher.Publisher(self, settings, "open", name)

    def worker(self):
        trusted = read_trusted_keys(ModelSettings(trusted_keys=list(self.keys.values())))
        return loader.ModelLoader(self, trusted, shipped(), self.notes)


class Reader:
    def __init__(self, records):
        self.records, self.positions = records, {0: 0}

    def poll(self, _):
        if self.positions[0] == len(self.records):
            return None
        self.positions[0] += 1
        return self.records[self.positions[0] - 1]

    def until_end(self):
        return iter(lambda: self.poll(0), None)

    def read(self, _, start, end):
        return self.records[start:end]

    def close(self, *_):
        pass


@pytest.fixture
def site(tmp_path, monkeypatch):
    site = Site(tmp_path)
    monkeypatch.setattr(publisher, "read_statuses", lambda _: site.statuses)
    monkeypatch.setattr(publisher, "read_feedback", lambda _: [])
    for bundle in (A, B):
        site.signer("ada").publish(bundle.files, bundle.version)
    return site


@pytest.mark.parametrize("ended", [False, True])
def test_a_signer_who_cannot_see_the_order_in_force_may_not_replace_it(site, ended):
    site.signer("ada").order(history=(A.version,))
    site.worker()
    site.statuses = [
        WorkerStatus(role="detector", name="d", last_seen=time.time(), notes=site.notes, ended=ended)
    ]
    bob = site.signer("bob")
    bob.publish(B.files, B.version)
    with pytest.raises(InputError, match="no key trusted here"):
        bob.promote(B.version, Stage.SHADOW)
    assert site.signer("bob", ["ada"]).promote(B.version, Stage.SHADOW).current == A.version


def test_a_wrong_signing_key_is_named_as_the_cause(site):
    with pytest.raises(InputError, match="check --key"):
        site.signer("bob").promote(A.version, Stage.SHADOW)


def test_a_promotion_does_not_overwrite_a_rollback_that_came_while_it_was_checked(site):
    site.signer("ada").promote(A.version, Stage.SHADOW)
    bob = site.signer("bob", ["ada"])
    site.signer("ada").roll_back()
    with pytest.raises(InputError, match="ada has just given another order"):
        bob.promote(A.version, Stage.ALL)


def test_a_candidate_becomes_the_fallback_only_once_it_has_passed_on_every_live_segment(site):
    ada = site.signer("ada")
    serial = ada.promote(A.version, Stage.ALL).serial
    with pytest.raises(InputError, match="not yet passed on any segment"):
        ada.promote(B.version, Stage.SHADOW)
    passed = Trial(serial=serial, candidate=A.version, stage="all", passed=True)
    now = time.time()
    site.statuses = [segment("hall", trial=passed, last_seen=now), segment("yard", last_seen=now)]
    with pytest.raises(InputError, match="not yet passed on yard"):
        ada.promote(B.version, Stage.SHADOW)
    site.statuses[1:] = [segment("ended", last_seen=now, packet_time=None), segment("gone")]
    assert ada.promote(B.version, Stage.SHADOW).history == (A.version,)


def test_a_watch_is_shortened_by_promoting_again_with_other_limits(site):
    site.signer("ada").promote(A.version, Stage.ALL)
    with pytest.raises(InputError, match="already"):
        site.signer("ada").promote(A.version, Stage.ALL)
    order = site.signer("ada", watch_flows=10).promote(A.version, Stage.ALL)
    assert (order.history, order.limits.watch_flows) == ((), 10)


def test_a_late_worker_ends_on_the_newest_order_that_loads(site):
    good = site.signer("ada").order(history=(A.version,))
    site.signer("ada").order(history=(twin("unpublished").version,))
    assert site.worker().order.serial == good.serial
    assert "no trusted key has published it" in site.notes[MODEL_REFUSED]


def test_a_refused_candidate_is_tried_again_and_then_reaches_the_partition(site, monkeypatch):
    monkeypatch.setattr(loader, "_RETRY_SECONDS", 0)
    late = twin("late")
    site.signer("ada").order(candidate=late.version, stage=Stage.SHADOW)
    worker = site.worker()
    router = SimpleNamespace(order=worker.order, student_only=False)
    feedback = SimpleNamespace(topic_id="log", position=0)
    changes = Changes(SimpleNamespace(loader=worker, feedback=feedback, overload_seconds=9))
    assert MODEL_REFUSED in site.notes and not changes.due(router, ("log", 0), idle=True)
    site.signer("ada").publish(late.files, late.version)
    worker.poll(wait=True)
    (change,) = changes.due(router, ("log", 0), idle=True)
    assert change["order"]["candidate"] == late.version and MODEL_REFUSED not in site.notes


def test_the_first_ancestor_is_the_earliest_that_can_be_had(site):
    lineage = (B.version, A.version, twin("lost").version)
    child = Bundle.seal(shipped().manifest.model_copy(update={"lineage": lineage}), shipped().files)
    assert site.signer("ada").first_ancestor(child).version == A.version


@pytest.mark.parametrize(("before", "after", "missed"), [(100, 85, False), (55, 45, True), (40, 0, False)])
def test_a_retained_attack_that_was_found_stays_found(monkeypatch, before, after, missed):
    monkeypatch.setattr(retained, "flagged", lambda one, _: np.arange(100) < (before if one is A else after))
    assert bool(retained.missed_attacks(B, A)) == missed
