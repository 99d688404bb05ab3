"""DNS."""

import struct

from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.services import DNSMASQ
from simulation.lab.training.harmless.crowd import converse, drawn, run_all, service
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link

A, NS, CNAME, SOA, PTR, MX, TXT, AAAA, SRV, DNSKEY, HTTPS = 1, 2, 5, 6, 12, 15, 16, 28, 33, 48, 65
_EDNS = b"\0\0\x29\x04\xd0\0\0\0\0\0\0"
_SERVER_FAILURE, _NO_SUCH_NAME = 2, 3


def labels(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def record(kind: int, data: bytes, owner: bytes = b"\xc0\x0c") -> bytes:
    return owner + struct.pack(">HHIH", kind, 1, 300, len(data)) + data


def _usual(draw: Draw) -> tuple[str, int]:
    return draw.any_name(), draw.choice([A, A, A, A, AAAA, AAAA, HTTPS])


def _unusual(draw: Draw) -> tuple[str, int]:
    domain = draw.domain()
    questions = [
        (f"{'.'.join(reversed(draw.address().split('.')))}.in-addr.arpa", PTR),
        (f"{'.'.join(draw.hex(32))}.ip6.arpa", PTR),
        (f"_{draw.pick('ldap sip kerberos xmpp-client')}._tcp.{draw.pick('dc._msdcs corp')}.{domain}", SRV),
        (draw.choice(["", "_dmarc.", "s1._domainkey."]) + domain, TXT),
        (domain, draw.choice([MX, NS, SOA, DNSKEY])),
        (f"{draw.any_name()}.{draw.pick('lan home localdomain fritz.box corp.' + domain)}", A),
        (draw.choice(["wpad", "isatap", draw.brand(), f"{draw.brand()}-{draw.hex(6)}.lan"]), A),
        (f"lb._dns-sd._udp.{draw.address()}.in-addr.arpa", PTR),
    ]
    return draw.choice(questions)


def _answers(draw: Draw, name: str, kind: int) -> list[bytes]:
    if kind in (A, AAAA):
        aliases = [record(CNAME, labels(draw.cloud_name())) for _ in range(draw.choice([0, 0, 1, 1, 2, 3]))]
        return aliases + [
            record(kind, draw.randbytes(4 if kind == A else 16)) for _ in range(draw.size(1, 8))
        ]
    if kind == TXT:
        texts = [f"v=spf1 include:{draw.name()} ~all", f"{draw.brand()}-verification={draw.base64(24, 32)}"]
        texts = [f"v=DKIM1; k=rsa; p={draw.base64(162, 162)}"] if "_domainkey" in name else texts
        return [record(TXT, bytes([len(text)]) + text.encode()) for text in texts]
    before = {MX: b"\0\x0a", SRV: b"\0\0\0\x64\1\x85", HTTPS: b"\0\1"}.get(kind, b"")
    data = draw.blob(68, 260) if kind == DNSKEY else before + labels(draw.any_name())
    return [record(kind, data + bytes(20 * (kind == SOA)))] * draw.size(1, 2)


def _exchange(draw: Draw, name: str, kind: int, failing: float) -> tuple[bytes, bytes]:
    number, extra = draw.getrandbits(16), _EDNS * draw.maybe(0.3)
    question = labels(name) + struct.pack(">HH", kind, 1)
    code = draw.choice([_NO_SUCH_NAME] * 4 + [0, 0, _SERVER_FAILURE]) if draw.maybe(failing) else None
    answers = _answers(draw, name, kind) if code is None else []
    authority = [record(SOA, labels(draw.name()) * 2 + draw.fields(20, 20))] * (not answers and draw.maybe())
    counts = (1, len(answers), len(authority), bool(extra))
    return (
        struct.pack(">6H", number, 0x100, 1, 0, 0, bool(extra)) + question + extra,
        struct.pack(">6H", number, 0x8180 | (code or 0), *counts)
        + b"".join([question, *answers, *authority, extra]),
    )


@service(53, udp=True, outside=0.4)
def _lookup(link: Link) -> None:
    draw = link.draw
    name, kind = _usual(draw)
    exchanges = [_exchange(draw, name, each, 0.08) for each in ((A, AAAA) if draw.maybe(0.25) else (kind,))]
    for question, _ in exchanges:
        link.send(question)
    link.pause(0.0005, 0.15)
    for _, answer in exchanges:
        link.reply(answer)


@service(53, udp=True, outside=0.3)
def _other_lookup(link: Link) -> None:
    link.ask(*_exchange(link.draw, *_unusual(link.draw), 0.45))


@service(53, udp=True)
def _retries(link: Link) -> None:
    question, answer = _exchange(link.draw, *_usual(link.draw), 0.5)
    for _ in link.turns(5, 1, 5):
        link.send(question)
    if link.draw.maybe():
        link.reply(answer)


@service(53, udp=True)
def _one_port(link: Link) -> None:
    """A small device asks for the same few names, and a forwarder for many."""
    draw = link.draw
    questions = [_usual(draw) if draw.maybe(0.85) else _unusual(draw) for _ in range(draw.size(1, 40))]
    for _ in link.turns(60, 0.02, 5, least=3):
        link.ask(*_exchange(draw, *draw.choice(questions), 0.1))


@service(53)
def _by_tcp(link: Link) -> None:
    question = link.draw.choice([_usual, _unusual])(link.draw)
    link.ask(*(len(each).to_bytes(2) + each for each in _exchange(link.draw, *question, 0.1)))


@ordinary
def usual_lookups(lab: Lab) -> None:
    """Lookups of short names, and of the long ones of clouds and content networks."""
    converse(lab, _lookup, flows=250, seconds=8)


@ordinary
def other_lookups(lab: Lab) -> None:
    """Reverse, service and mail lookups, search suffixes, retries, TCP, and many lookups from one port."""
    converse(lab, *[_other_lookup] * 5, _retries, _one_port, _one_port, _by_tcp, flows=160)


@ordinary
def resolver_tools(lab: Lab) -> None:
    """The C library, BusyBox and dig ask dnsmasq, with a search suffix and for names that it lacks."""
    draw = drawn(lab)
    names = [draw.any_name() for _ in range(40)]
    records = " ".join(f"--host-record={name},{draw.address()}" for name in names[8:])
    lab.router.serve(f"{DNSMASQ} --local=/#/ {records}", 53)
    lab.laptop.write("/etc/resolv.conf", f"nameserver {lab.router.ip}\nsearch {draw.domain()}\n")
    clients = ["getent ahosts", "getent hosts", "busybox nslookup", "busybox nslookup", "dig"]
    lab.laptop.run(f"getent hosts {names[-1]}", names[-1])
    run_all(lab, lab.laptop, (f"{draw.choice(clients)} {name} || true" for name in names * 2))
