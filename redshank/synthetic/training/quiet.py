"""Benign scenes that last for hours. An idle device repeats one small flow as steadily as a flood does."""

from collections.abc import Callable

from redshank.synthetic.packets import Host, ip_frame
from redshank.synthetic.training.dialogue import converse, hang_up, message
from redshank.synthetic.training.scene import ACK, CLIENT, FIN, PSH, RST, SERVER, Scene
from redshank_core.vocabulary import Proto

_CLOUD_PORTS = (443, 443, 8883, 8883, 1883, 1883, 80, 5223, 5222, 6668)


def idle_connection(scene: Scene) -> None:
    """One connection, kept open by TCP's probes or the application's pings, with a report now and then."""
    port, pinger = scene.choice(_CLOUD_PORTS), scene.choice((CLIENT, CLIENT, SERVER))
    talk = scene.tcp(scene.start, scene.host(), scene.host(), port).open()
    converse(scene, talk, port, (scene.size(30, 600), scene.size(4, 5000)), 1, 0)
    period, probing, reporting = scene.spread(15, 300), scene.choice((0, 0.5, 1)), scene.spread(0.01, 0.5)
    probe, ping = bytes(scene.randrange(2)), scene.size(2, 120)
    for _ in range(round(scene.size(60, 200) * max(60 / period, 1))):
        talk.wait(period * scene.uniform(0.97, 1.03))
        if scene.random() < reporting:
            side = scene.choice((CLIENT, CLIENT, SERVER))
            talk.say(side, message(port, scene.size(20, 3000), side))
        elif scene.random() < probing:
            talk.send(pinger, ACK, probe, again=True).send(1 - pinger, ACK)
        else:
            talk.say(pinger, message(port, ping, pinger), acknowledged=scene.random() < 0.3)
            talk.say(1 - pinger, message(port, ping, 1 - pinger))


def sleepy_device(scene: Scene) -> None:
    """It wakes, looks its server up, reports, and may be asleep again before the connection has ended."""
    device, resolver, servers, port = (
        scene.host(),
        scene.host(),
        scene.hosts(1, 4),
        scene.choice(_CLOUD_PORTS),
    )
    sizes, looks_up = (scene.size(30, 3000), scene.size(4, 5000)), scene.choice((0, 0.1, 1))
    dozes = scene.choice((0, 0.1, 0.9))
    for time in scene.moments(1 / scene.spread(5, 600), scene.size(40, 120)):
        if scene.random() < looks_up:
            sport = scene.port()
            scene.udp(time, device, sport, resolver, 53, message(53, sizes[0], CLIENT))
            scene.udp(time := scene.later(time), resolver, 53, device, sport, message(53, sizes[0], SERVER))
        talk = scene.tcp(time, device, scene.choice(servers), port).open()
        converse(scene, talk, port, sizes, scene.size(1, 3), 0.05)
        if scene.random() < dozes:
            talk.wait(scene.spread(5, 120))
            for attempt in range(scene.size(1, 6)):
                talk.wait(2**attempt / 4).send(SERVER, FIN | ACK, again=attempt > 0)
        else:
            hang_up(scene, talk)


def stragglers(scene: Scene) -> None:
    """The last segments of connections that began before the capture, or that one side has forgotten."""
    clients, servers, port = scene.hosts(1, 10), scene.hosts(1, 10), scene.choice(_CLOUD_PORTS)
    for time in scene.moments(scene.spread(0.01, 2), scene.size(10, 100)):
        talk, side = scene.tcp(time, scene.choice(clients), scene.choice(servers), port), scene.randrange(2)
        flags = scene.choice((FIN | ACK, FIN | ACK, PSH | ACK, ACK, RST, RST | ACK))
        talk.send(side, flags, message(port, scene.size(20, 200), side) if flags & PSH else b"")
        if not flags & RST and scene.random() < 0.8:
            talk.send(1 - side, scene.choice((RST, ACK, FIN | ACK)))


def rendezvous(scene: Scene) -> None:
    """A camera keeps holes open in a NAT, to a few servers of which some never answer."""
    camera, port, sport = scene.host(), scene.choice((3478, 10001, 32100, scene.port())), scene.port()
    servers = {server: scene.choice((0, 1, 1)) for server in scene.hosts(1, 8)}
    size, repeats, new_port = scene.size(4, 200), scene.size(1, 4), scene.random() < 0.4
    for time in scene.moments(1 / scene.spread(5, 120), scene.size(30, 100)):
        sport = scene.port() if new_port else sport
        for server, answers in servers.items():
            for repeat in range(repeats):
                scene.udp(
                    sent := time + repeat * scene.spread(1e-4, 0.5), camera, sport, server, port, bytes(size)
                )
                if answers:
                    scene.udp(scene.later(sent), server, port, camera, sport, bytes(size + 8))


def memberships(scene: Scene) -> None:
    """IGMP reports, which hosts send together when the router asks."""
    members = [scene.ipv4_host() for _ in range(scene.size(1, 30))]
    group = Host(scene.choice(("224.0.0.22", "224.0.0.251", "239.255.255.250")))
    for time in scene.moments(1 / 125, scene.size(4, 100 // len(members) + 4)):
        for member in members:
            report = b"\x22" + bytes(7 + 8 * scene.randrange(3))
            scene.ip(time + scene.uniform(0, 10), ip_frame(member, group, Proto.IGMP, report, 0))


QUIET: tuple[Callable[[Scene], None], ...] = (
    *(idle_connection, sleepy_device) * 2,
    stragglers,
    rendezvous,
    memberships,
)
