"""DNS messages and pings, for tests of the readers and of the detections."""

import ipaddress
import struct

from redshank.synthetic.conversations import datagrams
from redshank.synthetic.packets import Packet, icmp, ip_frame
from redshank_core.vocabulary import Proto

A, CNAME, NULL, PTR, MX, TXT, AAAA, NB, SRV, DNSKEY, AXFR = 1, 5, 10, 12, 15, 16, 28, 32, 33, 48, 252
NO_SUCH_NAME, SERVER_FAILED = 0x8183, 0x8182
# A pointer to the first question's name.
ASKED = b"\xc0\x0c"


def wire(name):
    """Text becomes labels. Bytes are taken as they are."""
    if isinstance(name, bytes):
        return name
    return strings(*(label.encode("latin-1") for label in name.split(".") if label)) + b"\0"


def strings(*parts):
    return b"".join(bytes([len(part)]) + part for part in parts)


def netbios(name, service=0x20):
    padded = name.encode().ljust(15) + bytes([service])
    return strings(bytes(65 + half for value in padded for half in divmod(value, 16))) + b"\0"


def record(kind, content, name=ASKED, ttl=60):
    return wire(name) + struct.pack("!HHIH", kind, 1, ttl, len(content)) + content


def address(ip, name=ASKED, ttl=60):
    packed = ipaddress.ip_address(ip).packed
    return record(A if len(packed) == 4 else AAAA, packed, name, ttl)


def message(flags, names=(), answers=(), additions=(), kind=A, ident=1, group=1):
    header = struct.pack("!6H", ident, flags, len(names), len(answers), 0, len(additions))
    questions = (wire(name) + struct.pack("!HH", kind, group) for name in names)
    return b"".join([header, *questions, *answers, *additions])


def query(name, kind=A, ident=1, group=1):
    return message(0x0100, [name], kind=kind, ident=ident, group=group)


def response(name, *answers, kind=A, ident=1, flags=0x8180):
    return message(flags, [name], answers, kind=kind, ident=ident)


def framed(*messages):
    """As they go over TCP."""
    return b"".join(struct.pack("!H", len(each)) + each for each in messages)


def echo(time, client, server, request, reply=True, sequence=1):
    """A ping. `reply` is True for the same data, None for no reply, or other data."""
    proto, asks, replies = (Proto.ICMP, 8, 0) if len(client.address) == 4 else (Proto.ICMP6, 128, 129)
    packets = [Packet(time, ip_frame(client, server, proto, icmp(asks, 0, sequence, request)))]
    if reply is not None:
        body = icmp(replies, 0, sequence, request if reply is True else reply)
        packets.append(Packet(time + 0.01, ip_frame(server, client, proto, body)))
    return packets


SOMEWHERE = address("203.0.113.200")


def lookups(time, client, server, names, kind=A, answer=SOMEWHERE, gap=1, port=53):
    """Each name from a port of its own. With no `answer` it does not exist."""
    packets = []
    for number, name in enumerate(names):
        reply = response(name, answer, kind=kind) if answer else response(name, kind=kind, flags=NO_SUCH_NAME)
        sport = 20_000 + int(time + gap * number) % 40_000
        packets += datagrams(time + gap * number, client, sport, server, port, query(name, kind), reply)
    return packets
