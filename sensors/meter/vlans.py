"""Whether a packet with a conversation's addresses and ports is on that conversation's network.

Two VLANs may use the same range. But one conversation may show two tags as well, where a router on a stick
passes it from one VLAN to the other, or a tag in one direction only.
"""

import numpy as np

from redshank_core.jit import Row, compiled
from sensors.meter.layout import SRC, Table
from sensors.packet_layout import Mark

OTHER_NETWORK, POSSIBLE, SAME_MACS, SAME_VLAN = range(4)
_IPV4_HOST_BITS = np.uint64(8)


@compiled
def stays_on_its_vlan(packet: Row) -> bool:
    return packet["marks"] & (Mark.RESOLVES_ADDRESS | Mark.TO_GROUP) != 0


@compiled
def fit(table: Table, slot: int, which: int, packet: Row) -> int:
    flow, own, other = table.flows[slot], table.sides[slot, which], table.sides[slot, 1 - which]
    tag = packet["vlan"]
    if tag == (own["vlan"] or other["vlan"]):
        return SAME_VLAN
    sender = flow["src_mac"] if which == SRC else flow["dst_mac"]
    receiver = flow["dst_mac"] if which == SRC else flow["src_mac"]
    same_macs = packet["src_mac"] == sender and packet["dst_mac"] in (receiver, own["next_hop"])
    if tag == 0 or flow["vlan"] == 0:
        return SAME_MACS if same_macs else POSSIBLE
    if stays_on_its_vlan(packet):
        return OTHER_NETWORK
    if same_macs:
        return SAME_MACS
    if own["vlan"]:
        # This direction has its tag, so another one is right only on the router's far side.
        same_router = packet["src_mac"] == own["next_hop"] or packet["dst_mac"] == sender
        one_hop = abs(np.int64(packet["ttl"]) - np.int64(own["ttl"])) == 1 and _crosses_subnets(packet)
        return POSSIBLE if same_router or one_hop else OTHER_NETWORK
    same_router = packet["dst_mac"] == other["next_hop"] or packet["src_mac"] == receiver
    return POSSIBLE if same_router or _crosses_subnets(packet) else OTHER_NETWORK


@compiled
def _crosses_subnets(packet: Row) -> bool:
    """By the usual sizes, /24 and /64. It speaks for a router that has a MAC for each VLAN."""
    if packet["src_hi"] or packet["dst_hi"]:
        return packet["src_hi"] != packet["dst_hi"]
    return packet["src_lo"] >> _IPV4_HOST_BITS != packet["dst_lo"] >> _IPV4_HOST_BITS
