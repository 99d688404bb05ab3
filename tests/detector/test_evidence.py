import subprocess

import numpy as np
import pytest

from redshank.pipeline import read_features
from redshank.synthetic.packets import Host, pcap
from redshank_core.features import FeatureBatch
from redshank_core.flows import END_OF_INPUT, SECOND, Family, concat
from simulation import attacks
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
    new_detector,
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


@pytest.mark.parametrize(
    ("name", "family", "radio"),
    [
        ("802154-zigbee", Family.ZIGBEE, "Zigbee"),
        ("802154-zigbee", Family.WPAN, "IEEE 802.15.4"),
        ("ble", Family.BLE, "Bluetooth LE"),
    ],
)
def test_a_radio_devices_new_peer_is_told_in_its_own_terms(data, name, family, radio):
    path = data / f"formats/link-{name}.pcap"
    batches = list(read_features([str(path)]))
    flows = concat([batch.flows for batch in batches])
    flows = flows[flows["family"] == family]
    flows = flows[flows["src_lo"] == flows["src_lo"][-1 if family == Family.BLE else 1]]
    # Twice before, the device spoke only to another peer.
    rounds = [flows.copy() for _ in range(3)]
    for before, seconds in zip(rounds, (3600, 1800), strict=False):
        before["dst_lo"] = 7
        before["start"] -= seconds * SECOND
        before["end"] -= seconds * SECOND
        before["released"] -= seconds
    values = np.tile(batches[-1].values[-1], (3 * len(flows), 1))
    (incident,) = detect(FeatureBatch(concat(rounds), values, END_OF_INPUT), new_detector(learning_hours=0.9))
    assert incident.summary.startswith(f"{incident.src_ip} contacted ")
    assert f"over {radio} for the first time" in incident.summary
    assert not any(flow.dest_ip.endswith(("ff:ff", "fffd")) for flow in incident.evidence.sample_flows)
    command = ["tshark", "-n", "-r", path, "-Y", incident.evidence.wireshark_filter]
    assert subprocess.run(command, capture_output=True, check=True).stdout
