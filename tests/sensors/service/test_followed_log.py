"""Every row of a followed log counts once, whatever happens to the log and to the sensor."""

import gzip
import hashlib
import itertools
import json
import math
import os
import random
import shutil
from contextlib import closing, suppress

import numpy as np
import pytest

from redshank_core.errors import InputError
from redshank_core.flows import SECOND, concat
from redshank_core.kafka.batches import decode_flows
from redshank_core.service.stop import Stop
from sensors.service import bookmark, followed_log, log_stream, log_walk
from sensors.service.followed_log import FollowedLog
from sensors.service.identity import Identity
from sensors.service.outbox import Outbox
from sensors.service.publisher import Publisher
from sensors.service.spool import Spool
from sensors.settings import SensorSettings
from tests.sensors.builders import T0, zeek_row, zeek_tsv
from tests.sensors.test_suricata import FLOWS, events, lines

HEADER = zeek_tsv([])


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(followed_log, "_POLL_SECONDS", 0)
    monkeypatch.setattr(log_walk, "_SEARCH_PAUSE_SECONDS", 0)
    monkeypatch.setattr(log_stream, "_SETTLE_SECONDS", 0)
    monkeypatch.setattr(log_stream, "READ_BYTES", 8192)


class Zeek:
    """Numbers its rows in their source ports, ten to the second."""

    def __init__(self, folder):
        self.logs = folder / "logs"
        self.path = self.logs / "current" / "conn.log"
        (folder / "spool" / "zeek").mkdir(parents=True)
        self.logs.mkdir()
        self.path.parent.symlink_to(folder / "spool" / "zeek")
        self.rows = 0
        self._serials = itertools.count(1)

    def text(self, count):
        ports = range(self.rows + 1, self.rows + count + 1)
        self.rows += count
        return zeek_tsv([zeek_row(T0 + port / 10, **{"id.orig_p": port}) for port in ports])[len(HEADER) :]

    def write(self, count):
        header = "" if self.path.exists() else HEADER
        with self.path.open("a") as file:
            file.write(header + self.text(count))

    def rename(self):
        return self.path.rename(self.path.with_name(f"conn.2026-01-01-{next(self._serials):02}-00-00.log"))

    def archive(self):
        serial = next(self._serials)
        folder = self.logs / f"2026-01-{serial // 2 + 1:02}"
        folder.mkdir(exist_ok=True)
        target = folder / f"conn.{serial:02}:00:00-{serial + 1:02}:00:00.log.gz"
        target.write_bytes(gzip.compress(self.path.read_bytes()))
        self.path.unlink()
        return target

    def logrotate(self):
        """With delaycompress: every file changes its name, and one is written anew."""
        for number in range(60, 1, -1):
            with suppress(FileNotFoundError):
                self._numbered(f"{number}.gz").rename(self._numbered(f"{number + 1}.gz"))
        if self._numbered(1).exists():
            self._numbered("2.gz").write_bytes(gzip.compress(self._numbered(1).read_bytes()))
        self.path.rename(self._numbered(1))

    def copy_and_truncate(self, hole=False):
        """The header is not written again. A writer that does not append goes on at its old offset."""
        size = self.path.stat().st_size
        shutil.copy(self.path, self._numbered(f"{1000 + next(self._serials)}"))
        os.truncate(self.path, 0)
        os.truncate(self.path, size if hole else 0)

    def truncate_with_a_hole(self):
        self.copy_and_truncate(hole=True)

    def _numbered(self, suffix):
        return self.path.with_name(f"conn.log.{suffix}")


class Sensor:
    """The service's parts, with a dictionary for Kafka and the extractor's dropping of repeats."""

    def __init__(self, zeek, **settings):
        self._path = zeek.path
        self.settings = SensorSettings(state_dir=zeek.logs.with_name("state"), **settings)
        self.delivered = {}
        self.source = None

    def start(self):
        self._stop = Stop()
        self.source = FollowedLog(self._path, self.settings, self._stop)
        self._identity = Identity(self.source, self.settings, "p")
        self.outbox = Outbox(Spool(self._identity.spool, math.inf))
        self.source.journal.attach(self.outbox)
        self._publisher = Publisher(self.source, self.settings, self._identity, self.source.journal, bool)
        self._batches = self.source.batches()
        return self

    def step(self, count=1, kafka=True):
        for batch in itertools.islice(self._batches, count):
            self._publisher.add(batch)
            while kafka and (parcels := self.outbox.oldest(0)):
                for sent in (decode_flows(parcel.value) for parcel in parcels):
                    self.delivered[sent.header.boot, sent.header.sequence, len(sent.flows)] = sent
                self.outbox.remove_through(parcels[-1].number)

    def kill(self):
        self.source.close()
        self._identity = self._publisher = None

    def stop(self):
        self.step(80)
        self._stop.request()
        self.step(None)
        self.kill()

    def run(self):
        self.start().stop()
        # The last batches of that run.
        self.start().stop()

    @property
    def ports(self):
        return sorted(port for batch in self.delivered.values() for port in batch.flows["sport"].tolist())

    @property
    def packets(self):
        return sum(int((sent.flows["spkts"] + sent.flows["dpkts"]).sum()) for sent in self.delivered.values())

    @property
    def lost_logs(self):
        return sum({key[0]: sent.header.counters.lost_logs for key, sent in self.delivered.items()}.values())


@pytest.fixture
def zeek(tmp_path):
    return Zeek(tmp_path)


ROTATIONS = [Zeek.rename, Zeek.archive, Zeek.logrotate, Zeek.copy_and_truncate, Zeek.truncate_with_a_hole]


@pytest.mark.parametrize("rows", [2, 150])
@pytest.mark.parametrize("running", [False, True])
@pytest.mark.parametrize("rotate", ROTATIONS)
def test_rows_are_found_after_several_rotations_and_older_logs_are_left_alone(zeek, rotate, running, rows):
    for _ in range(2):
        zeek.write(rows)
        rotate(zeek)
    if zeek.path.exists():
        zeek.path.write_text(HEADER)
    zeek.write(rows)
    sensor = Sensor(zeek).start()
    sensor.step(9) if running else sensor.stop()
    for _ in range(3):
        zeek.write(rows)
        rotate(zeek)
    zeek.write(rows)
    if running:
        sensor.stop()
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == (list(range(2 * rows + 1, zeek.rows + 1)), 0)


@pytest.mark.parametrize("seed", range(8))
def test_kills_outages_and_rotations_lose_no_row_and_repeat_none(zeek, seed):
    chance = random.Random(seed)
    zeek.write(1)
    sensor = Sensor(zeek).start()
    sensor.step(2)
    for _ in range(30):
        zeek.write(chance.choice([1, 5, 200]))
        if chance.random() < 0.3:
            ROTATIONS[seed % len(ROTATIONS)](zeek)
        sensor.step(chance.randrange(4), kafka=chance.random() < 0.6)
        if chance.random() < 0.5:
            sensor.kill()
            sensor.start()
    sensor.stop()
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == (list(range(1, zeek.rows + 1)), 0)


@pytest.mark.parametrize("end", [Sensor.kill, Sensor.stop])
def test_events_that_repeat_a_flow_after_a_restart_add_nothing(zeek, end):
    """That flow ended long before the others, as it does when its time-out is longer."""
    others = FLOWS[[1] * 300]
    others["sport"] += np.arange(1, 301, dtype="u2")
    others["start"] = others["end"] = FLOWS["end"].max() + 600 * SECOND
    first, *repeats = events(FLOWS[0], ["flow", "netflow"])
    sensor = Sensor(zeek)
    for written in ([event for flow in others for event in events(flow)], [first], [], repeats):
        with zeek.path.open("ab") as file:
            file.write(lines(written))
        sensor.start().step(30)
        end(sensor)
    sensor.run()
    assert sensor.packets == sum(
        int(part["spkts"].sum() + part["dpkts"].sum()) for part in (others, FLOWS[:1])
    )


def test_a_long_connections_running_totals_count_once_through_restarts(zeek):
    sensor = Sensor(zeek)
    zeek.write(0)
    for seconds in (600, 1200, 1800):
        with zeek.path.open("a") as file:
            row = zeek_row(T0, duration=seconds, orig_pkts=seconds, resp_pkts=0, **{"id.orig_p": 9})
            file.write(zeek_tsv([row])[len(HEADER) :])
        sensor.run()
    assert sensor.packets == 1800


def test_a_writer_may_go_on_in_the_renamed_file_until_it_opens_the_new_one(zeek):
    zeek.write(3)
    sensor = Sensor(zeek).start()
    sensor.step(3)
    renamed = zeek.rename()
    zeek.path.touch()
    sensor.step(3)
    with renamed.open("a") as file:
        file.write(zeek.text(2))
    zeek.write(2)
    sensor.stop()
    sensor.run()
    assert sensor.ports == list(range(1, 8))


def test_a_log_that_is_replaced_by_a_longer_copy_goes_on(zeek):
    zeek.write(3)
    sensor = Sensor(zeek).start()
    sensor.step(3)
    copy = zeek.path.with_name(".rsync")
    copy.write_text(zeek.path.read_text() + zeek.text(2))
    copy.replace(zeek.path)
    sensor.stop()
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == ([1, 2, 3, 4, 5], 0)


def test_the_logs_of_other_writers_are_no_rotations(zeek):
    zeek.write(2)
    sensor = Sensor(zeek)
    sensor.run()
    zeek.write(1)
    zeek.path.rename(zeek.path.with_name("yesterday"))
    zeek.write(1)
    (zeek.logs / "other-site").mkdir()
    for other in (zeek.logs / "other-site" / "conn.log", zeek.path.with_name("conn_long.log")):
        other.write_text(HEADER + zeek.text(1))
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == ([1, 2, 3, 4], 0)


def test_a_log_that_cannot_be_found_is_a_loss_that_is_told_even_after_a_kill(zeek):
    zeek.write(2)
    sensor = Sensor(zeek)
    sensor.run()
    zeek.write(1)
    zeek.path.unlink()
    sensor.start().step(3, kafka=False)
    sensor.kill()
    zeek.write(1)
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == ([1, 2, 4], 1)


@pytest.mark.parametrize("kept_bytes", [12, -30])
def test_a_damaged_archive_is_one_loss_and_the_rest_is_read(zeek, kept_bytes):
    zeek.write(2)
    sensor = Sensor(zeek)
    sensor.run()
    zeek.archive()
    zeek.write(300)
    damaged = zeek.archive()
    damaged.write_bytes(damaged.read_bytes()[:kept_bytes])
    zeek.write(1)
    sensor.run()
    zeek.archive()
    zeek.write(1)
    sensor.run()
    assert (sensor.ports[-2:], sensor.lost_logs) == ([303, 304], 1)


def test_more_logs_than_are_remembered_are_each_read_once(zeek, monkeypatch):
    monkeypatch.setattr(bookmark, "REMEMBERED_LOGS", 4)
    sensor = Sensor(zeek)
    sensor.run()
    for _ in range(12):
        zeek.write(20)
        zeek.rename()
    sensor.run()
    assert sensor.ports == list(range(1, 241))


def test_a_full_spool_holds_the_log_back(zeek):
    zeek.write(2000)
    sensor = Sensor(zeek, spool_mib=0.01).start()
    sensor.step(40, kafka=False)
    assert 0 < sensor.source.condition.tally.records < 1000
    sensor.stop()
    sensor.run()
    assert sensor.ports == list(range(1, 2001))


@pytest.mark.parametrize("rotated", [False, True])
@pytest.mark.parametrize("rows_read", [0, 60])
def test_a_bookmark_of_version_1_is_gone_on_from(zeek, rotated, rows_read):
    zeek.write(30)
    zeek.logrotate()
    zeek.path.write_text(f"#open\t2026-01-01-01-00-00\n{HEADER}")
    zeek.write(rows_read)
    sensor, text = Sensor(zeek), zeek.path.read_bytes()
    key = hashlib.sha256(f"default {zeek.path}".encode()).hexdigest()[:16]
    sensor.settings.state_dir.mkdir()
    (sensor.settings.state_dir / f"bookmark-{key}.json").write_text(
        json.dumps({"version": 1, "offset": len(text), "head": hashlib.sha256(text[:4096]).hexdigest()})
    )
    for _ in range(2 * rotated):
        zeek.write(30)
        zeek.logrotate()
    sensor.run()
    zeek.write(30)
    sensor.run()
    zeek.logrotate()
    zeek.write(30)
    sensor.run()
    assert (sensor.ports, sensor.lost_logs) == (list(range(31 + rows_read, zeek.rows + 1)), 0)


def test_a_bookmark_of_a_later_release_is_named_as_such(zeek):
    sensor = Sensor(zeek)
    sensor.run()
    next(sensor.settings.state_dir.glob("bookmark-*")).write_text('{"version": 3}')
    with pytest.raises(InputError, match="has format version 3; this release reads 1 to 2"):
        sensor.start()


def test_a_row_dated_ahead_does_not_take_the_clock_with_it_when_the_sensor_stops(zeek, monkeypatch):
    monkeypatch.setattr(followed_log.time, "time_ns", lambda: int(T0 + 10) * SECOND)
    zeek.path.write_text(zeek_tsv([zeek_row(T0), zeek_row(T0 + 7200)]))
    stop = Stop()
    with closing(FollowedLog(zeek.path, Sensor(zeek).settings, stop)) as source:
        batches = source.batches()
        first = next(batches)
        stop.request()
        flows = concat([batch.flows for batch in (first, *batches)])
    assert len(flows) == 2
    assert flows["released"].max() < T0 + 15
