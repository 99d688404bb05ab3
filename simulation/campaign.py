"""One attack of each kind against a small network, with what a detector should say of each."""

import ipaddress
import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from redshank.synthetic.packets import Host, Packet
from redshank_core.incident import Kind
from simulation import attacks

# Far enough apart that no two attacks by one device are one incident.
_APART_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Attack:
    name: str
    kind: Kind
    src_ip: str | None
    dest_ip: str | None
    packets: list[Packet]


def campaign(start: float, devices: Sequence[Host], gateway: Host, pace: int) -> list[Attack]:
    """Four devices in a /24 attack and are attacked over four days. `pace` is 0 (slow) to 2 (fast).

    The devices change roles with the pace.
    """
    a, b, c, d = (devices[(n + pace) % 4] for n in range(4))
    subnet = [Host(str(ip)) for ip in ipaddress.ip_network(f"{gateway.ip}/24", strict=False).hosts()]
    guest, absent = subnet[70], subnet[150:230]
    far = attacks.strangers(4000, gateway.mac, seed=pace)
    probes, packets = (1 / 30, 1, 200)[pace], (40, 400, 5000)[pace]
    stream, tries = (400, 2000, 20_000)[pace], (1 / 7, 1, 10)[pace]
    times = itertools.count(start, _APART_SECONDS)
    found = []

    def add(name: str, kind: Kind, src: Host | None, dest: Host | None, made: list[Packet]) -> None:
        found.append(Attack(name, kind, src.ip if src else None, dest.ip if dest else None, made))

    for probe, scanner, port in (("syn", a, 23), ("udp", b, 161), ("icmp", c, 0), ("arp", d, 0)):
        made = attacks.scan(next(times), scanner, absent, [port], probe=probe, rate=probes)
        add(f"{probe} sweep", Kind.SCAN, scanner, None, made)
    for probe, scanner in (("connect", guest), ("ack", far[0])):
        made = attacks.scan(next(times), scanner, [a], range(1, 81), probe=probe, rate=probes)
        add(f"{probe} port scan", Kind.SCAN, scanner, a, made)
    add(
        "worm",
        Kind.SCAN,
        b,
        None,
        attacks.scan(next(times), b, far[100:200], [2323], rate=probes, alive=0.05),
    )

    add("spoofed SYN flood", Kind.FLOOD, None, c, attacks.flood(next(times), far, c, 80, rate=packets))
    made = attacks.flood(next(times), far, d, None, kind="udp", rate=packets, size=512)
    add("UDP flood on random ports", Kind.FLOOD, None, d, made)
    made = attacks.flood(next(times), [a], far[1], 80, kind="ack", rate=packets)
    add("outbound ACK flood", Kind.FLOOD, a, far[1], made)
    made = attacks.flood(next(times), [b], far[2], 7777, kind="udp", count=8000, rate=stream, one_flow=True)
    add("flood within one flow", Kind.FLOOD, b, far[2], made)
    for name, victim, port in (("NTP reflection", a, 123), ("SYN-ACK reflection", b, 443)):
        add(
            name,
            Kind.FLOOD,
            None,
            victim,
            attacks.reflection(next(times), far[:1500], victim, port, rate=packets),
        )
    made = attacks.connection_flood(next(times), far[3], c, count=1500, rate=2 * packets)
    add("HTTP flood", Kind.FLOOD, far[3], c, made)

    for service, client, server in (
        ("ssh", far[4], a),
        ("telnet", c, d),
        ("ftp", guest, b),
        ("mqtt", far[5], c),
    ):
        made = attacks.guessing(next(times), client, server, service, tries=(12, 30, 100)[pace], rate=tries)
        add(f"{service} guessing", Kind.BRUTE_FORCE, client, server, made)
    made = attacks.arp_spoof(next(times), d, a, gateway, rate=(0.1, 0.5, 5)[pace])
    add("ARP spoofing", Kind.ARP_SPOOF, d, gateway, made)

    for name, peer, port in (("new outbound service", far[6], 4444), ("first Modbus call", absent[0], 502)):
        add(name, Kind.NEW_BEHAVIOUR, a, peer, attacks.beacon(next(times), a, peer, port, count=1 + pace))
    period, jitter = ((1800, 0.1), (300, 0.3), (20, 0.5))[pace]
    made = attacks.beacon(next(times), c, far[7], period=period, jitter=jitter, count=24)
    add("beacon on 443", Kind.BEACON, c, far[7], made)
    made = attacks.upload(next(times), d, far[8], megabytes=40, seconds=(7200, 600, 20)[pace])
    add("upload", Kind.EXFILTRATION, d, far[8], made)
    made = attacks.fuzzing(next(times), far[9], b, 9999, rate=(3, 8, 20)[pace])
    add("fuzzing", Kind.CLASSIFIER, far[9], b, made)
    return found
