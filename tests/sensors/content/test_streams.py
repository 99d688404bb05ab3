import itertools
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from redshank.synthetic.conversations import Connection, datagrams
from redshank.synthetic.packets import Host, Packet, ip_frame, pcap, tcp
from redshank.synthetic.payloads import dns_query, tls_record
from redshank_core.facts import BYTE_CLASSES, SHAPE_BYTES
from redshank_core.signs import Sign
from redshank_core.vocabulary import Proto
from sensors.content.inspector import Inspector, content_warning
from sensors.content.layout import BUDGET_BYTES, CONVERSATIONS
from sensors.files import merge, payloads
from sensors.patterns.matcher import Matcher
from sensors.replay import Replay
from sensors.settings import SensorSettings
from sensors.tally import Tally
from tests.sensors.builders import CAMERA, HUB, T0, decode, write
from tests.sensors.content.builders import inspected, one_inspected, texts

MARKER = b"open sesame, said the thief"
FIRST = 1001


@pytest.fixture(scope="module")
def patterns(tmp_path_factory):
    path = tmp_path_factory.mktemp("patterns") / "own.toml"
    path.write_text(
        '[[pattern]]\nid = "sesame"\nmeaning = "A marker."\n'
        f"regex = 'open sesame[^!]{{1,20}}the thief'\nmatches = ['{MARKER.decode()}']\n"
    )
    return [path]


def opened(port=9000):
    return Connection(T0, CAMERA, 40_000, HUB, port).open()


def segments(*parts):
    """Each part is an offset in the client's stream, and its bytes."""
    frames = (
        ip_frame(CAMERA, HUB, Proto.TCP, tcp(40_000, 9000, "PA", FIRST + at, 1, data), n)
        for n, (at, data) in enumerate(parts, 9)
    )
    return opened().packets + [Packet(T0 + 1 + n / 10, frame) for n, frame in enumerate(frames)]


def hits(packets, patterns, **options):
    flows = inspected(packets, patterns, **options)
    return [side for flow in flows for side in ("src", "dst") if "sesame" in texts(flow, f"{side}_patterns")]


def test_a_hit_has_its_direction_whatever_the_letter_case(patterns):
    assert hits(opened().ask(MARKER.upper()).packets, patterns) == ["src"]
    assert hits(opened().ask(b"hello").answer(MARKER).packets, patterns) == ["dst"]
    assert hits(datagrams(T0, CAMERA, 5000, HUB, 9000, b"?", MARKER), patterns) == ["dst"]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.sets(st.integers(1, len(MARKER) - 1), max_size=4),
    st.randoms(use_true_random=False),
    st.sampled_from([97, 2**20]),
)
def test_a_match_survives_any_cuts_and_order(patterns, cuts, chance, chunk):
    edges = [0, *sorted(cuts), len(MARKER)]
    parts = [(start, MARKER[start:end]) for start, end in itertools.pairwise(edges)]
    chance.shuffle(parts)
    assert hits(segments(*parts), patterns, chunk=chunk) == ["src"]


def test_a_match_that_is_typed_key_by_key(patterns):
    assert hits(segments(*((at, MARKER[at : at + 1]) for at in range(len(MARKER)))), patterns) == ["src"]


@pytest.mark.parametrize(
    "parts",
    [
        [(0, b"x" * len(MARKER)), (0, MARKER)],
        [(0, MARKER), (0, b"x" * len(MARKER))],
        [(0, b"x" * 9), (0, MARKER[:9]), (9, MARKER[9:])],
        [(0, MARKER[:9]), (0, b"x" * 9), (9, MARKER[9:])],
        [(0, MARKER[:9]), (9, b"!" * 18), (9, MARKER[9:])],
        [(0, MARKER[:5] + b"!!!!"), (5, MARKER[5:])],
    ],
)
def test_either_version_of_a_retransmission_is_seen(patterns, parts):
    assert hits(segments(*parts), patterns) == ["src"]


def test_bytes_after_a_loss_are_read_but_not_joined_to_those_before(patterns):
    assert hits(segments((0, b"hello"), (500, MARKER)), patterns) == ["src"]
    later = ((100 + 9 * n, MARKER[9:] if n == 0 else b"x" * 9) for n in (0, 2, 3, 4, 5, 6))
    assert hits(segments((0, MARKER[:9]), *later), patterns) == []


def test_two_conversations_make_no_match_between_them(patterns):
    halves = [
        datagrams(T0, CAMERA, port, HUB, 9000, half) for port, half in ((1, MARKER[:12]), (2, MARKER[17:]))
    ]
    assert hits([*halves[0], *halves[1]], patterns) == []


def test_the_budget_ends_and_each_minute_renews_it(patterns):
    talk = opened().ask(b"lorem ipsum " * (BUDGET_BYTES // 10))
    assert hits(talk.ask(MARKER).packets, patterns) == []
    assert hits(talk.wait(3600).ask(MARKER).packets, patterns) == ["src"]


def test_a_new_request_renews_the_budget_and_is_decoded(patterns):
    talk = opened(80)
    for _ in range(60):
        talk.ask(b"GET /" + b"ab/" * 300 + b" HTTP/1.1\r\nHost: hub\r\n\r\n")
        talk.answer(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
    talk.ask(b"GET /?q=open+%73esame%252c%20said+the%2").ask(b"0thief HTTP/1.1\r\n\r\n")
    assert hits(talk.packets, patterns) == ["src"]


def test_encrypted_bytes_are_passed_over(patterns):
    assert (
        hits(
            opened(443).ask(tls_record(100)).ask(tls_record(50)[:5] + MARKER.ljust(45, b"\xa5")).packets,
            patterns,
        )
        == []
    )


def test_a_flood_of_lone_datagrams_does_not_displace_a_conversation(patterns):
    talk = opened().ask(b"hello ").ask(MARKER[:9])
    others = (Host(f"10.1.{n // 250}.{n % 250 + 1}") for n in range(2 * CONVERSATIONS))
    flood = [each for host in others for each in datagrams(talk.time, host, 7, HUB, 9, b"x")]
    before = len(talk.packets)
    talk.wait(0.5).ask(MARKER[9:])
    assert hits(talk.packets[:before] + flood + talk.packets[before:], patterns) == ["src"]


def test_the_shape_counts_classes_and_pairs_across_segments():
    flow = one_inspected(opened().ask(b"ab").ask(b"C1").answer(bytes(3000)).packets)
    pairs = flow["src_byte_pairs"].reshape(BYTE_CLASSES, BYTE_CLASSES)
    assert flow["src_byte_classes"].tolist() == [0, 0, 2, 1, 1, 0, 0, 0]
    assert (pairs[2, 2], pairs[2, 3], pairs[3, 4], pairs.sum()) == (1, 1, 1, 3)
    assert (flow["dst_byte_classes"][0], flow["dst_byte_pairs"][0]) == (SHAPE_BYTES, 255)
    assert flow["first_sizes"][:6].tolist() == [2, 2, -1460, -1460, -80, 0]
    assert flow["first_gaps"][:2].tolist() == pytest.approx([0, 20], abs=1)


def test_texts_of_one_class_pattern_have_one_shape():
    first, second = (one_inspected(opened().ask(each).packets) for each in (b"Secret12", b"Zombie97"))
    assert first.tobytes() == second.tobytes()


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_match_across_files_that_are_merged(tmp_path, monkeypatch, patterns, on_disk):
    if on_disk:
        monkeypatch.setattr(merge, "MAX_OPEN", 2)
        monkeypatch.setattr(payloads, "_MEMORY_BYTES", 0)
    packets = segments(*((at, MARKER[at : at + 1]) for at in range(len(MARKER))))
    places = random.Random(1).choices(range(5), k=len(packets))
    write(
        tmp_path,
        {
            f"{n}.pcap": pcap([each for each, at in zip(packets, places, strict=True) if at == n])
            for n in range(5)
        },
    )
    batches = Replay([str(tmp_path)], SensorSettings(patterns=patterns)).batches()
    assert [texts(flow, "src_patterns") for batch in batches for flow in batch.flows] == [["sesame"]]


def test_a_packet_that_a_reader_fails_on_is_counted_and_the_next_is_read():
    capture, tally = pcap(datagrams(T0, CAMERA, 5000, HUB, 9000, b"hello", b"hello to you")), Tally()
    rows = decode(capture)
    rows["payload_at"][0] = len(capture)
    facts = Inspector(Matcher(), tally).inspect(np.frombuffer(bytearray(capture), np.uint8), rows)
    assert "1 packet" in content_warning(tally)
    assert facts[rows["facts"][1] - 1]["src_byte_classes"].sum() == len(b"hello to you")


@pytest.mark.parametrize("closed", [True, False])
def test_a_connection_with_the_ports_and_numbers_of_an_earlier_one_is_read_anew(closed):
    first = opened(80).ask(b"GET / HTTP/1.1\r\nHost: one.example\r\n\r\n")
    again = Connection(T0 + (5 if closed else 9000), CAMERA, 40_000, HUB, 80).open()
    again.ask(b"GET / HTTP/1.1\r\nHost: two.example\r\n\r\n")
    assert inspected((first.close() if closed else first).packets + again.packets)["gets"].sum() == 2


CLIMB = b"GET /../../../../etc/passwd HTTP/1.1\r\nHost: hub\r\n\r\n"


def posting(body, target=b"/"):
    return b"POST %s HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % (target, len(body)), body


@pytest.mark.parametrize(
    "parts",
    [
        [CLIMB + b"HTTP/1.1 200 OK\r\n"],
        [b"\r\n" * 5 + CLIMB],
        [CLIMB.replace(b" ", b"\t", 1)],
        [b"".join(posting(b"GIF89a" + bytes(600), target)) for target in (b"/", b"/../../../../etc/passwd")],
        [*posting(b"\x16\x03\x01\x00\x40\x01\x00\x00\x3c\x03\x03" + bytes(58)), CLIMB],
    ],
    ids=["a response behind it", "blank lines", "a tab", "between two images", "after a body like a hello"],
)
def test_a_request_cannot_hide_from_the_patterns(parts):
    talk = opened(80)
    for part in parts:
        talk.ask(part)
    assert one_inspected(talk.packets)["src_signs"] & Sign.TRAVERSAL.value


def test_a_stray_segment_does_not_blind_the_reader():
    packets = segments((10**6, b"x"), *((10**6 + 2 * n, b"x") for n in range(1, 6)), (0, CLIMB))
    assert one_inspected(packets)["gets"] == 1


@pytest.mark.parametrize("disguise", [b"SSH-2.0-OpenSSH_9\n", b"\x17\x03\x03\x01\n"])
def test_text_after_the_first_bytes_of_an_encrypted_protocol_is_read(patterns, disguise):
    assert hits(opened().ask(disguise).ask(MARKER + b"\n").packets, patterns) == ["src"]


@pytest.mark.parametrize("chunk", [150, 700, 2**20])
def test_packets_that_wait_after_a_jump_in_time_keep_their_own_facts(chunk):
    times = [T0 + 400 * 86_400 * (n // 20) + n / 10 for n in range(60)]
    names = [f"host{n}.example" for n in range(60)]
    lookups = [
        datagrams(times[n], CAMERA, 5000 + n, HUB, 53, dns_query(name)) for n, name in enumerate(names)
    ]
    flows = inspected([packet for each in lookups for packet in each], chunk=chunk)
    assert {int(flow["sport"]) - 5000: texts(flow) for flow in flows} == {
        n: [name] for n, name in enumerate(names)
    }
