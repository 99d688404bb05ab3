"""A home network and an "internet" of documentation addresses: two bridges with a router between them."""

import random
import subprocess
import time
from functools import cached_property
from pathlib import Path

from simulation.lab.host import Host

HOME_BRIDGE, _OUTSIDE_BRIDGE = "home", "outside"
_OUTSIDE = ("192.0.2", "198.51.100", "203.0.113")
_SYLLABLES = "al bar cor del en fi gal hol in ka lum mer nor os pel quin ros sol tam ver wil"


class Lab:
    """A host exists from its first use. Whatever varies is drawn from `chance`."""

    top_level_domains: tuple[str, ...] = ("example",)

    def __init__(self, chance: random.Random) -> None:
        self.chance = chance
        self.prefix = f"{chance.choice(['192.168', '10.20', '172.22'])}.{chance.randrange(250)}"
        self.home_net = f"{self.prefix}.0/24"
        self._numbers = chance.sample(range(2, 100), 20)
        self.attack_flows: list[dict[str, object]] = []

    def build(self) -> None:
        Path("/proc/sys/net/ipv6/conf/default/disable_ipv6").write_text("1")
        for bridge in (HOME_BRIDGE, _OUTSIDE_BRIDGE):
            ip(f"link add {bridge} up type bridge mcast_snooping 0")
        self.router = Host("gateway", f"{self.prefix}.1", self.chance)
        self.router.boot()
        self._plug(self.router, "eth0", HOME_BRIDGE, [self.router.ip])
        self._plug(self.router, "eth1", _OUTSIDE_BRIDGE, [f"{prefix}.1" for prefix in _OUTSIDE])
        self.router.run("echo 1 > /proc/sys/net/ipv4/ip_forward")

    @cached_property
    def device(self) -> Host:
        """The victim of every attack."""
        return self.inside(self.chance.choice(["ipcam", "nvr", "hub", "meter"]))

    @cached_property
    def laptop(self) -> Host:
        """The owner's."""
        return self.inside("laptop")

    @cached_property
    def intruder(self) -> Host:
        """An attacker on the home network."""
        return self.inside("guest")

    @cached_property
    def stranger(self) -> Host:
        """An attacker outside."""
        return self.outside("vps")

    @cached_property
    def cloud(self) -> Host:
        """An honest server outside."""
        return self.outside("cloud")

    def inside(self, name: str) -> Host:
        return self._host(name, self.prefix, HOME_BRIDGE)

    def outside(self, name: str) -> Host:
        return self._host(name, self.chance.choice(_OUTSIDE), _OUTSIDE_BRIDGE)

    def port(self) -> int:
        return self.chance.randrange(1025, 32000)

    def word(self) -> str:
        return "".join(self.chance.sample(_SYLLABLES.split(), 3))

    def domain(self) -> str:
        return f"{self.word()}.example"

    def pause(self, seconds: float = 1) -> None:
        time.sleep(seconds * self.chance.uniform(0.5, 1.5))

    def label_attack(self, **conditions: object) -> None:
        """Says which flows are the attack's, by the keys of a label file's rule."""
        self.attack_flows.append(conditions)

    def _host(self, name: str, prefix: str, bridge: str) -> Host:
        number = self._numbers.pop()
        host = Host(f"{name}-{number}", f"{prefix}.{number}", self.chance)
        host.boot()
        self._plug(host, "eth0", bridge, [host.ip])
        host.run(f"ip route add default via {prefix}.1")
        host.write("/etc/resolv.conf", f"nameserver {prefix}.1\n")
        return host

    def _plug(self, host: Host, interface: str, bridge: str, addresses: list[str]) -> None:
        mac = f"06:{self.chance.randbytes(5).hex(':')}"
        self._link(f"{interface}-{host.pid}", bridge, f"name {interface} address {mac} netns {host.pid}")
        steps = [f"ip address add {address}/24 broadcast + dev {interface}" for address in addresses]
        # Without offloading, packets have a wire's sizes and true checksums.
        steps += [f"ethtool -K {interface} tx off tso off gso off", f"ip link set {interface} up"]
        host.run(" && ".join(steps))

    def _link(self, port: str, bridge: str, host_end: str) -> None:
        ip(f"link add {port} up master {bridge} type veth peer {host_end}")


def ip(arguments: str) -> None:
    subprocess.run(["ip", *arguments.split()], check=True)
