import pytest

from redshank.synthetic.packets import Packet, udp_frame
from redshank_core.fact_codes import Protocol
from redshank_core.facts import NameSource
from sensors.content.initial_keys import SALTS, InitialKeys
from sensors.content.initials import HANDSHAKES
from sensors.content.quic import INITIALS_PER_CONVERSATION, INITIALS_PER_SECOND
from tests.sensors.builders import CAMERA, CLOUD, T0
from tests.sensors.content.builders import inspected, one_inspected, texts
from tests.sensors.content.hellos import JA4, NAME, client_hello, crypto, google_hello, initial, varint

HELLO, LONG_HELLO = client_hello(), client_hello(key_bytes=1800)
ACK = b"\3" + varint(5) + varint(0) + varint(1) + varint(0) * 6
QUIC_JA4 = "q" + JA4[1:]


def sent(*datagrams, sport=40_000, time=T0):
    return [
        Packet(time + number / 1000, udp_frame(CAMERA, sport, CLOUD, 8443, each, number))
        for number, each in enumerate(datagrams)
    ]


def told(flow):
    return texts(flow), texts(flow, "identity")


@pytest.fixture
def decryptions(monkeypatch):
    calls, decrypt = [], InitialKeys.decrypt
    monkeypatch.setattr(InitialKeys, "decrypt", lambda *given: calls.append(1) or decrypt(*given))
    return calls


def test_every_version_gives_the_name_and_the_fingerprint():
    packets = [sent(initial(crypto(HELLO), version=each), sport=2000 + n)[0] for n, each in enumerate(SALTS)]
    flows = inspected(packets)
    assert [told(flow) for flow in flows] == [([NAME], [QUIC_JA4])] * len(SALTS)
    assert set(flows[["protocol", "name_source"]].tolist()) == {(Protocol.QUIC, NameSource.QUIC)}


@pytest.mark.parametrize("chunk", [2**20, 700])
def test_frames_may_come_in_any_order_over_several_packets(chunk):
    last = initial(crypto(LONG_HELLO, 1900) + b"\1\0\0" + crypto(LONG_HELLO, 1000, 1200))
    first = initial(b"\1" + crypto(LONG_HELLO, 3, 1000) + b"\0" + crypto(LONG_HELLO, 0, 9), 1)
    middle = initial(ACK + crypto(LONG_HELLO, 1100, 1900), 300, to=b"server", first_id=b"12345678")
    assert told(one_inspected(sent(last, first, first, middle), chunk=chunk)) == ([NAME], [QUIC_JA4])


def test_a_hello_with_a_hole_gives_only_what_is_before_it():
    holed = initial(crypto(HELLO, 0, len(HELLO) - 9) + crypto(HELLO, len(HELLO) - 8))
    assert told(one_inspected(sent(holed))) == ([NAME], [])


def test_a_retry_begins_again_under_new_keys():
    begun = initial(crypto(client_hello("other.example", key_bytes=1800), 0, 1000))
    again = [initial(crypto(LONG_HELLO, at, at + 1100), at, to=b"retried!") for at in (0, 1100)]
    assert told(one_inspected(sent(begun, *again))) == ([NAME], [QUIC_JA4])


def test_a_later_connection_between_the_same_ports_is_read():
    packets = sent(initial(crypto(HELLO))) + sent(initial(crypto(client_hello("b.example"))), time=T0 + 900)
    assert [texts(flow) for flow in inspected(packets)] == [[NAME], ["b.example"]]


def test_unsound_packets_give_nothing():
    sound = initial(crypto(HELLO))
    unsound = [
        sound[:-1] + bytes([sound[-1] ^ 1]),
        sound[:600],
        sound[:22],
        initial(crypto(HELLO), side=b"server"),
        initial(b"\6" + varint(2**61) + varint(4) + b"data"),
        initial(b"\2" + varint(5) + varint(0) + varint(2**60) + crypto(HELLO)),
        initial(b"\x1c" + crypto(HELLO)),
        initial(b"\6\xff", size=4),
    ]
    flows = inspected([sent(each, sport=2000 + number)[0] for number, each in enumerate(unsound)])
    assert [(flow["protocol"], told(flow)) for flow in flows] == [(Protocol.QUIC, ([], []))] * len(unsound)


@pytest.mark.parametrize("header", [b"\x09connectiQ043\1", b"\xc3Q046\x50connecti\0\0\0\1"])
def test_google_quic_gives_its_name(header):
    flow = one_inspected(sent(google_hello(header=header)))
    assert (flow["protocol"], told(flow)) == (Protocol.QUIC, ([NAME], []))


def test_text_on_its_port_is_not_quic():
    packet = Packet(T0, udp_frame(CAMERA, 40_000, CLOUD, 443, b"cat /proc/cpuinfo; uname -a\n"))
    assert one_inspected([packet])["protocol"] != Protocol.QUIC


def test_one_conversation_gets_few_decryptions(decryptions):
    inspected(sent(*[initial(b"\1", number) for number in range(50)]))
    assert len(decryptions) == INITIALS_PER_CONVERSATION


@pytest.mark.parametrize("chunk", [2**20, 30_000])
def test_a_flood_gets_a_seconds_decryptions_and_displaces_the_oldest_handshake(decryptions, chunk):
    halves = [initial(crypto(LONG_HELLO, at, at + 1100), at) for at in (0, 1100)]
    half_sent = initial(crypto(HELLO, 0, 20), size=40)
    flood = [sent(half_sent, sport=2000 + number)[0] for number in range(INITIALS_PER_SECOND + HANDSHAKES)]
    after = sent(halves[1], time=T0 + 1) + sent(*halves, sport=40_001, time=T0 + 1)
    flows = inspected(sent(halves[0]) + flood + after, chunk=chunk)
    assert len(decryptions) == INITIALS_PER_SECOND + len(after)
    assert flows["sport"][flows["name_source"] != 0].tolist() == [40_001]
