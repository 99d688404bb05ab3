import gzip
import re
import struct
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.example import example_packets
from redshank.synthetic.packets import Packet, pcap
from redshank_core.errors import InputError
from sensors.capture.parser import CaptureError
from tests.sensors.builders import CAMERA, CLOUD, T0, block, decode, listed, pcapng

TALK = Connection(T0, CAMERA, 50_000, CLOUD, 443).open().ask(b"x" * 3000).close().packets


def big_endian_nanoseconds(packets):
    records = [
        struct.pack(">4I", *divmod(round(time * 1e6) * 1000, 10**9), len(frame), len(frame)) + frame
        for time, frame in packets
    ]
    return struct.pack(">IHHiIII", 0xA1B23C4D, 2, 4, 0, 0, 65_535, 1) + b"".join(records)


def rarer_blocks(packets):
    """Obsolete packet blocks, timed from an offset, and then a simple one, which has no time."""
    interface = block(1, struct.pack("<HHIHHq", 1, 0, 0, 14, 8, int(T0)))
    blocks = [
        block(2, struct.pack("<HH4I", 1, 0, 0, round((time - T0) * 1e6), len(frame), len(frame)) + frame)
        for time, frame in packets[:-1]
    ]
    last = packets[-1].frame
    return b"".join([pcapng([]), interface, *blocks, block(3, struct.pack("<I", len(last)) + last)])


def decoded(capture, **options):
    """Without the payload's place, which depends on the file's form."""
    rows = decode(capture, **options)
    rows["payload_at"] = 0
    return rows.tobytes()


def test_obsolete_and_simple_blocks_are_read():
    same = [*TALK[:-1], Packet(TALK[-2].time, TALK[-1].frame)]
    assert decoded(rarer_blocks(TALK)) == decoded(pcap(same))


FORMS = {
    "big-endian nanoseconds": big_endian_nanoseconds(TALK),
    "pcapng": pcapng(TALK),
    "two sections": pcapng(TALK[:4], ">", 9) + pcapng(TALK[4:]),
    "joined with cat": pcap(TALK[:3]) + pcapng(TALK[3:6]) + big_endian_nanoseconds(TALK[6:]),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_every_form_of_a_capture_gives_the_same_flows(replay, name, pack):
    assert listed(replay(pack(FORMS[name]))[1]) == listed(replay(pcap(TALK))[1])


@given(st.sampled_from(sorted(FORMS)), st.integers(1, 300))
def test_packets_do_not_depend_on_how_the_bytes_arrive(name, chunk):
    assert decoded(FORMS[name], chunk=chunk) == decoded(pcap(TALK))


def test_several_files_are_merged_by_time(replay):
    packets = example_packets()
    packets = [packet for packet, later in pairwise(packets) if later.time - packet.time > 2e-6]
    parts = pcap(packets[3000:]), pcapng(packets[0:3000:2]), gzip.compress(pcap(packets[1:3000:2]))
    assert listed(replay(*parts)[1]) == listed(replay(pcap(packets))[1])


@pytest.mark.parametrize("capture", [pcap(TALK)[:-5], pcapng(TALK)[:-5], gzip.compress(pcap(TALK), 0)[:-20]])
def test_a_cut_capture_is_read_up_to_the_cut(replay, capture):
    source, flows = replay(capture)
    assert flows["spkts"].sum() + flows["dpkts"].sum() == len(TALK) - 1
    assert re.search(r"0\.pcap is cut short", source.problems.warnings[0])
    assert not source.problems.errors


def test_damage_is_an_error_after_all_before_it_was_read(replay):
    source, flows = replay(pcap(TALK) + b"\xee" * 100)
    assert flows["spkts"].sum() + flows["dpkts"].sum() == len(TALK)
    with pytest.raises(InputError, match=r"0\.pcap: damaged after packet 10: .*16 MiB"):
        source.problems.raise_errors()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"hello,world\n", "not a pcap"),
        (b"\x1f\x8bnonsense and more of it", "damaged gzip"),
        (pcap([]), "holds no packets"),
        (pcap([])[:10], "cut short"),
        (pcap([Packet(T0, bytes(60))], link_type=147), "link type 147"),
    ],
)
def test_input_without_packets_is_never_an_empty_success(replay, content, cause):
    with pytest.raises(InputError, match=rf"0\.pcap.*{cause}"):
        replay(content)


@given(
    st.sampled_from(sorted(FORMS)), st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=4)
)
def test_a_mangled_file_gives_packets_or_a_clear_error(name, edits):
    mangled = bytearray(FORMS[name])
    for at, value in edits:
        mangled[at] = value
    try:
        rows = decode(bytes(mangled))
    except CaptureError as error:
        assert re.search("limit|malformed|not a pcap|impossible", str(error))
    else:
        assert len(rows) <= len(TALK)
        assert (rows["time"] >= 0).all()


@pytest.mark.parametrize("place", [0, 5])
def test_a_stray_timestamp_does_not_unpair_the_two_files_of_a_tap(replay, place):
    exchanges = [datagrams(T0 + n, CAMERA, 5000 + n, CLOUD, 53, b"q", b"a") for n in range(100)]
    requests, replies = map(list, zip(*exchanges, strict=True))
    requests.insert(place, Packet(T0 + 86_400, TALK[0].frame))
    assert replay(pcap(requests), pcap(replies))[1][["spkts", "dpkts"]].tolist().count((1, 1)) == 100
