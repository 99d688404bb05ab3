"""Which device sent a flow: its MAC where that stands for one device, else its IP address."""

import numpy as np

from detector.kernels.habits import find_service, has, target_key
from detector.kernels.ports import SECURE
from detector.kernels.rules import DAY, HOUR, MEMORY
from detector.kernels.tables import Table, Tables, find, key_of, touch
from detector.kernels.view import SYN, Shape
from redshank_core.addresses import IPV4_PREFIX
from redshank_core.flows import DHCP_NAME_BYTES
from redshank_core.jit import Row, compiled
from redshank_core.vocabulary import Proto

# A forged address is seldom used again after this long.
_RETURN_SECONDS = 30
# So many changes of address in an hour are no new leases: the MAC is a router's.
_ROUTER_MOVES = 3
# Longer than a daily report is apart.
_LONG_SLEEP = 36 * HOUR
# So many services of neighbours in its first day make a device a poller, a hub or a server.
_POLLER_TARGETS = 32
_LINK_LOCAL = 0xA9FE
# Hop limits as a stack sets them, and as a source without them leaves them.
_UNROUTED = (64, 128, 255, 0)


@compiled
def identify(tables: Tables, view: Row, learning: int) -> None:
    """Look the sender up, and change nothing. A host's key is its MAC, or its address's hash."""
    view.device, view.profile = 0, -1
    view.known = view.known_peer = view.known_service = view.known_target = False
    view.mature = view.poller = view.routed = view.own_mac = False
    if not view.ipv4 and not view.receiver_home and view.receiver_mac:
        view.receiver_home = _has_ipv6_address(tables.hosts, view)
    if not view.sender_home and (view.ipv4 or view.sender_mac == 0 or view.ttl not in _UNROUTED):
        return
    device = view.sender_mac
    number = find(tables.hosts, device, view.now) if device else -1
    routed = device == 0 or (number >= 0 and tables.hosts.rows[number].shared)
    if not view.sender_home:
        # A global IPv6 address is ours if it comes from the MAC of a device of ours.
        if routed or number < 0 or tables.hosts.rows[number].address == 0:
            return
        view.sender_home = True
    if routed:
        view.routed = device != 0
        lease = find(tables.bindings, view.sender, view.now)
        leased = lease >= 0 and tables.bindings.rows[lease].leased
        device = tables.bindings.rows[lease].owner.mac if leased else view.sender
        number = find(tables.hosts, device, view.now)
    view.device, view.own_mac = device, not routed
    if number < 0:
        return
    host = tables.hosts.rows[number]
    address = host.address if view.ipv4 else host.address6
    view.own_mac &= address == 0 or address == view.sender
    view.known = host.confirmed and (view.sender == host.address or view.sender == host.address6)
    view.profile = find(tables.profiles, device, view.now)
    if view.profile >= 0:
        profile = tables.profiles.rows[view.profile]
        view.mature = view.at - profile.born >= learning
        view.poller = profile.first_targets >= _POLLER_TARGETS
        view.known_peer = has(profile.peers, view.receiver)
        view.known_service = view.shape == Shape.SYN.value and find_service(profile, view) >= 0
        # A filter that browsing has filled also has addresses that do not exist, and excuses only browsing.
        vouched = view.known_peer and (view.role & SECURE != 0 or not has(profile.peers, ~view.receiver))
        # Knowing a neighbour vouches for asking whether it is there, but not for trying its other ports.
        view.known_target = vouched and (view.port == 0 or not view.receiver_home)
        view.known_target |= view.receiver_home and has(profile.targets, target_key(view))


@compiled
def _has_ipv6_address(hosts: Table, view: Row) -> bool:
    number = find(hosts, view.receiver_mac, view.now)
    return number >= 0 and hosts.rows[number].address6 == view.receiver and not hosts.rows[number].shared


@compiled
def enrol(tables: Tables, view: Row, vlan: int) -> bool:
    """Note the sender of a flow that no window claimed. True if it has a profile to judge the flow by."""
    hosts = tables.hosts
    talk = view.shape == Shape.TALK.value
    # An IPv6 address that we do not know as ours may yet be, but not in another /64 than its caller's.
    routed = view.ipv4 or (
        talk and view.flags & SYN != 0 and view.sender_hi != view.receiver_hi and view.sender_home
    )
    if routed and view.sender_home != view.receiver_home and view.shape < Shape.GROUP.value:
        router = view.receiver_mac if view.sender_home else view.sender_mac * talk
        if router:
            hosts.rows[touch(hosts, router, view.now, view.now + MEMORY)].shared = True
    if view.device == 0:
        return False
    host = hosts.rows[touch(hosts, view.device, view.now, view.now + 2 * DAY)]
    solid = talk or (view.shape == Shape.ARP.value and view.packets > 0)
    if not _settle(host, view, solid):
        return False
    host.vlan = vlan
    host.mac = view.device if view.device != view.sender else 0
    host.confirmed |= solid or view.now - host.born >= _RETURN_SECONDS
    if not host.confirmed:
        return False
    host.expires = view.now + MEMORY
    if view.shape == Shape.ARP.value or view.shape == Shape.GROUP.value:
        return False
    if view.profile >= 0:
        _wake(tables.profiles.rows[view.profile], view)
    view.profile = touch(tables.profiles, view.device, view.now, view.now + MEMORY)
    profile = tables.profiles.rows[view.profile]
    profile.born = min(profile.born, np.int64(view.at))
    if view.now - host.born < HOUR:
        profile.born = min(profile.born, host.born)
    return True


@compiled
def _wake(profile: Row, view: Row) -> None:
    """A device that was tried out and put away has shown no habits. Only once, as some always sleep."""
    if profile.seen - profile.born < HOUR and view.now - profile.seen > _LONG_SLEEP and not profile.restarted:
        profile.born, profile.restarted, view.mature = view.now, True, False


@compiled
def _settle(host: Row, view: Row, solid: bool) -> bool:
    """Follow the host to a new address. False if the flow's address may not be its own."""
    if not view.ipv4 and view.shape != Shape.RADIO.value:
        if solid or host.address6 == 0:
            host.address6 = view.sender
        if host.address == 0:
            host.hi, host.lo = view.sender_hi, view.sender_lo
        return host.address6 == view.sender
    if host.address == view.sender or (view.ipv4 and view.sender_lo >> 16 & 0xFFFF == _LINK_LOCAL):
        return True
    if host.address:
        # A flow that began under the old lease can be released after the first of the new one.
        if not solid or view.at < host.moved:
            return solid
        host.moves = host.moves + 1 if view.at - host.moved < HOUR else 1
        host.shared |= host.moves >= _ROUTER_MOVES and view.device == view.sender_mac
    host.address, host.hi, host.lo, host.moved = view.sender, view.sender_hi, view.sender_lo, view.at
    return not host.shared


@compiled
def note_dhcp(hosts: Table, bindings: Table, view: Row, flow: Row, name: np.ndarray) -> None:
    mac = np.int64(flow.dhcp_mac)
    if name[0] and view.proto == Proto.UDP.value:
        host = hosts.rows[touch(hosts, mac, view.now, view.now + 2 * DAY)]
        for n in range(DHCP_NAME_BYTES):
            host.name[n] = name[n]
    if flow.dhcp_address:
        address = key_of(np.int64(0), IPV4_PREFIX | np.int64(flow.dhcp_address))
        binding = bindings.rows[touch(bindings, address, view.now, view.now + MEMORY)]
        if binding.owner.mac != mac:
            binding.owner.mac, binding.rival.mac = mac, 0
        binding.leased = True
