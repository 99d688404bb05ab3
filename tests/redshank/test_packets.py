import gzip
import json
import stat

import pytest

from redshank.packets import export
from redshank.scanning import Scan
from redshank.settings import load_settings
from redshank.synthetic.conversations import arp_lookup
from redshank.synthetic.packets import Host, Packet, arp_frame, pcap
from redshank_core.errors import InputError
from tests.command import redshank
from tests.detector.builders import CAMERA, GATEWAY, LAPTOP, START, STRANGER, joined, unanswered
from tests.detector.controllers import PANEL, PLC, POLL, visit
from tests.detector.policy.samples import POLICY
from tests.sensors.builders import T0, zeek_row, zeek_tsv
from tests.tools import output_of

RAW_IP = 101
FIRST, SECOND = visit(10, LAPTOP, POLL), visit(20, LAPTOP, POLL)
BYSTANDERS = (
    visit(10.001, PANEL, POLL) + visit(15, LAPTOP, server=STRANGER) + visit(19, PLC, server=LAPTOP, port=80)
)


def shown(path, *fields):
    lines = output_of("tshark", "-r", path, "-T", "fields", *(f"-e{each}" for each in fields)).splitlines()
    return [line.split("\t") for line in lines if not line.startswith("Running as")]


def exported(folder, *captures):
    """The sentence and the incidents."""
    (folder / "policy.toml").write_text(POLICY)
    paths = [str(folder / f"{number}.pcap") for number in range(len(captures))]
    for number, packets in enumerate(captures):
        (folder / f"{number}.pcap").write_bytes(pcap(sorted(packets)))
    settings = load_settings(detector={"policy": [folder / "policy.toml"], "layers": ["windows"]})
    run = Scan(paths, settings)
    writer = export.PacketExport(folder / "out", paths, run.replay, settings.sensor)
    list(run.batches())
    return writer.write(run.incidents), list(run.incidents)


def test_an_incident_gets_its_own_packets_from_all_inputs_once(tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    inputs = [tmp_path / name for name in ("b.pcap", "a.pcap.gz", "copy.pcap")]
    inputs[0].write_bytes(pcap([Packet(time, frame[14:]) for time, frame in SECOND], RAW_IP))
    inputs[2].write_bytes(pcap(sorted(FIRST + BYSTANDERS)))
    inputs[1].write_bytes(gzip.compress(inputs[2].read_bytes()))
    out = tmp_path / "new" / "out"
    result = redshank(
        "scan", *inputs, "--policy", tmp_path / "policy.toml", "--packets", out, "--format=json", umask=0
    )
    assert "Wrote the packets of 1 incident to" in result.stderr
    (path,) = out.iterdir()
    assert path.name == f"{json.loads(result.stdout)['id']}.pcapng"
    assert [stat.S_IMODE(each.stat().st_mode) for each in (out, path)] == [0o700, 0o600]
    rows = shown(path, "frame.time_epoch", "tcp.port", "frame.len")
    assert [float(row[0]) for row in rows] == pytest.approx([each.time for each in FIRST + SECOND], abs=1e-5)
    assert [int(row[2]) for row in rows] == [len(each.frame) for each in FIRST] + [
        len(each.frame) - 14 for each in SECOND
    ]
    assert all("502" in row[1].split(",") for row in rows)


def test_a_large_incident_is_cut_to_its_first_packets(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "MAX_PACKETS", 12)
    said, (incident,) = exported(tmp_path, SECOND, FIRST)
    assert "1 cut to their first packets" in said
    times = shown(tmp_path / "out" / f"{incident.id}.pcapng", "frame.time_epoch")
    assert [float(each) for (each,) in times] == pytest.approx(
        [each.time for each in FIRST + SECOND][:12], abs=1e-5
    )


def test_all_files_together_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "TOTAL_BYTES", 20_000)
    monkeypatch.setattr(export, "MAX_FILES", 3)
    callers = [Host(f"192.168.2.{n}") for n in range(1, 6)]
    said, _ = exported(tmp_path, joined(visit(n, each, *[POLL] * 50) for n, each in enumerate(callers)))
    sizes = [each.stat().st_size for each in (tmp_path / "out").iterdir()]
    assert (len(sizes), sum(sizes) <= 20_000) == (3, True)
    assert "2 left out past the limit of 3 files" in said


def test_a_link_in_the_way_is_replaced_and_not_followed(tmp_path):
    _, (incident,) = exported(tmp_path, FIRST)
    path, other = tmp_path / "out" / f"{incident.id}.pcapng", tmp_path / "other"
    other.write_text("kept")
    path.unlink()
    path.symlink_to(other)
    exported(tmp_path, FIRST)
    assert (other.read_text(), stat.S_IMODE(path.lstat().st_mode)) == ("kept", 0o600)


def test_a_scan_of_more_hosts_than_are_listed_and_an_arp_spoof(tmp_path):
    probes = joined(unanswered(START + n / 10, CAMERA, Host(f"192.168.3.{n}"), 23) for n in range(1, 200))
    posing = Host(GATEWAY.ip, LAPTOP.hardware.hex())
    lies = [Packet(START + 30 + n, arp_frame(posing, PANEL, reply=True)) for n in range(30)]
    truth = joined(
        arp_lookup(START + n, PANEL, GATEWAY) + arp_lookup(START + n, LAPTOP, GATEWAY) for n in (0, 20)
    )
    _, incidents = exported(tmp_path, probes + lies + truth + visit(35, PANEL, POLL))
    frames = {each.kind: shown(tmp_path / "out" / f"{each.id}.pcapng", "eth.src") for each in incidents}
    assert frames["scan"] == [[CAMERA.hardware.hex(":")]] * 199
    assert frames["arp_spoof"].count([LAPTOP.hardware.hex(":")]) >= 30


def test_what_has_no_packets_or_cannot_be_written_is_refused_before_the_scan(tmp_path):
    capture, log, settings = tmp_path / "a.pcap", tmp_path / "conn.log", load_settings()
    capture.write_bytes(pcap(FIRST))
    log.write_text(zeek_tsv([zeek_row(T0)]))
    for path, folder, message in (
        (log, tmp_path / "out", "flow logs hold no packets"),
        (capture, log, "it is no folder"),
        (tmp_path, tmp_path / "out", "is an input, or inside one"),
    ):
        with pytest.raises(InputError, match=message):
            export.PacketExport(folder, [str(path)], Scan([str(path)], settings).replay, settings.sensor)
    result = redshank("scan", "-", "--packets", tmp_path / "out", stdin=capture.read_bytes())
    assert (result.returncode, "standard input can be read only once" in result.stderr) == (2, True)
    assert not (tmp_path / "out").exists()
