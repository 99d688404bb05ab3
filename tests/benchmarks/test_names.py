import pytest

from benchmarks.names import QUESTIONS, QUIC, TLS, our_names, tsharks_names
from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import pcap
from sensors.content.initial_keys import SALTS
from tests.sensors.builders import CAMERA, CLOUD, T0
from tests.sensors.content.hellos import client_hello, crypto, initial
from tests.tools import tool


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("corpus/benign/ndpi/android.pcap", QUESTIONS),
        ("corpus/benign/zeek/quic_win11_firefox_google.pcap", QUIC),
        ("corpus/benign/ndpi/sites.pcapng", TLS),
    ],
)
def test_flows_shows_the_names_that_tshark_shows(data, name, kind):
    tool("tshark")
    theirs = tsharks_names(data / name)
    assert kind in dict(theirs)
    assert theirs <= our_names(data / name)


def test_tshark_agrees_on_the_keys_of_each_quic_version(tmp_path):
    tool("tshark")
    packets = []
    for number, version in enumerate(SALTS):
        hello = initial(
            crypto(client_hello(f"v{version:x}.example")), version=version, to=bytes([number] * 8)
        )
        packets += datagrams(T0 + number, CAMERA, 40_000 + number, CLOUD, 443, hello)
    (path := tmp_path / "versions.pcap").write_bytes(pcap(packets))
    assert tsharks_names(path) == our_names(path) == {(QUIC, f"v{each:x}.example") for each in SALTS}
