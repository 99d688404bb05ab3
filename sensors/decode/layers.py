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
    UNKNOWN_PROTOCOL = 6
    ENCRYPTED = 7
    # Headers.
    ETHERNET = 8
    VLAN = 9
    SWITCH_TAG = 10
    LLC = 11
    MPLS = 12
    PPPOE = 13
    PPP = 14
    WIFI = 15
    ARP = 16
    IP = 17
    TRANSPORT = 18


Step = tuple[Layer, int]

FIRST_HEADER = Layer.ETHERNET.value
SKIP_REASONS = {
    Layer.NOT_IP: "neither IP nor ARP",
    Layer.CUT_SHORT: "cut before the addresses",
    Layer.MALFORMED: "malformed header",
    Layer.TOO_DEEP: "nested too deeply",
    Layer.UNKNOWN_PROTOCOL: "of an unknown protocol",
    Layer.ENCRYPTED: "encrypted on the link",
}

_LARGEST_802_3_LENGTH = 1500
_MACSEC = 0x88E5
VN_TAG, CISCO_TIME_TAG, CISCO_METADATA_TAG, ARISTA_TIME_TAG = 0x8926, 0x8988, 0x8909, 0xD28B
BACKBONE_TAG, PORT_EXTENDER_TAG, HSR_TAG, REDUNDANCY_TAG = 0x88E7, 0x893F, 0x892F, 0xF1C1
MARVELL_TAG, REALTEK_TAG = 0xDADA, 0x8899
_SWITCH_TAGS = (
    *(VN_TAG, CISCO_TIME_TAG, CISCO_METADATA_TAG, ARISTA_TIME_TAG),
    *(BACKBONE_TAG, PORT_EXTENDER_TAG, HSR_TAG, REDUNDANCY_TAG, MARVELL_TAG, REALTEK_TAG),
)
# A link's own upkeep, which carries no conversation.
_HOUSEKEEPING = (
    *(0x0842, 0x8035, 0x8808, 0x8809, 0x8863),  # wake-on-LAN, RARP, pause, LACP, PPPoE discovery
    *(0x888E, 0x88CC, 0x88D9, 0x88F7, 0x8902),  # EAPOL, LLDP, LLTD, PTP, fault management
    *(0x887B, 0x88E1, 0x890D, 0x893A, 0x9000),  # HomePlug twice, Wi-Fi roaming, IEEE 1905, loop tests
)


@compiled
def after_ethertype(ethertype: int) -> Layer:
    if ethertype in (0x0800, 0x86DD):
        return Layer.IP
    if ethertype == 0x0806:
        return Layer.ARP
    if ethertype in (0x8100, 0x88A8, 0x9100, 0x9200):
        return Layer.VLAN
    if ethertype in (0x8847, 0x8848):
        return Layer.MPLS
    if ethertype == 0x8864:
        return Layer.PPPOE
    if ethertype <= _LARGEST_802_3_LENGTH:
        return Layer.LLC
    if ethertype in _SWITCH_TAGS:
        return Layer.SWITCH_TAG
    if ethertype in _HOUSEKEEPING:
        return Layer.NOT_IP
    return Layer.ENCRYPTED if ethertype == _MACSEC else Layer.UNKNOWN_PROTOCOL
