import os
import queue
import socket
import time
from contextlib import closing, suppress
from pathlib import Path

import pytest

from redshank.synthetic.conversations import ping
from redshank.synthetic.packets import pcap, pcap_record
from redshank_core.flows import concat
from redshank_core.service.stop import Stop
from sensors.service import backlog as backlogs
from sensors.service.backlog import Backlog
from sensors.service.collector import Collector
from sensors.service.sniffer import Sniffer
from sensors.settings import SensorSettings
from tests.sensors.builders import CAMERA, HUB, T0
from tests.sensors.test_record_sources import free_udp_port


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr(backlogs, "MEMORY_BYTES", 5000)


def held_of(pieces, expected, **settings):
    """What a backlog gives, and what it has left to its reader."""
    waiting = queue.SimpleQueue()
    for piece in pieces:
        waiting.put(piece)

    def receive(seconds):
        with suppress(queue.Empty):
            return waiting.get(timeout=seconds)

    backlog = Backlog(SensorSettings(**settings))
    backlog.start(receive)
    while len(pieces) - waiting.qsize() < expected:
        time.sleep(0.01)
    taken = [arrival.data for arrival in iter(backlog.take, None)]
    assert not backlog.pending
    return taken, [waiting.get() for _ in range(waiting.qsize())]


PIECES = [bytes([number]) * 1000 for number in range(100)]


def test_all_comes_back_in_order_and_no_file_is_left(tmp_path):
    assert held_of([*PIECES, b""], 101, state_dir=tmp_path) == ([*PIECES, b""], [])
    assert not list(tmp_path.iterdir())


def test_past_its_limit_the_rest_is_left_to_the_reader(tmp_path):
    assert held_of(PIECES, 15, state_dir=tmp_path, spool_mib=0.01) == (PIECES[:15], PIECES[15:])


def test_without_a_disk_nothing_that_was_received_is_lost(tmp_path):
    (tmp_path / "file").touch()
    assert held_of(PIECES, 5, state_dir=tmp_path / "file") == (PIECES[:5], PIECES[5:])


def test_a_sniffer_is_not_kept_waiting_before_its_frames_are_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    frames, stop = [frame for at in range(2000) for frame in ping(T0 + at / 1e5, CAMERA, HUB)], Stop()
    with closing(Sniffer(str(pipe), SensorSettings(state_dir=tmp_path), stop)) as source:
        source.hold_input()
        # More than a pipe holds.
        pipe.write_bytes(pcap([]) + b"".join(map(pcap_record, frames)))
        stop.request()
        assert len(concat([batch.flows for batch in source.batches()]))
    assert source.condition.tally.packets == len(frames)


def test_a_collector_takes_more_than_its_socket_holds_before_it_is_read(tmp_path):
    port, stop = free_udp_port(), Stop()
    settings = SensorSettings(state_dir=tmp_path, capture_buffer_mib=1, netflow_exporters="192.0.2.1")
    with closing(Collector(f"127.0.0.1:{port}", settings, stop)) as source:
        source.hold_input()
        with socket.socket(type=socket.SOCK_DGRAM) as exporter:
            for _ in range(100):
                exporter.sendto(bytes(60_000), ("127.0.0.1", port))
                while queued_bytes(port):
                    time.sleep(0.001)
        stop.request()
        list(source.batches())
    assert (source.condition.tally.skipped.total(), source.condition.kernel_drops) == (100, 0)


def queued_bytes(port):
    rows = (line.split() for line in Path("/proc/net/udp").read_text().splitlines())
    return sum(int(row[4].partition(":")[2], 16) for row in rows if row[1].endswith(f":{port:04X}"))
