"""What a layer's function can say comes next."""

from enum import IntEnum

from redshank_core.jit import compiled


class Layer(IntEnum):
    # Outcomes.
    DONE = 0
    NOT_IP = 1
    CUT_SHORT = 2
    MALFORMED = 3
    UNKNOWN_LINK = 4
    TOO_DEEP = 5
    # Headers.
    ETHERNET = 6
    VLAN = 7
    LLC = 8
    MPLS = 9
    PPPOE = 10
    PPP = 11
    WIFI = 12
    ARP = 13
    IP = 14
    TRANSPORT = 15


Step = tuple[Layer, int]

FIRST_HEADER = Layer.ETHERNET.value
SKIP_REASONS = {
    Layer.NOT_IP: "neither IP nor ARP",
    Layer.CUT_SHORT: "cut before the addresses",
    Layer.MALFORMED: "malformed header",
    Layer.TOO_DEEP: "nested too deeply",
}

_LARGEST_802_3_LENGTH = 1500


@compiled
def after_ethertype(ethertype: int) -> Layer:
    if ethertype in (0x0800, 0x86DD):
        return Layer.IP
    if ethertype == 0x0806:
        return Layer.ARP
    if ethertype in (0x8100, 0x88A8, 0x9100):
        return Layer.VLAN
    if ethertype in (0x8847, 0x8848):
        return Layer.MPLS
    if ethertype == 0x8864:
        return Layer.PPPOE
    return Layer.LLC if ethertype <= _LARGEST_802_3_LENGTH else Layer.NOT_IP
