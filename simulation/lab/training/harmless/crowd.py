"""Many conversations at once, of scripts or of real clients, so that a short recording has many flows."""

import socket
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from simulation.lab.host import Host, LabError
from simulation.lab.network import Lab
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link, socket_in

Script = Callable[[Link], None]
ANY_PORT = 0
# Links lose packets, and a busy machine makes clients give up.
_MOST_FAILED = 0.15
_IPV6_SHARE = 0.15


@dataclass(frozen=True)
class Service:
    script: Script
    ports: tuple[int, ...]
    udp: bool
    outside: float


def service(*ports: int, udp: bool = False, outside: float = 0.5) -> Callable[[Script], Service]:
    """`outside` is the share of conversations whose server is not on the home network."""
    return lambda script: Service(script, ports, udp, outside)


def drawn(lab: Lab) -> Draw:
    return Draw(lab.chance.getrandbits(64))


def use_ipv6(lab: Lab, *hosts: Host) -> None:
    """From now on the hosts are known by IPv6 addresses."""
    home, outside = f"fd{lab.chance.randrange(256):02x}:1::", "2001:db8:2::"
    enable = "echo 0 > /proc/sys/net/ipv6/conf/{0}/disable_ipv6; ip address add {1}/64 dev {0} nodad"
    forward = "echo 1 > /proc/sys/net/ipv6/conf/all/forwarding"
    lab.router.run(f"{forward}; {enable.format('eth0', home + '1')}; {enable.format('eth1', outside + '1')}")
    for host in hosts:
        prefix = home if host.ip.startswith(f"{lab.prefix}.") else outside
        host.ip = f"{prefix}{lab.chance.randrange(2, 1 << 16):x}"
        host.run(f"{enable.format('eth0', host.ip)}; ip -6 route add default via {prefix}1")
    lab.home_net += f",{home}/64,fe80::/10"
    time.sleep(2)


class _Listener:
    def __init__(self, host: Host, port: int) -> None:
        self._socket = socket_in(host, socket.SOCK_STREAM)
        self._socket.bind((host.ip, port))
        self._socket.listen(256)
        self._lock = threading.Lock()
        self._accepted: dict[tuple[str, int], socket.socket] = {}

    def accept(self, client: socket.socket) -> socket.socket:
        address = client.getsockname()[:2]
        with self._lock:
            while address not in self._accepted:
                end, peer = self._socket.accept()
                end.settimeout(client.gettimeout())
                self._accepted[peer[:2]] = end
            return self._accepted.pop(address)


class _Crowd:
    def __init__(self, lab: Lab, real_server: Host | None, seconds: float) -> None:
        self._real_server = real_server
        if real_server:
            self._clients, self._inside, self._outside = [lab.laptop], real_server, real_server
        else:
            self._clients, self._inside, self._outside = (
                [lab.laptop, lab.device],
                lab.inside("nas"),
                lab.cloud,
            )
            if lab.chance.random() < _IPV6_SHARE:
                use_ipv6(lab, *self._clients, self._inside, self._outside)
        self._deadline = time.monotonic() + seconds
        self._lock = threading.Lock()
        self._listeners: dict[tuple[str, int], _Listener] = {}

    def play(self, service: Service, draw: Draw) -> str:
        """Returns what went wrong, if anything did."""
        time.sleep(draw.uniform(0, 5))
        try:
            link = self._connect(service, draw)
            service.script(link)
        except OSError as error:
            return f"{service.script.__name__}: {error!r}"
        if service.udp or draw.maybe(0.15):
            link.leave_open()
        else:
            if draw.maybe(0.25):
                link.pause(0.5, 15)
            link.close()
        return ""

    def _connect(self, service: Service, draw: Draw) -> Link:
        host = self._outside if draw.maybe(service.outside) else self._inside
        port = draw.choice(service.ports) or draw.randrange(1025, 32000)
        client = socket_in(
            draw.choice(self._clients), socket.SOCK_DGRAM if service.udp else socket.SOCK_STREAM
        )
        server = None
        if self._real_server:
            client.connect((host.ip, port))
        elif service.udp:
            client.connect((host.ip, port))
            server = socket_in(host, socket.SOCK_DGRAM)
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            server.bind((host.ip, port))
            server.connect(client.getsockname())
        else:
            with self._lock:
                if (host.ip, port) not in self._listeners:
                    self._listeners[host.ip, port] = _Listener(host, port)
            client.connect((host.ip, port))
            server = self._listeners[host.ip, port].accept(client)
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, draw.maybe())
        return Link(client, server, draw, self._deadline)


def converse(
    lab: Lab, *services: Service, flows: int = 90, seconds: float = 18, real_server: Host | None = None
) -> None:
    """Plays the services in turn, at once. With a `real_server`, scripts play only the client."""
    crowd = _Crowd(lab, real_server, seconds)
    with ThreadPoolExecutor(flows) as pool:
        plays = [pool.submit(crowd.play, services[each % len(services)], drawn(lab)) for each in range(flows)]
    _check([play.result() for play in plays if play.result()], flows)


def run_all(lab: Lab, host: Host, commands: Iterable[str], seconds: float = 8) -> None:
    """Starts each command at some time within `seconds`, and waits for all."""
    lines = [
        f"(sleep {lab.chance.uniform(0, seconds):.2f}; ({command}) &>/tmp/output{number}"
        f' || echo "failed: {number} $(tail -n 2 /tmp/output{number} | tr -cd [:print:])") &\n'
        for number, command in enumerate(commands)
    ]
    host.write("/tmp/commands", "".join(lines) + "wait\n")
    _check([line for line in host.run("bash /tmp/commands").splitlines() if "failed: " in line], len(lines))


def _check(failures: list[str], total: int) -> None:
    if len(failures) > _MOST_FAILED * total:
        raise LabError(f"{len(failures)} of {total} conversations failed: {failures[:4]}")
