"""Tunnels through DNS, and lookups of generated domains."""

import base64
import string
import struct
import textwrap
from collections.abc import Callable

from simulation.lab.host import LabError
from simulation.lab.network import Lab
from simulation.lab.recipe import attack
from simulation.lab.training import names
from simulation.lab.training.attacks import consoles
from simulation.lab.training.attacks.cast import Cast, Scene, b64, run_together
from simulation.lab.training.attacks.dialogue import Dialogue, Turn, answer, ask, play

A, CNAME, NULL, MX, TXT, AAAA = 1, 5, 10, 15, 16, 28
_ANSWERED, _NO_SUCH_NAME = 0x8180, 0x8183
_EDNS = b"\0" + struct.pack("!HHIH", 41, 4096, 0, 0)
_ENCODINGS: tuple[Callable[[bytes], str], ...] = (
    bytes.hex,
    bytes.hex,
    lambda data: data.hex().upper(),
    lambda data: base64.b32encode(data).decode().rstrip("=").lower(),
    lambda data: base64.b32encode(data).decode().rstrip("="),
    lambda data: base64.urlsafe_b64encode(data).decode().rstrip("="),
)


def wire_name(name: str) -> bytes:
    return b"".join(bytes([len(label)]) + label.encode() for label in name.split(".")) + b"\0"


def lookup(scene: Scene, name: str, kind: int, records: list[bytes] | None, pause: float = 0) -> list[Turn]:
    """With `records` of None, the name does not exist."""
    number, edns, life = scene.number(0, 65535), scene.often(0.3), scene.size(1, 3600) - 1
    question = wire_name(name) + struct.pack("!HH", kind, 1)
    answers = b"".join(
        struct.pack("!HHHIH", 0xC00C, kind, 1, life, len(data)) + data for data in records or []
    )
    flags, zone = _NO_SUCH_NAME if records is None else _ANSWERED, not records and scene.often(0.7)
    if zone:
        start = wire_name(f"ns1.{names.domain(scene.chance)}") + wire_name(f"hostmaster.{scene.word()}.com")
        start += struct.pack("!5I", scene.size(1, 2 * 10**9), 1800, 900, 604800, 86400)
        answers = wire_name(name.rpartition(".")[2]) + struct.pack("!HHIH", 6, 1, 900, len(start)) + start
    return [
        ask(struct.pack("!6H", number, 0x0100, 1, 0, 0, edns) + question + _EDNS * edns, pause),
        answer(
            struct.pack("!6H", number, flags, 1, len(records or []), zone, edns)
            + question
            + answers
            + _EDNS * edns
        ),
    ]


def _tunnel(scene: Scene, lookups: int) -> Dialogue:
    domain = scene.pick("", "", "t.", "ns1.", f"{scene.word()[:12]}.") + names.domain(scene.chance)
    encode, kind = scene.pick(*_ENCODINGS), scene.pick(A, A, AAAA, TXT, TXT, TXT, NULL, CNAME, MX)
    label, most, pace = scene.pick(63, 63, 60, 48, 32), scene.size(12, 90), scene.scale(0.01, 2)
    plain, counted, idle = scene.often(0.3), scene.often(), scene.pick(0, 0, 0.7)

    def name(size: int) -> str:
        text = (consoles.accounts(scene) * 3).encode()[scene.number(0, 40) :]
        return ".".join([*textwrap.wrap(encode(text[:size] if plain else scene.noise(size)), label), domain])

    def record() -> bytes:
        text = scene.pick(encode, b64)(scene.noise(4, 120)).encode()
        target = wire_name(name(scene.size(6, 70)))
        other = {A: scene.noise(4), AAAA: scene.noise(16), CNAME: target, MX: b"\0\x0a" + target}
        return (other | {TXT: bytes([len(text)]) + text}).get(kind, scene.noise(2, 700))

    turns, silent = [], scene.often(0.15)
    for _ in range(lookups):
        asked = f"{scene.size(1, 999)}." * counted + name(9 if scene.often(idle) else most)
        turns += lookup(scene, asked, kind, None if silent else [record()], pace * scene.scale(0.5, 2))
    return Dialogue(53, turns)


@attack("dns_tunnel")
def tunnel_on_many_ports(lab: Lab) -> None:
    """Hexadecimal, base32 and base64 names of six record types, each asked from a new port."""
    play(lab, lambda scene: _tunnel(scene, 1), 150, proto="udp")


@attack("dns_tunnel")
def tunnel_on_one_port(lab: Lab) -> None:
    """Hexadecimal, base32 and base64 names of six record types, many from one port."""
    play(lab, lambda scene: _tunnel(scene, scene.size(3, 80)), 50, proto="udp")


@attack("dga")
def generated_domains(lab: Lab) -> None:
    """Bots look for their controller under random names, which mostly do not exist."""

    def draw(scene: Scene) -> Dialogue:
        letters = string.ascii_lowercase
        label = scene.token(10, 30, scene.pick(letters, letters, letters + string.digits, "0123456789abcdef"))
        name = f"{label}.{scene.one_of('com net org info biz ru cc top xyz')}"
        return Dialogue(53, lookup(scene, name, A, [scene.noise(4)] if scene.often(0.05) else None))

    play(lab, draw, proto="udp")


def _tunnel_servers(lab: Lab, server: str) -> tuple[list[Scene], str]:
    cast, domain = Cast(lab, "udp"), f"{lab.chance.choice(['t', 'ns', 'd1'])}.{lab.domain()}"
    for host in cast.attackers:
        host.write("/etc/tunnel", f"listen = 0.0.0.0\ndomain = {domain}\nresources = a:127.0.0.1:7\n")
        host.serve(server.format(domain=domain), 53)
    return cast.scenes(18, inbound=False), domain


@attack("dns_tunnel")
def iodine_sessions(lab: Lab) -> None:
    """iodine sets up tunnels with each of its record types and encodings."""
    scenes, domain = _tunnel_servers(lab, "iodined -f -c -P lab 10.255.0.1 {domain}")
    commands = []
    for number, scene in enumerate(scenes):
        kind = scene.one_of("NULL PRIVATE TXT SRV MX CNAME A")
        options = f"-d dns{number} -T {kind} -M {scene.number(100, 255)} -I {scene.number(1, 4)}"
        options += scene.pick("", " -m 100", " -O base64 -m 120")
        commands.append(
            (
                scene,
                f"timeout {scene.number(8, 16)} iodine -f -r -P lab {options} {scene.server.ip} {domain}",
            )
        )
    if "setup complete" not in run_together(commands):
        raise LabError("no tunnel was set up")


@attack("dns_tunnel")
def dns2tcp_sessions(lab: Lab) -> None:
    """dns2tcp carries random text to an echo service, in TXT and KEY records."""
    scenes, domain = _tunnel_servers(
        lab, "socat tcp-listen:7,bind=127.0.0.1,fork pipe & dns2tcpd -F -f /etc/tunnel"
    )
    commands = []
    for scene in scenes:
        talk = scene.typing([f"carried {scene.token(4, 600)}" for _ in range(scene.number(2, 8))])
        client = f"dns2tcpc -T {scene.one_of('TXT TXT KEY')} -r a -z {domain} -l - {scene.server.ip}"
        commands.append((scene, f"({talk}; sleep 2) | timeout 12 {client}"))
    if "carried" not in run_together(commands):
        raise LabError("no tunnel carried data")
