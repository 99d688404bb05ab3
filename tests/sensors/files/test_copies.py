"""A copy counts once, and is known by its content."""

import gzip
import lzma

import pytest

from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import Packet, pcap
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

PACKETS = [packet for n in range(300) for packet in datagrams(T0 + n, CAMERA, 5000 + n, HUB, 9, b"q", b"a")]
ROWS = [zeek_row(T0 + n, **{"id.orig_p": 5000 + n}) for n in range(300)]
CAPTURE, LOG = pcap(PACKETS), zeek_tsv(ROWS).encode()
COPIES = {
    "renamed": bytes,
    "compressed": lzma.compress,
    "zipped": lambda content: zipped({"inside/name": content}),
    "partial": lambda content: content[: len(content) // 2],
    "short": lambda content: content[:700],
    "partial and compressed": lambda content: gzip.compress(content, 0)[:9000],
}


@pytest.mark.parametrize("content", [CAPTURE, LOG], ids=["capture", "log"])
@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_passed_over_by_name(replay, content, kind):
    is_whole = kind in ("renamed", "compressed", "zipped")
    copy = COPIES[kind](content)
    source, flows = replay(content, copy) if is_whole else replay(copy, content)
    assert listed(flows) == listed(replay(content)[1])
    assert source.tally == replay(content)[0].tally
    (warning,) = source.problems.warnings
    passed_over, original = warning.split(": it is a copy of ")
    assert ("1.pcap" if is_whole else "0.pcap") in passed_over
    assert original.startswith("the beginning of") != is_whole


def test_a_capture_that_was_saved_in_another_format_is_a_copy(replay):
    assert replay(CAPTURE, pcapng(PACKETS, ">", 9))[0].tally.packets == len(PACKETS)


def test_links_and_a_file_that_is_named_beside_its_folder_count_once(tmp_path):
    write(tmp_path, {"conn.log": LOG})
    (tmp_path / "soft").symlink_to(tmp_path / "conn.log")
    (tmp_path / "hard").hardlink_to(tmp_path / "conn.log")
    source, flows = read_paths(tmp_path, tmp_path / "conn.log")
    assert (len(flows), len(source.problems.warnings)) == (300, 3)


def test_files_of_one_size_that_differ_in_their_last_bytes_are_both_read(replay):
    other = pcap([*PACKETS[:-1], Packet(PACKETS[-1].time, PACKETS[-1].frame[:-1] + b"b")])
    source = replay(CAPTURE, other, CAPTURE[:5000], other)[0]
    assert (source.tally.packets, len(source.problems.warnings)) == (2 * len(PACKETS), 2)
    assert len(replay(LOG, LOG[:-2] + b"5\n")[1]) == 2 * len(ROWS)
