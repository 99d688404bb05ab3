"""Attacks as packets. Each takes a start time and a rate per second; the same seed gives the same packets."""

import ipaddress
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

from redshank.synthetic.conversations import Connection, arp_lookup, datagrams, ping
from redshank.synthetic.packets import Host, Packet, arp_frame, ip_frame, tcp, udp_frame
from redshank_core.vocabulary import Proto

PROBES = ("syn", "connect", "ack", "udp", "icmp", "arp")
FLOODS = ("syn", "ack", "udp", "icmp")
LOGIN_PORTS = {"ssh": 22, "telnet": 23, "ftp": 21, "mqtt": 1883, "http": 80}


def strangers(count: int, router_mac: str, seed: int = 0) -> list[Host]:
    """Random public addresses, behind one router."""
    rng = random.Random(seed)
    hosts: list[Host] = []
    while len(hosts) < count:
        address = ipaddress.IPv4Address(rng.getrandbits(32))
        if address.is_global and not address.is_multicast:
            hosts.append(Host(str(address), router_mac, ttl=rng.randint(40, 120)))
    return hosts


def scan(
    time: float,
    scanner: Host,
    targets: Sequence[Host],
    ports: Sequence[int],
    *,
    probe: str = "syn",
    rate: float = 50,
    alive: float = 0.3,
    seed: int = 0,
) -> list[Packet]:
    """Every port of every target. A share `alive` of the probes is answered, mostly by a refusal."""
    rng = random.Random(seed)
    pairs = [(target, port) for port in ports for target in targets]
    packets: list[Packet] = []
    for at, sport, (target, port) in zip(
        _times(time, len(pairs), rate, rng), _ports(rng), pairs, strict=False
    ):
        answered = rng.random() < alive
        if probe == "icmp":
            packets += ping(at, scanner, target, answered=answered)
        elif probe == "arp":
            packets += arp_lookup(at, scanner, target, answered=answered)
        elif probe == "udp":
            packets += datagrams(at, scanner, sport, target, port, b"")
        else:
            connection = Connection(at, scanner, sport, target, port, 0.002, rng.getrandbits(28))
            packets += _tcp_probe(connection, probe, answered, is_open=rng.random() < 0.1).packets
    return sorted(packets)


def _tcp_probe(connection: Connection, probe: str, answered: bool, *, is_open: bool) -> Connection:
    connection.client("A" if probe == "ack" else "S")
    if not answered:
        return connection
    if probe == "ack" or not is_open:
        return connection.server("R" if probe == "ack" else "RA")
    connection.server("SA")
    return connection.client("A").client("RA") if probe == "connect" else connection.client("R")


def flood(
    time: float,
    sources: Sequence[Host],
    victim: Host,
    port: int | None,
    *,
    kind: str = "syn",
    count: int = 2000,
    rate: float = 500,
    size: int = 0,
    one_flow: bool = False,
    seed: int = 0,
) -> list[Packet]:
    """`count` packets with `size` bytes of payload, from each source in turn. No `port` means random ones."""
    rng = random.Random(seed)
    packets = []
    for n, at in enumerate(_times(time, count, rate, rng)):
        source = sources[n % len(sources)]
        sport, dport = 40_000 if one_flow else rng.randint(1025, 65_535), port or rng.randint(1, 65_535)
        if kind == "icmp":
            packets.append(ping(at, source, victim, answered=False, sequence=n)[0])
        elif kind == "udp":
            packets.append(Packet(at, udp_frame(source, sport, victim, dport, bytes(size), n)))
        else:
            segment = tcp(sport, dport, kind[0].upper(), rng.getrandbits(32), 0, bytes(size))
            packets.append(Packet(at, ip_frame(source, victim, Proto.TCP, segment, n)))
    return packets


def reflection(
    time: float, reflectors: Sequence[Host], victim: Host, port: int, *, rate: float = 500, seed: int = 0
) -> list[Packet]:
    """One answer from each reflector: a SYN-ACK from a web port, else a large datagram."""
    rng = random.Random(seed)
    packets = []
    for at, dport, host in zip(
        _times(time, len(reflectors), rate, rng), _ports(rng), reflectors, strict=False
    ):
        if port in (80, 443):
            frame = ip_frame(host, victim, Proto.TCP, tcp(port, dport, "SA", rng.getrandbits(32), 1))
        else:
            frame = udp_frame(host, port, victim, dport, bytes(rng.randint(400, 1400)))
        packets.append(Packet(at, frame))
    return packets


def connection_flood(
    time: float,
    client: Host,
    server: Host,
    port: int = 80,
    *,
    count: int = 1000,
    rate: float = 200,
    held: bool = False,
    seed: int = 0,
) -> list[Packet]:
    """HTTP requests, or with `held` requests that are begun and never finished."""
    rng = random.Random(seed)
    packets = []
    for at, sport in zip(_times(time, count, rate, rng), _ports(rng), strict=False):
        connection = Connection(at, client, sport, server, port, 0.003).open()
        connection.ask(b"GET /?%d HTTP/1.1\r\nHost: a\r\n" % rng.getrandbits(20) + (b"" if held else b"\r\n"))
        if not held:
            connection.answer(b"HTTP/1.1 200 OK\r\nContent-Length: 600\r\n\r\n" + bytes(600)).close()
        packets += connection.packets
    return sorted(packets)


def guessing(
    time: float,
    client: Host,
    server: Host,
    service: str = "ssh",
    *,
    tries: int = 12,
    rate: float = 0.2,
    seed: int = 0,
) -> list[Packet]:
    """One refused login a connection."""
    rng = random.Random(seed)
    packets = []
    for at, sport in zip(_times(time, tries, rate, rng), _ports(rng), strict=False):
        connection = Connection(at, client, sport, server, LOGIN_PORTS[service], 0.02).open()
        packets += _refused_login(connection, service, b"%x" % rng.getrandbits(32), rng).close().packets
    return sorted(packets)


def _refused_login(connection: Connection, service: str, password: bytes, rng: random.Random) -> Connection:
    if service == "ssh":
        connection.answer(b"SSH-2.0-dropbear\r\n").ask(b"SSH-2.0-libssh\r\n")
        for asked, answered in ((900, 700), (48, 500), (52, 52), (84, 68)):
            connection.ask(rng.randbytes(asked)).answer(rng.randbytes(answered))
        return connection
    if service == "telnet":
        connection.answer(b"\xff\xfd\x01\xff\xfb\x03login: ").ask(b"root\r\n").answer(b"Password: ")
        return connection.ask(password + b"\r\n").answer(b"\r\nLogin incorrect\r\n")
    if service == "ftp":
        connection.answer(b"220 FTP ready\r\n").ask(b"USER admin\r\n").answer(b"331 Password, please\r\n")
        return connection.ask(b"PASS " + password + b"\r\n").answer(b"530 Login incorrect\r\n")
    if service == "mqtt":
        body = b"\x00\x04MQTT\x04\xc2\x00\x3c\x00\x01a\x00\x05admin\x00" + bytes([len(password)]) + password
        return connection.ask(bytes([0x10, len(body)]) + body).answer(b"\x20\x02\x00\x05")
    connection.ask(b"GET / HTTP/1.1\r\nAuthorization: Basic " + password + b"\r\n\r\n")
    return connection.answer(b"HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")


def fuzzing(
    time: float, client: Host, server: Host, port: int, *, count: int = 150, rate: float = 3, seed: int = 0
) -> list[Packet]:
    """Random bytes, which the service answers with a reset."""
    rng = random.Random(seed)
    packets = []
    for at, sport in zip(_times(time, count, rate, rng), _ports(rng), strict=False):
        connection = Connection(at, client, sport, server, port, 0.002, rng.getrandbits(28)).open()
        packets += connection.ask(rng.randbytes(rng.randint(1000, 9000))).server("RA").packets
    return sorted(packets)


def arp_spoof(
    time: float, spoofer: Host, victim: Host, claimed: Host, *, count: int = 30, rate: float = 0.5
) -> list[Packet]:
    """Replies that tell `victim` that the address of `claimed` is at the spoofer's MAC."""
    disguise = replace(claimed, mac=spoofer.hardware.hex(":"))
    return [Packet(time + n / rate, arp_frame(disguise, victim, reply=True)) for n in range(count)]


def beacon(
    time: float,
    device: Host,
    server: Host,
    port: int = 443,
    *,
    count: int = 40,
    period: float = 60,
    jitter: float = 0.2,
    seed: int = 0,
) -> list[Packet]:
    """Short calls, with gaps that differ from `period` by up to the share `jitter`."""
    rng = random.Random(seed)
    packets = []
    for _, sport in zip(range(count), _ports(rng), strict=False):
        call = Connection(time, device, sport, server, port).open().ask(rng.randbytes(rng.randint(150, 300)))
        packets += call.answer(rng.randbytes(rng.randint(60, 200))).close().packets
        time += period * rng.uniform(1 - jitter, 1 + jitter)
    return packets


def upload(
    time: float, device: Host, server: Host, port: int = 443, *, megabytes: float = 30, seconds: float = 300
) -> list[Packet]:
    chunks = max(round(megabytes * 10), 1)
    connection = Connection(time, device, 50_123, server, port, seconds / chunks / 70).open()
    for _ in range(chunks):
        connection.ask(bytes(100_000))
    return connection.close().packets


def irc_bot(time: float, device: Host, server: Host, port: int = 6667, *, minutes: int = 60) -> list[Packet]:
    connection = Connection(time, device, 41_000, server, port).open()
    connection.ask(b"NICK bot42\r\nUSER bot 0 * :bot\r\n").answer(b":irc 001 bot42 :Welcome\r\n")
    for _ in range(minutes):
        connection.wait(60).answer(b"PING :irc\r\n").ask(b"PONG :irc\r\n")
    return connection.packets


def _times(start: float, count: int, rate: float, rng: random.Random) -> Iterator[float]:
    return (start + (n + rng.uniform(0, 0.3)) / rate for n in range(count))


def _ports(rng: random.Random) -> Iterator[int]:
    port = rng.randrange(28_000)
    while True:
        port += 1
        yield 32_768 + port % 28_000
