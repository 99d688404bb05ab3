from redshank.synthetic.packets import Host, Packet, advertisement_frame, solicitation_frame
from redshank_core.incident import Kind
from tests.detector.builders import START, detect, outline

ROUTER, VICTIM, FORGER = Host("fe80::1"), Host("fe80::40"), Host("fe80::1", "02:66:00:00:00:01")
RESOLVED = [
    Packet(START, solicitation_frame(VICTIM, ROUTER)),
    Packet(START + 0.01, advertisement_frame(ROUTER, VICTIM)),
]


def test_three_advertisements_to_one_host_are_a_spoof_though_the_owner_is_silent():
    pushed = [Packet(START + 20 + 6 * n, advertisement_frame(FORGER, VICTIM)) for n in range(3)]
    assert outline(detect(RESOLVED + pushed)) == [(Kind.SPOOFING, None, ROUTER.ip)]


def test_three_to_all_nodes_are_a_takeover():
    assert detect(RESOLVED + [Packet(START + 20 + n, advertisement_frame(FORGER)) for n in range(3)]) == []
