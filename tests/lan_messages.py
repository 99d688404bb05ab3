"""DHCP, DHCPv6, router advertisements and SSDP as packets."""

import struct
from dataclasses import replace

from redshank.synthetic.packets import (
    ALL_NODES,
    BROADCAST,
    Host,
    Packet,
    ip_frame,
    udp_frame,
)
from redshank_core.vocabulary import Proto

DISCOVER, OFFER, REQUEST, ACK, NAK, RELEASE = 1, 2, 3, 5, 6, 7
SOLICIT, ADVERTISE, REPLY = 1, 2, 7
DHCP_AGENTS, SSDP_GROUP = Host("ff02::1:2"), Host("239.255.255.250")
WANTED = bytes((1, 3, 6, 15, 28))


def packed(*addresses):
    return b"".join(Host(each).address for each in addresses)


def option(code, value):
    return bytes((code, len(value))) + value


def bootp(kind, client, options=b"", *, relay="0.0.0.0", file=b""):
    is_reply = kind in (OFFER, ACK, NAK)
    leased = client.address if kind in (OFFER, ACK) else bytes(4)
    fixed = struct.pack(
        "!BBBx4s8x4s4x4s16s64x128s",
        *(1 + is_reply, 1, 6, client.hardware[2:], leased, packed(relay), client.hardware, file),
    )
    return fixed + b"\x63\x82\x53\x63" + option(53, bytes([kind])) + options + b"\xff"


def asking(time, client, kind=DISCOVER, *, wanted=WANTED, more=b"", via=None):
    """`via` is the host whose MAC is on the frame."""
    sender = Host("0.0.0.0", (via or client).hardware.hex(":"), client.vlan)
    message = bootp(kind, client, (option(55, wanted) if wanted else b"") + more)
    return Packet(time, udp_frame(sender, 68, BROADCAST, 67, message, int(time * 1000)))


def offering(time, server, client, kind=OFFER, *, router=None, resolver=None, more=b"", **fixed):
    """By default the server names itself as the router and the resolver. An empty text names none."""
    named = {54: server.ip, 3: router, 6: resolver}
    options = b"".join(option(code, packed(ip or server.ip)) for code, ip in named.items() if ip != "")
    message = bootp(kind, client, options + more, **fixed)
    return Packet(time, udp_frame(server, 67, BROADCAST, 68, message, int(time * 1000)))


def lease(time, server, client, **terms):
    return [
        asking(time, client),
        offering(time + 0.01, server, client, **terms),
        asking(time + 0.02, client, REQUEST),
        offering(time + 0.03, server, client, ACK, **terms),
    ]


def option6(code, value):
    return struct.pack("!HH", code, len(value)) + value


def message6(kind, options=b""):
    return bytes((kind, 1, 2, 3)) + option6(1, b"\0\3\0\1" + bytes(6)) + options


def relayed6(message):
    return bytes((13, 0)) + bytes(32) + option6(9, message)


def terms6(resolver, address):
    return option6(3, bytes(12) + option6(5, packed(address) + bytes(8))) + option6(23, packed(resolver))


def soliciting(time, client, options=b""):
    return Packet(time, udp_frame(client, 546, DHCP_AGENTS, 547, message6(SOLICIT, options)))


def offering6(time, server, client, kind=ADVERTISE, *, resolver=None, address="fd00::100"):
    message = message6(kind, terms6(resolver or server.ip, address))
    return Packet(time, udp_frame(server, 547, client, 546, message))


def route(length, lifetime=1800):
    return struct.pack("!BBBxI8x", 24, 2, length, lifetime)


def advertisement(*, lifetime=1800, high=False, managed=False, prefix=None, resolver=None, more=b""):
    body = struct.pack("!BB2xBBH8x", 134, 0, 64, 0x08 * high | 0x80 * managed, lifetime)
    if prefix:
        body += struct.pack("!BBBBII4x", 3, 4, 64, 0xC0, 86400, 14400) + packed(prefix)
    if resolver:
        body += struct.pack("!BB2xI", 25, 3, 600) + packed(resolver)
    return body + more


def advertising(time, router, to=ALL_NODES, **terms):
    return carrying(time, router, Proto.ICMP6, advertisement(**terms), to)


def carrying(time, router, header, body, to=ALL_NODES):
    return Packet(time, ip_frame(replace(router, ttl=255), to, header, body))


def fragments(time, router, header, body, cut):
    """Two of them, where `body` begins with that header."""
    parts = ((1, body[:cut]), (cut, body[cut:]))
    return [
        carrying(time + n / 100, router, 44, struct.pack("!BxHI", header, offset, 7) + part)
        for n, (offset, part) in enumerate(parts)
    ]


def padding_header(size):
    """Hop-by-hop or destination options before ICMPv6."""
    return bytes((Proto.ICMP6, size // 8 - 1)) + bytes(size - 2)


def ssdp(start, **headers):
    lines = (f"{name}: {value}\r\n" for name, value in headers.items())
    return f"{start}\r\n{''.join(lines)}\r\n".encode()
