"""A second DHCP server or router advertiser; and the same protocols from honest servers."""

from simulation.lab.host import Host
from simulation.lab.network import Lab
from simulation.lab.recipe import attack, ordinary
from simulation.lab.services import DNSMASQ

_RADVD = """interface eth0 {{
    AdvSendAdvert on; MinRtrAdvInterval 3; MaxRtrAdvInterval 8; AdvDefaultLifetime 1800;
    AdvDefaultPreference {preference};
    prefix {prefix}::/64 {{ }};
    RDNSS {prefix}::1 {{ }};
}};
"""


def _dhcp_server(lab: Lab, server: Host, first: int, gateway: Host, resolver: Host) -> None:
    pool = f"--dhcp-range={lab.prefix}.{first},{lab.prefix}.{first + 49},12h"
    options = f"--dhcp-option=option:router,{gateway.ip} --dhcp-option=option:dns-server,{resolver.ip}"
    server.serve(f"{DNSMASQ} --port=0 --no-ping {pool} {options}", 67)


def _ask_for_leases(lab: Lab) -> None:
    for client in (lab.laptop, lab.device):
        client.run(f"busybox udhcpc -f -q -n -i eth0 -s /bin/true -x hostname:{client.name}", "obtained")
        lab.pause(3)


def _switch_to_ipv6(host: Host) -> None:
    """From now on the host is known by its link-local address."""
    host.run("echo 0 > /proc/sys/net/ipv6/conf/eth0/disable_ipv6; sleep 3")
    host.ip = host.run("ip -brief -6 address show dev eth0 scope link").split()[2].removesuffix("/64")


def _advertise(lab: Lab, router: Host, preference: str) -> str:
    prefix = f"2001:db8:{lab.chance.randrange(1, 1 << 16):x}"
    router.run("echo 1 > /proc/sys/net/ipv6/conf/all/forwarding")
    _switch_to_ipv6(router)
    router.write("/etc/radvd.conf", _RADVD.format(preference=preference, prefix=prefix))
    router.start("radvd --nodaemon --logmethod stderr")
    lab.pause(20)
    lab.device.run("ip -6 address", prefix)
    return f"{prefix}::/64"


def _ipv6_home(lab: Lab) -> None:
    _switch_to_ipv6(lab.device)
    lab.home_net += f",fe80::/10,{_advertise(lab, lab.router, 'medium')}"


@attack("lan_spoof", by="intruder")
def second_dhcp_server(lab: Lab) -> None:
    """A second DHCP server appears, and offers itself as the gateway and the resolver."""
    _dhcp_server(lab, lab.router, 100, lab.router, lab.router)
    _ask_for_leases(lab)
    _dhcp_server(lab, lab.intruder, 200, lab.intruder, lab.intruder)
    _ask_for_leases(lab)


@attack("lan_spoof", by="intruder")
def second_dhcp_resolver(lab: Lab) -> None:
    """A second DHCP server, there from the start, offers the true gateway but itself as the resolver."""
    _dhcp_server(lab, lab.router, 100, lab.router, lab.router)
    _dhcp_server(lab, lab.intruder, 200, lab.router, lab.intruder)
    _ask_for_leases(lab)


@attack("lan_spoof", by="intruder")
def second_advertiser(lab: Lab) -> None:
    """A second host advertises itself as the preferred IPv6 router, with a prefix and resolver of its own."""
    _ipv6_home(lab)
    _advertise(lab, lab.intruder, "high")


@ordinary
def one_dhcp_server(lab: Lab) -> None:
    """Two clients get leases from the router, twice."""
    _dhcp_server(lab, lab.router, 100, lab.router, lab.router)
    _ask_for_leases(lab)
    _ask_for_leases(lab)


@ordinary
def split_dhcp_pool(lab: Lab) -> None:
    """Two DHCP servers share a pool, and name the same gateway and resolver."""
    _dhcp_server(lab, lab.router, 100, lab.router, lab.router)
    _dhcp_server(lab, lab.inside("standby"), 200, lab.router, lab.router)
    _ask_for_leases(lab)


@ordinary
def one_advertiser(lab: Lab) -> None:
    """The router advertises an IPv6 prefix, and answers a host that joins."""
    _ipv6_home(lab)
    _switch_to_ipv6(lab.laptop)
    lab.pause(10)
