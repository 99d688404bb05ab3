import subprocess

import pytest

from redshank.synthetic import attacks
from redshank.synthetic.packets import Host, pcap
from tests.detector.builders import (
    CAMERA,
    GATEWAY,
    LAPTOP,
    PLUG,
    ROUTER_MAC,
    START,
    STRANGER,
    detect,
    neighbours,
    polling,
)

ATTACKS = {
    "guessing": attacks.guessing(START, STRANGER, CAMERA),
    "reflection": attacks.reflection(START, attacks.strangers(300, ROUTER_MAC), CAMERA, 123),
    "arp sweep": attacks.scan(START, LAPTOP, neighbours(40), [0], probe="arp", alive=0),
    "ipv6 scan": attacks.scan(START, Host("fd00::1"), [Host("fd00::2")], range(1, 40), alive=0),
    "arp spoof": attacks.arp_spoof(START, LAPTOP, CAMERA, GATEWAY)
    + attacks.arp_spoof(START, LAPTOP, GATEWAY, CAMERA),
}


@pytest.mark.parametrize("name", ATTACKS)
def test_the_filter_selects_the_attack_in_wireshark_and_the_samples_have_its_ids(tmp_path, name):
    packets = sorted(ATTACKS[name] + polling(PLUG, end=START + 60, period=5))
    (incident,) = detect(packets)
    (tmp_path / "both.pcap").write_bytes(pcap(packets))
    command = ["tshark", "-n", "-r", tmp_path / "both.pcap", "--enable-protocol", "communityid"]
    command += ["-Y", incident.evidence.wireshark_filter, "-T", "fields", "-e", "communityid"]
    shown = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(shown) == len(ATTACKS[name])
    samples = {flow.community_id or "" for flow in incident.evidence.sample_flows}
    assert samples
    assert samples <= set(shown)
