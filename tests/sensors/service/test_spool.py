import errno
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
    kept = len(drain(Outbox(Spool(tmp_path / "s", 200_000))))
    assert (kept, spool.dropped_flows) == (6, 3 * 44)


def test_a_full_disk_drops_the_oldest_too_and_still_drains(tmp_path, monkeypatch):
    def refuse_a_fourth_file(_):
        if len(list((tmp_path / "s").iterdir())) > 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", refuse_a_fourth_file)
    spool = Spool(tmp_path / "s", 2**30)
    for number in range(1, 21):
        spool.append([Parcel(number, "home", 1, b"%d" % number)])
    assert spool.dropped_flows == 17
    assert drain(Outbox(Spool(tmp_path / "s", 2**30))) == [b"18", b"19", b"20"]


def test_a_damaged_file_costs_only_its_flows_and_a_later_release_s_is_refused(tmp_path):
    spool = Spool(tmp_path, 2**20)
    for number in (1, 2):
        spool.append([Parcel(number, "home", 5, b"%d" % number)])
    min(tmp_path.iterdir()).write_bytes(b"rubbish")
    assert (drain(Outbox(spool)), spool.dropped_flows) == ([b"2"], 5)
    (tmp_path / "000000000009-1-1.v2").touch()
    with pytest.raises(InputError, match="format version 2"):
        Spool(tmp_path, 2**20)


def test_half_a_delivered_file_is_not_sent_again(tmp_path):
    spool = Spool(tmp_path, 2**20)
    spool.append([Parcel(number, "home", 1, b"x") for number in (1, 3, 4)])
    spool.remove_through(3)
    assert [parcel.number for parcel in spool.oldest()] == [4]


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
