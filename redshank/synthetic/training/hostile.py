"""Attack scenes, all fast enough to show in a single flow's features.

A slow scan's probe looks exactly like one failed connection. Calling it an attack would teach the
classifier to flag both, so slow attacks are left to the detector's behaviour windows.
"""

from collections.abc import Callable

from redshank.synthetic import payloads
from redshank.synthetic.training.scene import ACK, CLIENT, FIN, PSH, RST, SERVER, SYN, Scene

_SCANNED_PORTS = (23, 23, 2323, 22, 80, 8080, 443, 445, 502, 554, 1883, 5555, 7547)
_FLOODED_PORTS = (80, 80, 443, 554, 1883, 53, 22, 9999, 27015)
_REFLECTING_PORTS = (53, 123, 161, 1900, 11211, 389, 5683, 3702, 19, 500)


def _probe(scene: Scene) -> int:
    """Scanners and flooders write their own packets, with few options. Returns the TCP flags."""
    if scene.random() < 0.6:
        scene.options = (scene.choice((0, 4)), 0)
    return scene.choice((*[SYN] * 8, ACK, ACK, FIN, 0, FIN | PSH))


def tcp_scan(scene: Scene) -> None:
    scanner, targets, flags = scene.host(), scene.hosts(1, 4), _probe(scene)
    across_hosts, port, sport = (
        scene.random() < 0.5,
        scene.choice(_SCANNED_PORTS),
        scene.choice((None, scene.port())),
    )
    refusing, tries = scene.choice((0, 0.1, 0.9, 1)), scene.choice((1, 1, 1, 2))
    for time in scene.moments(scene.spread(12, 2000), scene.size(200, 600)):
        target = (scene.host(), port) if across_hosts else (scene.choice(targets), scene.size(1, 65535))
        talk = scene.tcp(time, scanner, *target, sport).send(CLIENT, flags)
        if flags == SYN and scene.random() < 0.03:
            talk.send(SERVER, SYN | ACK).send(CLIENT, RST)
        elif scene.random() < refusing:
            talk.send(SERVER, RST | ACK)
        elif tries > 1:
            talk.wait(1).send(CLIENT, flags, again=True)


def udp_scan(scene: Scene) -> None:
    scanner, target, across_hosts = scene.host(), scene.host(), scene.random() < 0.6
    port, sport = scene.choice((53, 161, 1900, 137, scene.port(), scene.port())), scene.port()
    size, tries = scene.choice((0, 0, 0, scene.size(1, 100))), scene.choice((1, 1, 2))
    for time in scene.moments(scene.spread(12, 1000), scene.size(200, 500)):
        host, dport = (scene.host(), port) if across_hosts else (target, scene.size(1, 65535))
        for attempt in range(tries):
            scene.udp(time + attempt, scanner, sport, host, dport, bytes(size))


def sweep(scene: Scene) -> None:
    """By ARP or ping."""
    scanner, by_arp, padded = scene.ipv4_host(), scene.random() < 0.5, scene.random() < 0.5
    size, tries, alive = scene.choice((0, 0, 32, 56)), scene.choice((1, 1, 2, 3)), scene.spread(0.01, 0.2)
    pause = scene.spread(0.1, 2)
    for time in scene.moments(scene.spread(10, 1000), 254):
        target, answers = scene.ipv4_host(), scene.random() < alive
        for attempt in range(1 if answers else tries):
            if by_arp:
                scene.arp(time + attempt * pause, scanner, target, padded)
            else:
                scene.icmp(time + attempt * pause, scanner, target, "echo", size)
        if answers and by_arp:
            scene.arp(scene.later(time), target, scanner, padded, reply=True)
        elif answers:
            scene.icmp(scene.later(time), target, scanner, "reply", size)


def tcp_flood(scene: Scene) -> None:
    """Forged or not; or the SYN-ACKs of a reflection."""
    victim, port, attacker = scene.host(), scene.choice(_FLOODED_PORTS), scene.host()
    flags, forged = scene.choice((_probe(scene), SYN, SYN | ACK, RST)), scene.random() < 0.6
    answer = scene.choice((None, SYN | ACK, RST | ACK) if flags == SYN else (None, None, RST))
    for time in scene.moments(scene.spread(100, 5000), scene.size(400, 1000)):
        source = scene.host() if forged else attacker
        ports = (scene.port(), port) if flags == SYN | ACK else (port, scene.port())
        talk = scene.tcp(time, source, victim, *ports).send(CLIENT, flags)
        if answer and scene.random() < 0.9:
            talk.send(SERVER, answer)


def datagram_flood(scene: Scene) -> None:
    """Reflected, forged, or from one host; UDP or ICMP."""
    victim, attacker, kind = (
        scene.host(),
        scene.host(),
        scene.choice(("reflected", "reflected", "forged", "direct", "ping")),
    )
    port, size = (
        scene.choice(_REFLECTING_PORTS if kind == "reflected" else _FLOODED_PORTS),
        scene.size(40, 1400),
    )
    repeats, scattered = scene.choice((1, 1, 1, 4)), scene.random() < 0.5
    for time in scene.moments(scene.spread(150, 5000), scene.size(400, 800)):
        source = attacker if kind == "direct" else scene.host()
        ports = (
            (port, scene.port())
            if kind == "reflected"
            else (scene.port(), scene.port() if scattered else port)
        )
        for repeat in range(scene.randint(1, repeats)):
            if kind == "ping":
                scene.icmp(time + repeat * 1e-3, source, victim, "echo", size)
            else:
                scene.udp(time + repeat * 1e-3, source, ports[0], victim, ports[1], bytes(size))


def connection_flood(scene: Scene) -> None:
    """One host opens connections and leaves them idle, or asks for the same page without end."""
    attacker, victim, port = scene.host(), scene.host(), scene.choice((80, 80, 1883, 443, 554))
    opening = {80: payloads.http_request(), 1883: payloads.mqtt_connect("a" * scene.size(4, 24))}.get(
        port, b""
    )
    idle, answer = scene.random() < 0.6, scene.size(4, 1000)
    for time in scene.moments(scene.spread(60, 1500), scene.size(200, 400)):
        talk = scene.tcp(time, attacker, victim, port).open()
        if idle and port == 80:
            talk.say(CLIENT, opening[:-2])
        elif opening:
            talk.say(CLIENT, opening).say(
                SERVER, payloads.http_response(answer) if port == 80 else b"\x20\2\0\0"
            )
        if not idle:
            talk.close()


def guessing(scene: Scene) -> None:
    """Passwords over SSH or telnet, on many connections at once."""
    attacker, victim, port = scene.host(), scene.host(), scene.choice((22, 22, 23))
    tries, refusal, offer = scene.randint(1, 5), scene.spread(0.05, 3), scene.size(500, 1400)
    for time in scene.moments(scene.spread(6, 40), 100):
        talk = scene.tcp(time, attacker, victim, port).open()
        if port == 22:
            talk.say(SERVER, b"SSH-2.0-dropbear\r\n").say(CLIENT, b"SSH-2.0-libssh\r\n")
            talk.say(SERVER, bytes(1000)).say(CLIENT, bytes(offer)).say(SERVER, bytes(500))
        for _ in range(tries):
            talk.say(CLIENT, bytes(84) if port == 22 else b"root\r\n" + b"x" * scene.randint(4, 10) + b"\r\n")
            talk.wait(refusal).say(SERVER, bytes(52) if port == 22 else b"Login incorrect\r\nlogin: ")
        talk.close(scene.choice((CLIENT, SERVER)))


def fuzzing(scene: Scene) -> None:
    """Oversized rubbish to a service, which drops the connection without an answer."""
    attacker, victim, port = scene.host(), scene.host(), scene.choice((80, 1883, 502, 554, 21, 23, 9999))
    for time in scene.moments(scene.spread(1, 30), 80):
        size = scene.size(600, 20_000)
        rubbish = scene.choice((scene.randbytes(size), scene.randbytes(scene.size(1, 4)) * size, b"A" * size))
        scene.tcp(time, attacker, victim, port).open().say(CLIENT, rubbish[:size]).send(SERVER, RST | ACK)


HOSTILE: tuple[tuple[Callable[[Scene], None], str], ...] = (
    *((scan, "Reconnaissance") for scan in (tcp_scan, tcp_scan, tcp_scan, udp_scan, sweep, sweep)),
    *((flood, "DoS") for flood in (tcp_flood, tcp_flood, datagram_flood, datagram_flood, connection_flood)),
    (guessing, "Exploits"),
    (fuzzing, "Fuzzers"),
)
