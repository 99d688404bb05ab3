import sqlite3
import subprocess
import sys

import pytest

from redshank_core.errors import InputError
from sensors.service import outbox as outboxes
from sensors.service.outbox import Outbox
from sensors.service.spool import Parcel, Spool

WRITES_FOR_EVER = """
import itertools, pathlib, sys
from sensors.service.spool import Parcel, Spool
spool = Spool(pathlib.Path(sys.argv[1]), 2**30)
for number in itertools.islice(itertools.count(1), 5000):
    spool.append([Parcel(number, "home", 1, bytes([number % 256]) * 20_000)])
    print(number, flush=True)
"""


def drain(outbox):
    values = []
    while parcels := outbox.oldest(0):
        values += [parcel.value for parcel in parcels]
        outbox.remove_through(parcels[-1].number)
    return values


def test_a_kill_leaves_every_written_batch_whole(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITES_FOR_EVER, tmp_path / "s"], stdout=subprocess.PIPE
    ) as writer:
        for _ in range(20):
            writer.stdout.readline()
        writer.kill()
    values = drain(Outbox(Spool(tmp_path / "s", 2**30)))
    assert len(values) >= 20
    assert values == [bytes([number % 256]) * 20_000 for number in range(1, len(values) + 1)]


def test_a_full_spool_drops_the_oldest_and_counts_their_flows(tmp_path):
    spool = Spool(tmp_path / "s", 200_000)
    for number in range(1, 51):
        spool.append([Parcel(number, "home", 3, bytes(30_000))])
    kept = [parcel.number for parcel in spool.oldest(50)]
    assert kept == list(range(46, 51))
    assert spool.dropped_flows == 3 * 45
    assert (tmp_path / "s").stat().st_size <= 200_000


def test_a_full_disk_does_the_same(tmp_path):
    spool = Spool(tmp_path / "s", 2**30)
    spool._database.execute("PRAGMA max_page_count = 40")
    for number in range(1, 21):
        spool.append([Parcel(number, "home", 1, bytes(30_000))])
    kept = [parcel.number for parcel in spool.oldest(50)]
    assert kept[-1] == 20
    assert spool.dropped_flows == 20 - len(kept) > 0


def test_a_damaged_spool_is_set_aside_and_a_later_release_s_is_refused(tmp_path):
    (tmp_path / "s").write_bytes(b"rubbish" * 1000)
    assert Spool(tmp_path / "s", 1000).oldest(1) == []
    assert (tmp_path / "s.damaged").read_bytes() == b"rubbish" * 1000
    sqlite3.connect(tmp_path / "later").execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="format version 2"):
        Spool(tmp_path / "later", 1000)


def test_the_disk_is_used_only_when_delivery_is_slow_and_order_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(outboxes, "SPOOL_AFTER_SECONDS", 3600)
    outbox = Outbox(Spool(tmp_path / "s", 2**20))
    outbox.put("home", 1, b"first")
    outbox.put("home", 0, b"heartbeat", heartbeat=True)
    assert outbox.spool.bytes == 0
    monkeypatch.setattr(outboxes, "SPOOL_AFTER_SECONDS", -1)
    outbox.put("home", 1, b"second")
    monkeypatch.setattr(outboxes, "SPOOL_AFTER_SECONDS", 3600)

    restarted = Outbox(Spool(tmp_path / "s", 2**20))
    restarted.put("home", 1, b"third")
    assert drain(restarted) == [b"first", b"second", b"third"]
    assert restarted.emptied(0)


def test_without_a_spool_a_full_outbox_holds_the_reader_back():
    outbox = Outbox(None)
    outbox.put("home", 1, bytes(outboxes.MEMORY_BYTES))
    assert not outbox.has_room(0)
    drain(outbox)
    assert outbox.has_room(0)
