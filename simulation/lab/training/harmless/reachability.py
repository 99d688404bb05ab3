"""Pings, traces, and connections that are refused, unanswered or empty."""

import contextlib
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import ordinary
from simulation.lab.training.harmless.crowd import ANY_PORT, converse, drawn, run_all, service, use_ipv6
from simulation.lab.training.harmless.draw import Draw
from simulation.lab.training.harmless.link import Link, socket_in

PACKAGES = "traceroute"
_PORTS = (80, 443, 443, 445, 631, 1883, 7680, 8009, 8080, 8883, 9100)


def _aliases(lab: Lab, host: Host, count: int) -> list[str]:
    """More addresses of a host outside, as all pings between two addresses may be one flow."""
    prefix = host.ip.rpartition(".")[0]
    addresses = [f"{prefix}.{number}" for number in lab.chance.sample(range(2, 250), count)]
    host.run("; ".join(f"ip address replace {address}/24 dev eth0" for address in addresses))
    return addresses


def _filler(draw: Draw) -> bytes:
    """Of Windows, lwIP and BSD, of routers, and of monitors."""
    size = draw.choice([32, 32, 32, 56, 64, draw.size(8, 1400)])
    fillers = [b"abcdefghijklmnopqrstuvw", bytes(range(256)), b"\xab\xcd", b"\0", b"ABCDEFGHIJKLMNOPQRSTUVW"]
    return (draw.choice(fillers) * size)[:size]


def _ping(host: Host, target: str, draw: Draw) -> None:
    filler, period = _filler(draw), draw.choice([1, 1, 0.2, 3])
    with socket_in(host, socket.SOCK_DGRAM, socket.IPPROTO_ICMP) as end:
        for number in range(draw.size(1, min(30, int(14 / period)))):
            end.sendto(struct.pack(">BBHHH", 8, 0, 0, 0, number + 1) + filler, (target, 0))
            time.sleep(period)


def _knock(host: Host, targets: list[str], draw: Draw) -> None:
    time.sleep(draw.uniform(0, 6))
    with socket_in(host, socket.SOCK_STREAM) as end, contextlib.suppress(OSError):
        end.settimeout(draw.spread(0.5, 9))
        end.connect((draw.choice(targets), draw.choice(_PORTS)))


@service(*_PORTS, 22, ANY_PORT, outside=0.3)
def _health_check(link: Link) -> None:
    if link.port == 22:
        link.reply(f"SSH-2.0-OpenSSH_{link.draw.version()}\r\n")


@ordinary
def pings(lab: Lab) -> None:
    """Pings by iputils and BusyBox, and with the fillers and sizes of other systems."""
    draw, targets = drawn(lab), _aliases(lab, lab.cloud, 40)
    lab.device.run("echo 0 0 > /proc/sys/net/ipv4/ping_group_range")
    commands = [
        f"{draw.pick('ping|ping|busybox ping', '|')} -c {draw.size(1, 12)}"
        f" -s {draw.choice([56, 56, 56, draw.size(16, 1200)])} {target}"
        for target in targets
    ]
    with ThreadPoolExecutor(len(targets)) as pool:
        scripted = pool.map(partial(_ping, lab.device), targets, [drawn(lab) for _ in targets])
        run_all(lab, lab.laptop, commands)
        list(scripted)


@ordinary
def traces(lab: Lab) -> None:
    """traceroute by UDP and ICMP, and then pings and a trace by IPv6."""
    tools = ("traceroute.db -n -N 1", "traceroute.db -n -I", "busybox traceroute -n")
    targets = _aliases(lab, lab.cloud, 6)
    run_all(lab, lab.laptop, (f"{lab.chance.choice(tools)} -m 4 -w 1 {target}" for target in targets), 3)
    use_ipv6(lab, lab.laptop, lab.device, lab.cloud)
    pings = [f"ping -c {lab.chance.randint(2, 6)} {host.ip}" for host in (lab.device, lab.cloud)]
    run_all(lab, lab.laptop, [*pings, f"{tools[0]} -m 4 -w 1 {lab.cloud.ip}"], 2)


@ordinary
def failed_connections(lab: Lab) -> None:
    """Clients try services that are off or gone, and a monitor checks that ports are open."""
    gone = lab.outside("gone")
    gone.run("ip route replace blackhole default")
    knock = partial(_knock, lab.laptop, [lab.device.ip, lab.cloud.ip, gone.ip])
    with ThreadPoolExecutor(40) as pool:
        list(pool.map(knock, [drawn(lab) for _ in range(40)]))
    converse(lab, _health_check, flows=30, seconds=6)
