import communityid
import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from redshank.synthetic.conversations import arp_lookup
from redshank.synthetic.packets import Host, Packet, icmp, ip_frame, udp
from redshank_core.community_id import community_ids
from redshank_core.flows import FLOW
from tests.sensors.builders import CAMERA, HUB, T0, flows_of

PAIRS = st.sampled_from(["0.0.0.0/0", "2000::/3"]).flatmap(
    lambda v: st.tuples(*[st.ip_addresses(network=v).map(str)] * 2)
)


@given(PAIRS, st.sampled_from([6, 17, 132, 89, "icmp"]), st.integers(0, 255), st.integers(0, 255))
@example(("10.0.0.9", "10.0.0.1"), "icmp", 0, 0)
@example(("10.0.0.9", "10.0.0.1"), "icmp", 3, 1)
@example(("fd00::9", "fd00::1"), "icmp", 136, 0)
@example(("10.0.0.1", "10.0.0.1"), 17, 9, 1)
def test_ids_equal_the_reference_packages(pair, proto, first, second):
    src, dst = pair
    if proto == "icmp":
        proto, body = 58 if ":" in src else 1, icmp(first, second)
    else:
        body = udp(first, second, bytes(12))
    flows = flows_of([Packet(T0, ip_frame(Host(src), Host(dst), proto, body))])
    ports = (None, None) if proto == 89 else (first, second)
    assert community_ids(flows) == [
        communityid.CommunityID().calc(communityid.FlowTuple(proto, src, dst, *ports))
    ]


def test_arp_has_no_id():
    assert community_ids(flows_of(arp_lookup(T0, CAMERA, HUB))) == [None]
    assert community_ids(np.zeros(0, FLOW)) == []
