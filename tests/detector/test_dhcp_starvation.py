import random

import pytest

from redshank.synthetic.conversations import arp_lookup
from redshank.synthetic.packets import Host
from redshank_core.incident import Kind
from tests.detector.builders import GATEWAY, LAPTOP, START, detect, joined
from tests.lan_messages import ACK, REQUEST, asking, lease, offering, soliciting


def clients(count, prefix=""):
    """With MACs that are random behind the prefix, and never a group's."""
    rng = random.Random(1)
    macs = (f"{prefix}{rng.getrandbits(48) & ~(1 << 40):012x}"[:12] for _ in range(count))
    return [Host(f"192.168.{2 + n // 250}.{1 + n % 250}", mac) for n, mac in enumerate(macs)]


def only(packets):
    (incident,) = detect(packets)
    assert (incident.kind, incident.evidence.detection) == (Kind.FLOOD, "dhcp_starvation")
    return incident


def test_one_mac_asks_for_many_clients():
    requests = (
        [asking(START + n, client, via=LAPTOP), offering(START + n + 0.1, GATEWAY, client)]
        for n, client in enumerate(clients(40, "dead00"))
    )
    incident = only(joined(requests))
    assert LAPTOP.hardware.hex(":") in incident.summary
    assert GATEWAY.ip in incident.targets


@pytest.mark.parametrize(
    ("made_up", "gap", "options"),
    [
        (clients(30, "020000"), 0.01, {"wanted": b""}),
        (clients(120), 0.01, {}),
        (clients(120, "dead00"), 0.4, {}),
    ],
    ids=["bare_requests", "random_macs", "never_heard_again"],
)
def test_clients_with_forged_frames(made_up, gap, options):
    incident = only([asking(START + n * gap, client, **options) for n, client in enumerate(made_up)])
    assert "Made-up clients" in incident.summary


def test_requests_that_name_no_client():
    nobody = Host("192.168.1.100", "00:00:00:00:00:00")
    requests = [
        asking(START + 2 * n, nobody, REQUEST, wanted=b"", via=via) for n, via in enumerate(clients(25))
    ]
    assert GATEWAY.ip in only([*requests, offering(START + 40, GATEWAY, nobody, ACK)]).targets


def test_made_up_dhcpv6_clients():
    made_up = [Host(f"fe80::{n + 1:x}", client.mac) for n, client in enumerate(clients(120))]
    assert (
        only([soliciting(START + n / 100, client) for n, client in enumerate(made_up)]).dest_ip == "ff02::1:2"
    )


@pytest.mark.parametrize("prefix", ["240ac4", "06"], ids=["one_maker", "phones"])
@pytest.mark.parametrize("gap", [0.01, 0.1, 1])
def test_a_fleet_after_a_power_cut_raises_nothing(prefix, gap):
    boots = (
        lease(START + n * gap, GATEWAY, client) + arp_lookup(START + n * gap + 2, client, GATEWAY)
        for n, client in enumerate(clients(200, prefix))
    )
    assert detect(joined(boots)) == []


def test_a_fleet_whose_server_is_down_raises_nothing():
    fleet = enumerate(clients(200, "240ac4"))
    assert detect([asking(START + n / 3 + wait, client) for n, client in fleet for wait in (0, 4, 12)]) == []
