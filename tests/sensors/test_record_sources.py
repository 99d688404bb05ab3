"""The live sources of finished flows: a followed Zeek log, and a real exporter on loopback."""

import gzip
import os
import shutil
import socket
import subprocess
from contextlib import closing

import pytest

from detector.settings import DetectorSettings
from detector.stage import Detector
from feature_extractor.stage import FeatureExtractor
from redshank_core.addresses import Networks
from redshank_core.errors import InputError
from redshank_core.flows import concat
from redshank_core.model.bundle import load_bundle
from redshank_core.service.stop import Stop
from sensors.service.collector import Collector
from sensors.service.followed_log import FollowedLog
from sensors.settings import SensorSettings
from tests.sensors.builders import T0, zeek_row, zeek_tsv

SOFTFLOWD = shutil.which("softflowd", path=os.environ["PATH"] + ":/usr/sbin")


def log_of(*ports):
    return zeek_tsv([zeek_row(T0 + port, **{"id.orig_p": port}) for port in ports])


def follow(path, *changes):
    return followed(path, *changes)["sport"].tolist()


def followed(path, *changes):
    """The flows read, with each change made to the log while it is followed."""
    stop = Stop()
    with closing(FollowedLog(path, SensorSettings(state_dir=path.parent / "state"), stop)) as source:
        stream, batches = source.batches(), []
        for change in changes:
            change()
            batches += [next(stream) for _ in range(3)]
        stop.request()
        return concat([batch.flows for batch in [*batches, *stream]])


def test_a_log_is_followed_through_rotation_truncation_and_a_restart(tmp_path):
    path = tmp_path / "conn.log"

    def append(text):
        with path.open("a") as file:
            file.write(text)

    def rotate():
        append(log_of(2)[-9:])
        path.rename(tmp_path / "conn.1.log")
        append(log_of(3, 4))

    first = follow(
        path, lambda: None, lambda: append(log_of(1, 2)[:-9]), rotate, lambda: path.write_text(log_of(5))
    )
    second = follow(path, lambda: append(log_of(6).splitlines(keepends=True)[-1]))
    assert (first, second) == ([1, 2, 3, 4, 5], [6])


def test_the_logs_beside_a_followed_one_give_it_their_facts_through_a_rotation(tmp_path):
    def write_logs(port, name):
        row = zeek_row(T0 + port, server_name=name, **{"id.orig_p": port})
        (tmp_path / "ssl.log").unlink(missing_ok=True)
        (tmp_path / "ssl.log").write_text(zeek_tsv([row], [*list(row)[:5], "server_name"]))
        with (tmp_path / "conn.log").open("a") as file:
            file.write(log_of(port))

    changes = (lambda: write_logs(1, "one.example"), lambda: write_logs(2, "two.example"))
    assert followed(tmp_path / "conn.log", *changes)["names"].tolist() == [b"one.example", b"two.example"]


def test_following_another_kind_of_log_is_refused(tmp_path):
    path = tmp_path / "dns.log"
    with pytest.raises(InputError, match=r"dns\.log: not a conn\.log"):
        follow(path, lambda: path.write_text("#fields\tts\tid.orig_h\tquery\n"))


def test_following_a_compressed_log_is_refused(tmp_path):
    path = tmp_path / "conn.log.gz"
    with pytest.raises(InputError, match="deliver this with --read"):
        follow(path, lambda: path.write_bytes(gzip.compress(log_of(1).encode())))


def test_a_damaged_bookmark_is_named(tmp_path):
    path = tmp_path / "conn.log"
    follow(path, lambda: path.write_text(log_of(1)))
    next((tmp_path / "state").iterdir()).write_text("")
    with pytest.raises(InputError, match=r"bookmark-\w+\.json is damaged; delete it"):
        follow(path, lambda: None)


def free_udp_port():
    with socket.socket(type=socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def exported(capture, folder, *options, **settings):
    """softflowd reads the file, and sends only its flow records, to our own port on loopback."""
    address, stop = f"127.0.0.1:{free_udp_port()}", Stop()
    with closing(Collector(address, SensorSettings(**settings), stop)) as source:
        command = [
            SOFTFLOWD,
            "-d",
            "-a",
            "-r",
            capture,
            "-n",
            address,
            "-m",
            "100000",
            "-c",
            "none",
            "-p",
            folder / "pid",
        ]
        stream, batches = source.batches(), []
        with subprocess.Popen(
            [*command, *options], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as exporter:
            while exporter.poll() is None:
                batches.append(next(stream))
        batches += [next(stream), next(stream)]
        stop.request()
        return source.condition, [*batches, *stream]


@pytest.mark.skipif(not SOFTFLOWD, reason="needs softflowd")
@pytest.mark.parametrize("options", ["-v 5", "-v 9", "-v 10 -b -A milli", "-v 10 -s 4"])
@pytest.mark.parametrize(
    ("name", "kind", "src", "dest"),
    [
        ("hcrl/dos-synflooding-4-dec.pcap", "flood", None, "192.168.0.24"),
        ("pcaphunt/ps-tcp_syn.pcap", "scan", "10.0.0.140", None),
        ("pcaphunt/hs-icmpscan.pcap", "scan", "10.0.0.128", None),
    ],
)
def test_real_attacks_are_found_in_softflowds_exports(data, tmp_path, options, name, kind, src, dest):
    condition, batches = exported(data / "attack" / name, tmp_path, *options.split())
    extractor, detector = FeatureExtractor(), Detector(load_bundle("open"), DetectorSettings())
    home = Networks(SensorSettings().home_net)
    revisions = [
        each for batch in batches for each in detector.process("a", home, extractor.process(batch)).incidents
    ]
    incidents = {incident.id: incident for incident in revisions}.values()
    assert [(incident.kind, incident.src_ip, incident.dest_ip) for incident in incidents] == [
        (kind, src, dest)
    ]
    assert not condition.tally.skipped


@pytest.mark.skipif(not SOFTFLOWD, reason="needs softflowd")
def test_exports_from_other_addresses_are_refused(data, tmp_path):
    capture = data / "formats" / "ssh.pcap"
    condition, _ = exported(capture, tmp_path, netflow_exporters="192.0.2.1")
    assert (condition.tally.flows, list(condition.tally.skipped)) == (
        0,
        ["export from outside netflow_exporters"],
    )


def test_by_default_only_loopback_may_export():
    assert SensorSettings().netflow_exporters == ("127.0.0.0/8", "::1/128")


def test_each_refused_exporter_is_named_once(caplog):
    port = free_udp_port()
    with closing(
        Collector(f"127.0.0.1:{port}", SensorSettings(netflow_exporters="192.0.2.1"), Stop())
    ) as source:
        for own_address in ("127.0.0.1", "127.0.0.2", "127.0.0.1"):
            with socket.socket(type=socket.SOCK_DGRAM) as exporter:
                exporter.bind((own_address, 0))
                exporter.sendto(b"export", ("127.0.0.1", port))
        batches = source.batches()
        while source.condition.tally.skipped.total() < 3:
            next(batches)
    assert [record.fields["sender"] for record in caplog.records] == ["127.0.0.1", "127.0.0.2"]
