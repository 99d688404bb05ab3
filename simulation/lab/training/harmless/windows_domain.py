"""What the desktops of a Windows domain say: LDAP, Kerberos, RPC and remote desktops."""

import struct

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import converse, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link, tls_record


def _ber(tag: int, *parts: bytes) -> bytes:
    body = b"".join(parts)
    return bytes([tag]) + (bytes([len(body)]) if len(body) < 128 else b"\x82" + len(body).to_bytes(2)) + body


def _entry(draw: Draw, tag: int, most: int) -> bytes:
    pairs = (
        _ber(0x30, _ber(4, draw.key().encode()), _ber(4, str(draw.value()).encode()))
        for _ in range(draw.size(1, most))
    )
    return _ber(0x30, b"\2\1\1", _ber(tag, _ber(4, f"CN={draw.key()},DC={draw.brand()}".encode()), *pairs))


def _ldap(link: Link) -> None:
    for _ in link.turns(4, 0.005, 1):
        link.ask(_entry(link.draw, 0x63, 5), _entry(link.draw, 0x64, 20))


@service(88, outside=0)
def _kerberos(link: Link) -> None:
    draw = link.draw
    realm = (
        _ber(0x1B, draw.domain().upper().encode()) + _ber(0x1B, b"krbtgt") + _ber(0x18, b"20370913024805Z")
    )
    messages = (_ber(tag, b"\xa1\3\2\1\5", realm, _ber(4, draw.blob(60, 1800))) for tag in (0x6C, 0x6D))
    link.ask(*(len(message).to_bytes(4) + message for message in messages))


@service(135, 49667, 49670, outside=0)
def _rpc(link: Link) -> None:
    def ask(kinds: tuple[int, int], *bodies: bytes) -> None:
        headers = (b"\5\0%c\3\x10\0\0\0" % kind for kind in kinds)
        link.ask(
            *(h + struct.pack("<HHI", len(b) + 16, 0, 2) + b for h, b in zip(headers, bodies, strict=True))
        )

    draw = link.draw
    ask((11, 12), b"\xd0\x16\xd0\x16" + bytes(12) + draw.blob(40, 140), draw.fields(44, 92))
    for _ in link.turns(10, 0.002, 1):
        name = f"\\\\{draw.name()}".encode("utf-16-le")
        ask((0, 2), draw.choice([draw.fields(24, 140) + name, draw.blob(100, 900)]), draw.fields(12, 600))


@service(3389, outside=0)
def _remote_desktop(link: Link) -> None:
    """The negotiation, and then records of the sizes of input and of screen updates."""
    draw = link.draw
    request = f"\xe0\0\0\0\0\0Cookie: mstshash={draw.brand()}\r\n\1\0\x08\0\x0b\0\0\0".encode("latin-1")
    link.ask(
        struct.pack(">HHB", 0x300, len(request) + 5, len(request)) + request,
        b"\3\0\0\x13\x0e\xd0\0\0\x124\0\2\x1f\x08\0\2\0\0\0",
    )
    for _ in link.turns(60, 0.02, 0.5, least=8):
        link.ask(tls_record(draw, 40, 300), tls_record(draw, 40, 6000))


@ordinary
def domain_members(lab: Lab) -> None:
    """Desktops search a directory, get tickets, call procedures and show remote desktops."""
    directories = (service(389, udp=udp, outside=0)(_ldap) for udp in (False, True))
    converse(lab, *directories, _kerberos, _rpc, _rpc, _remote_desktop, flows=72, seconds=12)
