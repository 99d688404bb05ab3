"""A lab whose TCP stacks, links and names vary, as fixed ones are easier to learn than an attack."""

import random

from simulation.lab.host import Host
from simulation.lab.network import HOME_BRIDGE, Lab, ip
from simulation.lab.training import names
from simulation.lab.training.slow_link import SlowLink

_SETTINGS = ("ip_default_ttl", "tcp_timestamps", "tcp_sack", "tcp_window_scaling", "tcp_rmem")
_LINUX = (64, 1, 1, 1, "4096 131072 6291456")
_OLD_LINUX = (64, 1, 1, 1, "4096 29200 1048576")
_WINDOWS = (128, 0, 1, 1, "4096 131072 16777216")
_OLD_WINDOWS = (128, 0, 1, 0, "4096 65535 65535")
_EMBEDDED = (255, 0, 0, 0, "4096 11680 11680")
_STACKS = (_LINUX, _LINUX, _LINUX, _OLD_LINUX, _OLD_LINUX, _WINDOWS, _WINDOWS, _OLD_WINDOWS, _EMBEDDED)
_MTUS = (1500,) * 8 + (1492, 1460, 1420, 1400, 1280)


class VariedLab(Lab):
    top_level_domains = tuple(sorted(set(names.TOP_LEVEL_DOMAINS)))

    def __init__(self, chance: random.Random) -> None:
        super().__init__(chance)
        self._numbers = chance.sample(range(2, 250), 100)

    def word(self) -> str:
        return names.word(self.chance)

    def domain(self) -> str:
        return names.domain(self.chance)

    def _host(self, name: str, prefix: str, bridge: str) -> Host:
        host = super()._host(name, prefix, bridge)
        stack = zip(_SETTINGS, self.chance.choice(_STACKS), strict=True)
        steps = [f"echo {value} > /proc/sys/net/ipv4/{setting}" for setting, value in stack]
        # On the routes, so that a neighbour's larger frames still arrive.
        path = f"mtu {self.chance.choice(_MTUS)} initcwnd {self.chance.choice([3, 4, 10, 10])}"
        steps += [
            f"ip route change default via {prefix}.1 {path}",
            f"ip route change {prefix}.0/24 dev eth0 {path}",
        ]
        if self.chance.random() < 0.4:
            # A slow link has no offloads to switch on.
            steps.append("{ ethtool -K eth0 tx on tso on gso on || true; }")
        host.run(" && ".join(steps))
        return host

    def _link(self, port: str, bridge: str, host_end: str) -> None:
        near = bridge == HOME_BRIDGE
        if port.endswith(f"-{self.router.pid}") or self.chance.random() < (0.6 if near else 0.2):
            super()._link(port, bridge, host_end)
            return
        delay = 10 ** (self.chance.uniform(-3.7, -2.2) if near else self.chance.uniform(-2.7, -0.9))
        jitter, loss = delay * self.chance.uniform(0, 0.3), self.chance.choice([0, 0, 0, 0.002, 0.01])
        SlowLink(delay, jitter, loss).join(port, "unplugged", self.chance.random())
        ip(f"link set {port} up master {bridge}")
        ip(f"link set unplugged {host_end}")
