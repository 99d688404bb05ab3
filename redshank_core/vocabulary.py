"""The codes behind `proto`, `service` and `state`. They are stored, so append and never renumber."""

from enum import IntEnum


class Proto(IntEnum):
    """IP protocol numbers that the code names, and from 256 up the protocols that do not run over IP."""

    ICMP = 1
    IGMP = 2
    TCP = 6
    UDP = 17
    ICMP6 = 58
    SCTP = 132
    ARP = 256
    WPAN = 257
    ZIGBEE = 258
    BLE = 259


# Spelled as in UNSW-NB15, which has Argus's names for the numbers that IANA assigns.
_IP_PROTOCOLS = """
ip icmp igmp ggp ipnip st2 tcp cbt egp igp bbn-rcc nvp pup argus emcon xnet chaos udp mux dcn hmp prm
xns-idp trunk-1 trunk-2 leaf-1 leaf-2 rdp irtp iso-tp4 netblt mfe-nsp merit-inp sep 3pc idpr xtp ddp
idpr-cmtp tp++ il ipv6 sdrp ipv6-route ipv6-frag idrp rsvp gre mhrp bna esp ah i-nlsp swipe narp mobile
tlsp skip ipv6-icmp ipv6-no ipv6-opts any cftp any sat-expak kryptolan rvd ippc any sat-mon visa ipcv
cpnx cphb wsn pvp br-sat-mon sun-nd wb-mon wb-expak iso-ip vmtp secure-vmtp vines ttp nsfnet-igp dgp tcf
eigrp ospf sprite-rpc larp mtp ax.25 ipip micp aes-sp3-d etherip encap pri-enc gmtp ifmp pnni pim aris
scps qnx a/n ipcomp snp compaq-peer ipx-n-ip vrrp pgm zero l2tp ddx iatp stp srp uti smp sm ptp isis
fire crtp crudp sccopmce iplt sps pipe sctp fc
"""
_assigned = _IP_PROTOCOLS.split()
PROTO_NAMES: tuple[str, ...] = (
    *_assigned,
    *["unas"] * (Proto.ARP - len(_assigned)),
    *(proto.name.lower() for proto in Proto if proto >= Proto.ARP),
)


class Service(IntEnum):
    NONE = 0
    DNS = 1
    HTTP = 2
    SMTP = 3
    FTP = 4
    FTP_DATA = 5
    POP3 = 6
    SSH = 7
    SSL = 8
    SNMP = 9
    DHCP = 10
    RADIUS = 11
    IRC = 12
    MQTT = 13
    COAP = 14
    MODBUS = 15
    TELNET = 16
    RTSP = 17
    SSDP = 18
    MDNS = 19
    NTP = 20


SERVICE_NAMES: tuple[str, ...] = tuple(
    "-" if service is Service.NONE else service.name.lower().replace("_", "-") for service in Service
)


class FlowState(IntEnum):
    """Argus's states."""

    INT = 0  # a datagram flow that only one side spoke in
    CON = 1  # answered, or an open TCP connection
    REQ = 2  # a SYN with no answer
    ACC = 3  # a SYN-ACK with no acknowledgement
    FIN = 4
    RST = 5
    CLO = 6  # only in UNSW-NB15's own rows


STATE_NAMES: tuple[str, ...] = tuple(state.name for state in FlowState)

# UNSW-NB15's classes. A category code is an index into this.
CATEGORIES: tuple[str, ...] = (
    "Normal",
    "Analysis",
    "Backdoor",
    "DoS",
    "Exploits",
    "Fuzzers",
    "Generic",
    "Reconnaissance",
    "Shellcode",
    "Worms",
)
NORMAL = 0
