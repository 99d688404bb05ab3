"""One access control entry of a MUD profile (RFC 8519, with RFC 8520's additions) as an entry of a rule.

An ACE is about packets in one direction, and a rule about who begins a conversation. So an ACE that only lets
answers through has no entry. What the flows do not show is left out of an ACE that accepts, and an ACE that
drops is then left out whole: either way no device is accused of what its maker may have allowed.
"""

from collections.abc import Collection
from typing import Any

from detector.policy.rules import ANY, EVERY_PORT, EVERY_SERVICE, HOME, OUTSIDE, PORTS, Entry, Hosts, Span
from detector.policy.values import WITH_PORTS, one_of, read_hosts, read_name, services_of, shown
from redshank_core.vocabulary import Proto

_FAMILIES = {"ipv4": read_hosts("0.0.0.0/0"), "ipv6": read_hosts("2000::-ffff::/16")}
_TRANSPORTS = {"tcp": (Proto.TCP,), "udp": (Proto.UDP,), "icmp": (Proto.ICMP, Proto.ICMP6)}
# The site decides who these are, and a profile cannot know.
_CLASSES = ("controller", "my-controller", "manufacturer", "same-manufacturer", "model")
_SERVERS = {"urn:ietf:params:mud:dns": 53, "urn:ietf:params:mud:ntp": 123}
_DNS = (53, 54)


def members(node: Any, what: str) -> dict[str, Any]:
    """An object's members, without the names of their YANG modules."""
    if not isinstance(node, dict):
        raise ValueError(f"{what} must be an object")
    return {name.rpartition(":")[2].lower(): value for name, value in node.items()}


def word(value: Any, choices: Collection[str], what: str) -> str:
    spelt = one_of(str(value).rpartition(":")[2], [each.replace("-", "_") for each in choices], what)
    return spelt.replace("_", "-")


def read_ace(ace: dict[str, Any], acl_type: str, direction: str, gaps: set[str]) -> Entry | None:
    """`direction` is from-device or to-device. What cannot be enforced goes to `gaps`. Raises ValueError."""
    forwarding = members(ace.get("actions"), "actions").get("forwarding")
    allows = word(forwarding, ("accept", "drop", "reject"), "forwarding action") == "accept"
    given = members(ace.get("matches", {}), "matches")
    layers = {name: members(node, name) for name, node in given.items() if isinstance(node, dict)}
    network = next((name for name in _FAMILIES if name in layers), "")
    transport = next((name for name in _TRANSPORTS if name in layers), "")
    if not network and not transport and ("eth" in layers or acl_type.startswith("eth")):
        gaps.add("Ethernet entries, as only IP is judged")
        return None
    ip, above, mud = (layers.get(name, {}) for name in (network, transport, "mud"))
    began = above.pop("direction-initiated", None) or ip.pop("direction-initiated", None)
    if began and word(began, ("from-device", "to-device"), "direction-initiated") != direction:
        return None

    outgoing, own = direction == "from-device", set[str]()
    family = _FAMILIES.get(network or acl_type.removesuffix("-acl-type"), ANY)
    sender_ports, ports = (_ports(above, f"{side}-port") for side in ("source", "destination"))
    protocols = (_number(ip.pop("protocol"), 255),) if "protocol" in ip else _TRANSPORTS.get(transport, ())
    peer, names = _peer(ip, family, outgoing=outgoing)
    if server := _SERVERS.get(str(mud.get("controller")).lower()):
        if not outgoing:
            return None
        ports = ports or ((server, server + 1),)
    elif classes := mud.keys() & _CLASSES:
        own.update(f"{name}, for which any host of yours is taken" for name in classes)
        peer = peer._replace(home=True)
    elif "local-networks" in mud:
        peer = peer._replace(home=True)
    if names and not outgoing:
        if not began and (sender_ports or not ports):
            return None
        own.add("the name of a host that calls the device, for which any outside host is taken")
        peer, names = peer._replace(home=False), ()
    elif names and ports == (_DNS,):
        own.add("the name of a resolver, for which any outside host is taken")
        peer, names = peer._replace(home=False), ()

    unread = {*(f"{network} {name}" for name in ip), *(f"{transport} {name}" for name in above)}
    unread |= given.keys() - {network, transport, "mud"} | mud.keys() - {*_CLASSES, "local-networks"}
    own.update(f"the match on {shown(name)}" for name in unread)
    gaps |= own
    if own and not allows:
        return None
    services = services_of(protocols or WITH_PORTS, ports or [EVERY_PORT]) if protocols or ports else []
    return Entry(
        senders=(ANY if outgoing else peer,),
        receivers=(peer if outgoing else ANY,),
        services=tuple(services) or (EVERY_SERVICE,),
        sender_ports=sender_ports or (EVERY_PORT,),
        names=names,
        allows=allows,
    )


def default_entries(names: tuple[str, ...], *, outgoing: bool) -> list[Entry]:
    """RFC 8520 lets every device use the local DNS and NTP servers. It needs DHCP, and its own names, too."""
    dhcp = tuple(services_of([Proto.UDP], [(67, 69), (546, 548)]))
    if not outgoing:
        return [Entry(senders=(HOME,), services=dhcp)]
    dns, ntp = (tuple(services_of(WITH_PORTS, [(port, port + 1)])) for port in _SERVERS.values())
    local = Entry(receivers=(HOME,), services=dhcp + dns + ntp)
    return [local, Entry(receivers=(OUTSIDE,), services=dns, names=names)] if names else [local]


def _peer(ip: dict[str, Any], family: Hosts, *, outgoing: bool) -> tuple[Hosts, tuple[str, ...]]:
    short, long = ("dst", "destination") if outgoing else ("src", "source")
    given = [ip.pop(f"{side}-{each}-network", None) for side in (short, long) for each in _FAMILIES]
    # Some generators name the peer as the destination in both directions.
    name = ip.pop(f"{short}-dnsname", None) or ip.pop("dst-dnsname", None) or ip.pop("src-dnsname", None)
    if network := next(filter(None, given), None):
        family = read_hosts(str(network))
    try:
        # YANG's `host` may be an address.
        return (read_hosts(str(name)) if name else family), ()
    except ValueError:
        return family, (read_name(str(name)),)


def _ports(layer: dict[str, Any], key: str) -> tuple[Span, ...]:
    """Empty if none are given."""
    node = layer.pop(key, None) or layer.pop(f"{key}-range-or-operator", None)
    if node is None:
        return ()
    given = members(node, key)
    if "port" not in given:
        low, high = (_number(given.get(f"{end}-port"), PORTS - 1) for end in ("lower", "upper"))
        if low > high:
            raise ValueError("lower-port is above upper-port")
        return ((low, high + 1),)
    port = _number(given["port"], PORTS - 1)
    spans = {
        "eq": ((port, port + 1),),
        "lte": ((0, port + 1),),
        "gte": ((port, PORTS),),
        "neq": ((0, port), (port + 1, PORTS)),
    }
    return spans[word(given.get("operator", "eq"), spans, "operator")]


def _number(value: Any, most: int) -> int:
    if not (str(value).isdecimal() and int(value) <= most):
        raise ValueError(f"{shown(value)} is no number from 0 to {most}")
    return int(value)
