"""The codes in a flow's facts. They are stored, so append and never renumber. Newer ones may turn up."""

from enum import IntEnum


class Protocol(IntEnum):
    """`protocol`: what the content was read as."""

    NONE = 0
    DNS = 1
    MDNS = 2
    LLMNR = 3
    NBNS = 4
    TLS = 5
    QUIC = 6
    SSH = 7
    HTTP = 8
    RTSP = 9
    SSDP = 10
    DHCP = 11
    DHCPV6 = 12
    ROUTER_DISCOVERY = 13
    ECHO = 14
    TELNET = 15
    FTP = 16
    MODBUS = 17
    S7 = 18
    DNP3 = 19
    IEC104 = 20
    BACNET = 21
    ENIP = 22
    MQTT = 23
    COAP = 24
    TFTP = 25


class IdentitySource(IntEnum):
    NONE = 0
    DHCP_VENDOR = 1
    MDNS_MODEL = 2
    SSDP_SERVER = 3
    USER_AGENT = 4
    JA4 = 5


class RecordType(IntEnum):
    """Bits of `record_types`: what was asked for."""

    A = 1
    AAAA = 2
    CNAME = 4
    MX = 8
    TXT = 16
    NULL = 32
    PTR = 64
    SRV = 128
    HTTPS = 256
    NS = 512
    SOA = 1024
    KEY = 2048  # and DNSSEC's other types
    ANY = 4096
    TRANSFER = 8192
    OTHER = 16384


class Result(IntEnum):
    """Bits of `results`: how lookups were answered."""

    ANSWERED = 1
    NO_DATA = 2
    NO_SUCH_NAME = 4
    SERVER_FAILED = 8
    REFUSED = 16
    OTHER = 32
    AUTHORITATIVE = 64
    RECURSION_AVAILABLE = 128
    OWN_ADDRESS = 256  # an answer was the address of its sender


class OfferTrait(IntEnum):
    """Bits of `offer_traits`. DHCPv6's messages count as their counterparts in DHCP."""

    DISCOVER = 1
    OFFER = 2
    REQUEST = 4
    ACK = 8
    NAK = 16
    RELEASE = 32
    RELAYED = 64
    ROUTER_ADVERTISEMENT = 128
    HIGH_PREFERENCE = 256
    PROXY = 512  # it names a proxy's configuration
    ROUTES = 1024
    BOOT = 2048  # it is for network booting
    MANAGED = 4096  # it sends hosts to DHCPv6
    FRAGMENTED = 8192  # or behind any other extension header
    CONFLICTING = 16384  # another MAC has just offered otherwise from the same address
    WITHDRAWN = 32768  # an advertisement's sender is no default router


class RequestTrait(IntEnum):
    """Bits of `request_traits`."""

    BARE_ADDRESS = 1  # its host is an address, or it has none
    NO_USER_AGENT = 2
    BROWSER = 4
    COMMAND_LINE_CLIENT = 8
    REFERRED = 16
    COOKIE = 32
    AUTHORISED = 64
    RANGE = 128
    UPGRADE = 256
    MALFORMED = 512
    OVERSIZED = 1024
    FORM_LOGIN = 2048
    COOKIE_SET = 4096
    HASHED_LOGIN = 8192  # Digest or NTLM, so one password cannot be told from another


class Body(IntEnum):
    """Bits of `request_bodies` and `response_bodies`: what a body is, by its first bytes."""

    ELF = 1
    PE = 2
    OTHER_PROGRAM = 4
    SCRIPT = 8
    ARCHIVE = 16
    FIRMWARE = 32
    MEDIA = 64
    HTML = 128
    XML = 256
    JSON = 512
    TEXT = 1024
    BINARY = 2048
