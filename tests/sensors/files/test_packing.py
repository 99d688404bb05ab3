"""Compressed files, zips and folders give the flows of the plain file."""

import bz2
import gzip
import io
import json
import lzma
import os
import random
import tarfile
import zipfile
from itertools import pairwise

import pytest

from redshank.synthetic.conversations import datagrams
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import pcap
from redshank_core.compression import zstd
from redshank_core.errors import InputError
from tests.command import redshank
from tests.sensors.builders import (
    CAMERA,
    HUB,
    T0,
    listed,
    pcapng,
    read_paths,
    write,
    zeek_row,
    zeek_tsv,
    zipped,
)

PACKERS = {"gzip": gzip.compress, "zstd": zstd.compress, "xz": lzma.compress, "bzip2": bz2.compress}
NOISE = random.Random(0)
PACKETS = [
    packet
    for n in range(300)
    for packet in datagrams(T0 + n, CAMERA, 5000 + n, HUB, 9, NOISE.randbytes(500), NOISE.randbytes(500))
]
CAPTURE = pcap(PACKETS)
ROWS = [zeek_row(T0 + n, **{"id.orig_p": 5000 + n}) for n in range(100)]
LOG = zeek_tsv(ROWS).encode()
DNS_LOG = zeek_tsv(ROWS, ["ts", "id.orig_h", "id.orig_p", "id.resp_h", "id.resp_p", "proto"]).encode()


@pytest.mark.parametrize("content", [CAPTURE, LOG], ids=["capture", "log"])
@pytest.mark.parametrize("name", PACKERS)
def test_every_frame_of_a_compressed_file_is_read(replay, name, content):
    cuts = [0, 3, 3, 30, 5000, len(content)]
    source, flows = replay(b"".join(PACKERS[name](content[a:b]) for a, b in pairwise(cuts)))
    assert listed(flows) == listed(replay(content)[1])
    assert not source.problems.warnings + source.problems.errors


def test_zstd_may_begin_with_a_skippable_frame(replay):
    assert len(replay(b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd.compress(CAPTURE))[1]) == 300


@pytest.mark.parametrize("name", PACKERS)
def test_a_cut_stream_is_named_and_read_up_to_the_cut(replay, name):
    half = len(pcap(PACKETS[:300]))
    source, flows = replay(PACKERS[name](CAPTURE[:half]) + PACKERS[name](CAPTURE[half:])[:200])
    assert len(flows) == 150
    assert source.problems.warnings[0].endswith("0.pcap is cut short; read the 300 packets before the cut")
    with pytest.raises(InputError, match=r"0\.pcap is cut short"):
        replay(PACKERS[name](CAPTURE)[:20])


@pytest.mark.parametrize("at", [0, 2000], ids=["header", "data"])
@pytest.mark.parametrize("name", PACKERS)
def test_damage_in_a_later_stream_is_an_error(replay, name, at):
    half = len(pcap(PACKETS[:300]))
    later = bytearray(PACKERS[name](CAPTURE[half:]))
    if name == "zstd":
        later = bytearray(zstd.compress(CAPTURE[half:], options={zstd.CompressionParameter.checksum_flag: 1}))
    later[at : at + 4] = b"oops"
    source, flows = replay(PACKERS[name](CAPTURE[:half]) + later)
    assert len(flows) >= 150
    with pytest.raises(InputError, match=rf"0\.pcap: damaged after packet \d+: damaged {name} data"):
        source.problems.raise_errors()


def test_a_row_that_the_cut_goes_through_is_not_misread(replay):
    flows = replay(gzip.compress(zeek_tsv([zeek_row(T0, resp_pkts=4000)] * 2).encode(), 0)[:-11])[1]
    assert flows["dpkts"].tolist() == [4000]


def test_a_zip_gives_the_flows_of_its_members(replay):
    members = {
        "monday/": b"",
        "monday/b.pcapng": pcapng(PACKETS[200:400]),
        "monday/deeper/a.pcap.gz": gzip.compress(pcap(PACKETS[:200])),
        "z": pcap(PACKETS[400:]),
        "__MACOSX/monday/._b.pcapng": b"\0\5\x16\7",
        "monday/.DS_Store": pcap(datagrams(T0, HUB, 1, CAMERA, 2, b"hidden")),
        "notes\x1b[2J.txt": b"hello",
    }
    source, flows = replay(zipped(members))
    assert listed(flows) == listed(replay(CAPTURE)[1])
    (warning,) = source.problems.warnings
    assert all(name in warning for name in ("__MACOSX/monday/._b", "monday/.DS_Store", r"notes\x1b[2J.txt"))


def tarred():
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as tar:
        member = tarfile.TarInfo("conn.log")
        member.size = len(LOG)
        tar.addfile(member, io.BytesIO(LOG))
    return file.getvalue()


def with_flag(archive, flag):
    at = archive.rindex(b"PK\1\2") + 8
    return archive[:at] + bytes([flag]) + archive[at + 1 :]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (zipped({"a.pcap": CAPTURE})[:-100], "the zip is cut short or damaged"),
        (with_flag(zipped({"a.pcap": CAPTURE}), 1), "a.pcap: is encrypted"),
        (zipped({}), "holds no capture or flow log"),
        (zipped({"a.txt": b"hello"}), "holds no capture or flow log"),
        (zipped({"a.zip": zipped({"a.pcap": CAPTURE})}), "packed twice"),
        (gzip.compress(tarred()), "tar archive; unpack it"),
    ],
    ids=["cut", "encrypted", "empty", "no traffic", "nested", "tar"],
)
def test_an_archive_that_cannot_be_read_is_refused_with_the_cause(replay, content, cause):
    with pytest.raises(InputError, match=cause):
        replay(content)


def test_a_damaged_member_is_an_error(replay):
    archive = zipped({"a.pcap": CAPTURE}, zipfile.ZIP_STORED).replace(PACKETS[9].frame[-20:], bytes(20))
    with pytest.raises(InputError, match=r"a\.pcap: damaged after .* Bad CRC"):
        replay(archive)[0].problems.raise_errors()


def test_zeeks_folder_gives_the_flows_of_its_conn_logs(tmp_path, replay):
    write(
        tmp_path,
        {
            "logs/2026-01-01/conn.00:00:00-01:00:00.log.gz": gzip.compress(zeek_tsv(ROWS[:40]).encode()),
            "logs/2026-01-01/dns.00:00:00-01:00:00.log.gz": gzip.compress(DNS_LOG),
            "logs/2026-01-02/conn.00:00:00-01:00:00.log.zst": zstd.compress(zeek_tsv(ROWS[40:70]).encode()),
            "logs/2026-01-02/http.log": json.dumps({"ts": T0, "id.orig_h": CAMERA.ip}).encode(),
            "logs/.trash/conn.log": zeek_tsv([zeek_row(T0 - 5)]).encode(),
            "spool/conn.log": zeek_tsv(ROWS[70:]).encode(),
        },
    )
    (tmp_path / "logs/current").symlink_to(tmp_path / "spool")
    (tmp_path / "logs/loop").symlink_to(tmp_path / "logs")
    (tmp_path / "logs/dangling").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "logs/pipe")
    source, flows = read_paths(tmp_path / "logs")
    assert listed(flows) == listed(replay(LOG)[1])
    (warning,) = source.problems.warnings
    assert all(name in warning for name in ("dns.00", "http.log", ".trash", "dangling", "pipe"))
    assert not source.problems.errors


def test_a_damaged_file_in_a_folder_stops_no_other_and_is_an_error(tmp_path):
    write(tmp_path, {"a.pcap": CAPTURE, "b.pcap.gz": b"\x1f\x8bnonsense and more", "c.zip": b"PK\3\4"})
    source, flows = read_paths(tmp_path)
    assert len(flows) == 300
    with pytest.raises(InputError, match=r"b\.pcap\.gz: damaged gzip.*c\.zip: the zip is cut"):
        source.problems.raise_errors()


JUST_OPENED = [b"", pcap([]), pcapng([]), zeek_tsv([]).encode(), gzip.compress(CAPTURE)[:10]]
JUST_OPENED += [pack(b"") for pack in PACKERS.values()]


@pytest.mark.parametrize("content", [CAPTURE, LOG], ids=["capture", "log"])
def test_the_file_that_a_rotation_has_just_opened_is_harmless(replay, content):
    source, flows = replay(*JUST_OPENED, content)
    assert listed(flows) == listed(replay(content)[1])
    assert not source.problems.errors
    assert not any("copy" in warning for warning in source.problems.warnings)


@pytest.mark.parametrize("contents", [[], JUST_OPENED[:1], JUST_OPENED, [DNS_LOG]])
def test_a_folder_without_traffic_is_no_all_clear(tmp_path, contents):
    write(tmp_path, {str(number): content for number, content in enumerate(contents)})
    with pytest.raises(InputError, match=r"is empty|holds no"):
        read_paths(tmp_path)


@pytest.mark.parametrize(
    "pack", [zstd.compress, lambda content: zipped({"a/b.pcap": content})], ids=["zstd", "zip"]
)
def test_packed_standard_input_gives_the_incidents_of_the_plain_capture(pack):
    capture = pcap(example_packets())
    plain, packed = (
        redshank("scan", "-", "--format", "json", stdin=each) for each in (capture, pack(capture))
    )
    assert (packed.returncode, packed.stdout) == (0, plain.stdout), packed.stderr
    assert plain.stdout
