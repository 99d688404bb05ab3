"""Benign scenes. Many are the busy or broken moments of a healthy network, which look most like attacks."""

from collections.abc import Callable

from redshank.synthetic import payloads
from redshank.synthetic.packets import Host
from redshank.synthetic.training.dialogue import converse, hang_up, message
from redshank.synthetic.training.scene import ACK, CLIENT, RST, SERVER, SYN, Scene

# Plain requests: MQTT, Modbus, S7, EtherNet/IP, OPC UA, RTSP, and vendors' own ports.
_REQUEST_PORTS = (1883, 1883, 502, 502, 102, 44818, 4840, 554, 9999, 6668, 5222, 8009, 445, 9100)
_DATAGRAM_PORTS = (53, 53, 53, 123, 123, 161, 5683, 47808, 3478, 443, 10001, 32100)
_GROUPS = (
    ("224.0.0.251", 5353),
    ("239.255.255.250", 1900),
    *(("255.255.255.255", p) for p in (67, 137, 6667, 47808)),
)


def web_requests(scene: Scene) -> None:
    client, servers, port = scene.host(), scene.hosts(1, 6), scene.choice((80, 80, 443, 443, 8883))
    for time in scene.moments(scene.spread(0.1, 15), scene.size(8, 40)):
        talk = scene.tcp(time, client, scene.choice(servers), port).open()
        if port != 80:
            converse(scene, talk, port, (scene.size(120, 600), scene.size(150, 6000)), 1, 0)
        converse(
            scene,
            talk,
            port,
            (scene.size(30, 2000), scene.size(20, 20_000)),
            scene.size(1, 4),
            scene.spread(0.01, 5),
        )
        hang_up(scene, talk.wait(scene.spread(0.001, 20)))


def polling(scene: Scene) -> None:
    """One controller asks many devices at once, or many devices report to one server."""
    hub, devices, port = scene.host(), scene.hosts(1, 120), scene.choice((*_REQUEST_PORTS, 80, 443))
    sizes, outward, turns = (scene.size(8, 300), scene.size(4, 1500)), scene.random() < 0.5, scene.size(1, 4)
    for number, time in enumerate(scene.moments(scene.spread(0.2, 3) * len(devices), max(25, len(devices)))):
        device = devices[number % len(devices)]
        talk = scene.tcp(time, *((hub, device) if outward else (device, hub)), port).open()
        converse(scene, talk, port, sizes, turns, 0.01)
        hang_up(scene, talk)


def standing_connections(scene: Scene) -> None:
    """Keep-alives and telemetry, often on a connection that began before the capture."""
    server, port = scene.host(), scene.choice((*_REQUEST_PORTS, 443, 443, 8883, 22))
    sizes, pause, sent_first = (
        (scene.size(2, 400), scene.size(2, 400)),
        scene.spread(1, 70),
        scene.random() < 0.4,
    )
    for time in scene.moments(scene.spread(0.5, 200), scene.size(3, 60)):
        talk = scene.tcp(time, scene.host(), server, port)
        if sent_first:
            talk.open()
        if scene.random() < 0.2:
            talk.send(CLIENT, ACK).send(SERVER, ACK)
        else:
            converse(scene, talk, port, sizes, min(round(130 / pause), 20), pause)


def bulk_transfers(scene: Scene) -> None:
    """Firmware, backups and video."""
    client, server, port = scene.host(), scene.host(), scene.choice((80, 443, 443, 22, 445, 554, 873))
    for time in scene.moments(0.2, 5):
        talk, side, pause = (
            scene.tcp(time, client, server, port).open(),
            scene.randrange(2),
            scene.spread(0.001, 2),
        )
        converse(scene, talk, port, (200, 900), 1, 0)
        for _ in range(scene.size(3, 60)):
            talk.wait(pause).say(side, payloads.tls_record(14_000))
        hang_up(scene, talk)


def lookups(scene: Scene) -> None:
    """Answered datagrams: DNS, NTP, SNMP, CoAP, BACnet."""
    port = scene.choice(_DATAGRAM_PORTS)
    clients, servers = scene.choice(
        ((scene.hosts(1, 200), scene.hosts(1, 2)), (scene.hosts(1, 2), scene.hosts(1, 60)))
    )
    pace, turns = (
        scene.spread(0.3, 5) * min(len(clients) * len(servers) + 4, 60),
        scene.choice((1, 1, 1, 2, 4)),
    )
    asked, answered = scene.size(8, 200), scene.size(12, 700)
    for time in scene.moments(pace, scene.size(30, 200)):
        client, server, sport = scene.choice(clients), scene.choice(servers), scene.port()
        for _ in range(turns):
            scene.udp(time, client, sport, server, port, message(port, asked + scene.randrange(12), CLIENT))
            time = scene.later(time)
            scene.udp(
                time,
                server,
                port,
                client,
                sport,
                message(port, answered + scene.randrange(40), SERVER),
            )


def announcements(scene: Scene) -> None:
    """Discovery on multicast and broadcast, and one-way logs."""
    address, port = scene.choice((*_GROUPS, (scene.ipv4_host().ip, 514)))
    senders, size = (
        [scene.ipv4_host() for _ in range(scene.size(1, 80))],
        scene.size(12, 30 if port == 47808 else 500),
    )
    pace = scene.spread(0.2, 200 if port == 47808 else 2 + len(senders) / 5)
    for time in scene.moments(pace, scene.size(20, 120)):
        sender, sport = scene.choice(senders), scene.choice((port, scene.port()))
        for repeat in range(scene.choice((1, 1, 2, 3, 8))):
            scene.udp(time + repeat * scene.spread(0.002, 3), sender, sport, Host(address), port, bytes(size))


def media_streams(scene: Scene) -> None:
    camera, viewer = scene.host(), scene.host()
    for start in scene.moments(0.3, 4):
        sport, dport, size, answers = (
            scene.port(),
            scene.port(),
            scene.size(100, 1400),
            scene.choice((0, 0.05, 1)),
        )
        per_second = scene.spread(10, 400)
        for number in range(scene.size(100, 1200)):
            time = start + (number + scene.random()) / per_second
            scene.udp(time, camera, sport, viewer, dport, bytes(scene.randint(size // 2, size)))
            if scene.random() < answers:
                scene.udp(scene.later(time), viewer, dport, camera, sport, bytes(60))


def outage(scene: Scene) -> None:
    """Devices retry a server that is down."""
    devices, server = scene.hosts(1, 40), scene.host()
    port, refused, tries = (
        scene.choice((443, 80, 1883, 8883, 53, 123, 502)),
        scene.random() < 0.4,
        scene.size(1, 6),
    )
    for time in scene.moments(scene.spread(0.1, 1) * min(len(devices), 8), scene.size(15, 50)):
        device, sport = scene.choice(devices), scene.port()
        talk = scene.tcp(time, device, server, port)
        for attempt in range(1 if refused else tries):
            if port in (53, 123):
                scene.udp(time + 2**attempt - 1, device, sport, server, port, message(port, 20, CLIENT))
            else:
                talk.wait(2**attempt // 2).send(CLIENT, SYN, again=attempt > 0)
        if refused and port in (53, 123):
            scene.icmp(scene.later(time), server, device, "unreachable", 56)
        elif refused:
            talk.send(SERVER, RST | ACK)


def peer_to_peer(scene: Scene) -> None:
    """A client goes through its list of peers, many of which are gone. Some keep the usual port."""
    client, own_port, usual_port = scene.host(), scene.port(), scene.port()
    over_udp, gone, on_usual_port = scene.random(), scene.uniform(0.3, 0.9), scene.uniform(0, 0.7)
    for time in scene.moments(scene.spread(0.3, 8), scene.size(60, 200)):
        peer, port = scene.host(), usual_port if scene.random() < on_usual_port else scene.port()
        hello, answer = (scene.randbytes(scene.size(20, 600)) for _ in range(2))
        answers = scene.random() > gone
        if scene.random() < over_udp:
            scene.udp(time, client, own_port, peer, port, hello)
            if answers:
                scene.udp(scene.later(time), peer, port, client, own_port, answer)
        elif answers:
            hang_up(scene, scene.tcp(time, client, peer, port).open().say(CLIENT, hello).say(SERVER, answer))
        else:
            talk = scene.tcp(time, client, peer, port).send(CLIENT, SYN)
            if scene.random() < 0.3:
                talk.send(SERVER, RST | ACK)
            else:
                talk.wait(1).send(CLIENT, SYN, again=True).wait(2).send(CLIENT, SYN, again=True)


def recovery(scene: Scene) -> None:
    """The server is back, and its clients connect again and fall silent, perhaps all through one NAT."""
    server, nat, port = (
        scene.host(),
        scene.choice((None, scene.host())),
        scene.choice((1883, 1883, 8883, 443)),
    )
    hello, subscribes = payloads.mqtt_connect("a" * scene.size(4, 24)), scene.random() < 0.5
    for time in scene.moments(scene.spread(1, 15 if nat else 60), scene.size(30, 300)):
        talk = scene.tcp(time, nat or scene.host(), server, port).open()
        if port == 1883:
            talk.say(CLIENT, hello).say(SERVER, b"\x20\2\0\0")
        else:
            converse(scene, talk, port, (300, 3000), 1, 0)
        converse(scene, talk, port, (40, 5), subscribes, 0)


def neighbours(scene: Scene) -> None:
    """ARP and ping as hosts and routers use them, up to everyone asking for the gateway at once."""
    gateway, padded, answered = scene.ipv4_host(), scene.random() < 0.5, scene.choice((0, 0.9, 1))
    pinging, crowd = scene.random() < 0.35, scene.random() < 0.4
    for time in scene.moments(
        scene.spread(2, 15 if pinging else 200) if crowd else scene.spread(0.1, 1.5), 50
    ):
        asker, asked = (scene.ipv4_host(), gateway)[:: 1 if crowd or scene.random() < 0.3 else -1]
        replies, size = scene.random() < answered, scene.choice((8, 32, 56, 56))
        for repeat in range(scene.choice((1, 1, 1, 3, 4))):
            if pinging:
                scene.icmp(time + repeat, asker, asked, "echo", size)
            else:
                scene.arp(time + repeat, asker, asked, padded)
            if replies and pinging:
                scene.icmp(scene.later(time + repeat), asked, asker, "reply", size)
            elif replies:
                scene.arp(scene.later(time + repeat), asked, asker, padded, reply=True)


def administration(scene: Scene) -> None:
    """Someone logs in over SSH or telnet and types."""
    admin, port = scene.host(), scene.choice((22, 22, 23))
    for time in scene.moments(0.1, 8):
        talk = scene.tcp(time, admin, scene.host(), port).open()
        if port == 22:
            talk.say(SERVER, b"SSH-2.0-dropbear\r\n").say(CLIENT, b"SSH-2.0-OpenSSH_9\r\n")
            converse(scene, talk, port, (700, 600), 2, 0)
        converse(
            scene,
            talk,
            port,
            (scene.size(2, 60), scene.size(30, 900)),
            scene.size(6, 60),
            scene.spread(0.05, 2),
        )
        talk.close()


ORDINARY: tuple[Callable[[Scene], None], ...] = (
    *(web_requests, polling, lookups, announcements, outage, neighbours, administration) * 2,
    recovery,
    peer_to_peer,
    standing_connections,
    bulk_transfers,
    media_streams,
)
