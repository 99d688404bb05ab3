"""The test of detection.py: pytest examples/test_detection.py"""

from pathlib import Path

import redshank
from redshank.synthetic.conversations import Connection
from redshank.synthetic.packets import Host, pcap

PLUG, BROKER, NOON = Host("192.168.1.41"), Host("203.0.113.9"), 1_767_268_800


def test_only_a_conversation_in_clear_text_is_told(tmp_path):
    packets = Connection(NOON, PLUG, 40_001, BROKER, 1883).open().ask(b"on").answer(b"ok").close().packets
    packets += Connection(NOON, PLUG, 40_002, BROKER, 8883).open().ask(b"on").answer(b"ok").close().packets
    packets += Connection(NOON, PLUG, 40_003, BROKER, 21).open().close().packets
    (tmp_path / "plug.pcap").write_bytes(pcap(sorted(packets)))
    (tmp_path / "site.toml").write_text(
        f"[detector]\nplugins = ['{Path(__file__).with_name('detection.py')}']"
    )

    (incident,) = redshank.scan(tmp_path / "plug.pcap", config=tmp_path / "site.toml")

    assert incident.summary == "192.168.1.41 talked to 203.0.113.9 in clear text on port 1883: switch on TLS."
