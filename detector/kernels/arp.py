"""ARP spoofing. An address may change hands, as in a failover or a new lease; it may not be fought over."""

import numpy as np

from detector.kernels.rules import HOLD_ATTACK, HOUR, IDLE_ATTACK, MEMORY, MINUTE, Rule
from detector.kernels.tables import Table, Whole, find, key_of, touch
from redshank_core.jit import Row, compiled

# A rival that nobody contests for this long is the new owner.
SETTLED = 10 * MINUTE
# A poisoned cache must be refreshed: by replies to one host that did not ask, by requests, or by broadcasts.
PUSHES, REQUESTS, BROADCASTS, REFRESH_SECONDS = 4, 6, 15, 15.0
# A failover's announcements are over by then.
_ANNOUNCING_SECONDS = 20.0
_SPOOFER, _QUESTION = np.arange(401, 403)


@compiled
def watch_arp(bindings: Table, hosts: Table, windows: Table, view: Row, flow: Row) -> bool:
    for side in range(2):
        mac, address, other = np.int64(flow.dst_claimed_mac), view.receiver, view.sender
        claims, pushes = flow.dpkts, flow.dpkts - flow.spkts
        hi, lo = view.receiver_hi, view.receiver_lo
        if side:
            mac, address, other = np.int64(flow.src_claimed_mac), view.sender, view.receiver
            claims, pushes = flow.spkts, 0
            hi, lo = view.sender_hi, view.sender_lo
        if flow.src_claimed_mac == flow.dst_claimed_mac:
            pushes = claims  # one MAC speaks for both ends, so neither asked
        if mac == 0 or claims == 0 or lo & 0xFFFFFFFF == 0:
            continue
        binding = bindings.rows[touch(bindings, address, view.now, view.now + MEMORY)]
        claimant = _claimant(binding, view, mac)
        if side and mac != binding.owner.mac:
            view.device = 0  # a disputed claim does not move a device to that address
        claimant.last = max(claimant.last, view.until)
        claimant.flows += 1
        # Asking for many hosts, or answering them, is no repetition.
        if claimant.target == 0 or (claimant.pushes == 0 and pushes > 0):
            claimant.target = other
        # A host with two interfaces on one network answers from both. A gateway has no reason to.
        excused = not side and _was_asked(windows, view, flow) and not _is_gateway(hosts, binding, view)
        if (claimant.target == other or address == other) and not excused:
            claimant.claims += claims
            claimant.pushes += max(pushes, 0) * (address != other)
            if address == other or side:
                claimant.repeated = max(claimant.repeated, view.until)
            claimant.announces += claims * (address == other)
        number = find(hosts, mac, view.now)
        impostor = number >= 0 and hosts.rows[number].address != 0 and hosts.rows[number].address != address
        if _is_spoofing(binding, claimant, impostor, hosts, windows, view):
            view.rule, view.key = Rule.ARP_SPOOF.value, key_of(mac, _SPOOFER)
            view.hold, view.idle = HOLD_ATTACK, IDLE_ATTACK
            view.earlier_flows, view.first_ns, claimant.flows = claimant.flows - 1, claimant.first_ns, 0
            view.sender = view.sender_mac = mac
            view.receiver, view.receiver_hi, view.receiver_lo = address, hi, lo
            view.receiver_mac = binding.owner.mac if binding.owner.mac != mac else 0
            view.packets, view.sender_home, view.known = claims, True, False
            binding.disputed = view.until
            return True
    return False


@compiled
def _was_asked(windows: Table, view: Row, flow: Row) -> bool:
    """Do the flow's replies answer its own requests, or the one that has just been answered?"""
    if flow.src_claimed_mac == flow.dst_claimed_mac:
        return False
    key = key_of(key_of(view.sender, view.receiver), _QUESTION)
    question = windows.rows[touch(windows, key, view.now, view.now + 2 * MINUTE)]
    second_answer = abs(view.at - question.at) < 1
    if flow.spkts:
        question.at = view.until
    return flow.dpkts <= flow.spkts + second_answer


@compiled
def _is_gateway(hosts: Table, binding: Row, view: Row) -> bool:
    number = find(hosts, binding.owner.mac, view.now)
    return number >= 0 and hosts.rows[number].shared


@compiled
def _has_left(hosts: Table, binding: Row, view: Row) -> bool:
    """Has the owner been silent for an hour, or moved to another address?"""
    number = find(hosts, binding.owner.mac, view.now)
    if number >= 0:
        host = hosts.rows[number]
        if host.shared or (host.address == binding.key and view.now - host.seen < HOUR):
            return False
    return view.at - binding.owner.last > HOUR


@compiled
def _claimant(binding: Row, view: Row, mac: Whole) -> Row:
    owner, rival = binding.owner, binding.rival
    calm = binding.disputed == 0 or view.at - binding.disputed > SETTLED
    if rival.mac and view.at - rival.since > SETTLED and calm:
        if owner.last < rival.since + _ANNOUNCING_SECONDS:
            owner.mac, binding.leased = rival.mac, False
        rival.mac = 0
    if owner.mac == 0 or owner.mac == mac:
        if owner.mac == 0 or (view.at - owner.since > SETTLED and calm):
            _begin(owner, view, mac)
        if rival.mac and binding.returned == 0 and view.until > rival.since + 1:
            binding.returned = view.at if view.at > rival.since else view.until
        return owner
    if rival.mac != mac:
        _begin(rival, view, mac)
        binding.returned = owner.last if owner.last > view.at + 1 else 0.0
    return rival


@compiled
def _begin(claimant: Row, view: Row, mac: Whole) -> None:
    claimant.mac, claimant.first_ns = mac, view.start_ns
    claimant.since = claimant.last = claimant.repeated = view.at
    claimant.flows = claimant.claims = claimant.pushes = claimant.announces = claimant.target = 0


@compiled
def _insists(binding: Row, impostor: bool, hosts: Table, view: Row) -> bool:
    """Does the rival repeat its announcements, or its requests to one host, more often than a cache needs?"""
    rival = binding.rival
    seconds = rival.repeated - rival.since
    if seconds <= _ANNOUNCING_SECONDS:
        return False
    hasty = rival.claims >= max(BROADCASTS, seconds / 5)
    if impostor and (hasty or rival.announces >= max(PUSHES, seconds / REFRESH_SECONDS)):
        return True
    # A standby that takes an address over says so to everyone.
    stealthy = (
        impostor and rival.announces == 0 and rival.claims >= max(REQUESTS, 1 + seconds / REFRESH_SECONDS)
    )
    # A device that inherits an address may be as talkative.
    return (hasty or stealthy) and not _has_left(hosts, binding, view)


@compiled
def _is_spoofing(
    binding: Row, claimant: Row, impostor: bool, hosts: Table, windows: Table, view: Row
) -> bool:
    """`impostor`: the claimant has another address of its own."""
    owner, rival = binding.owner, binding.rival
    pushing = claimant.pushes >= max(PUSHES, (claimant.last - claimant.since) / REFRESH_SECONDS)
    if claimant.mac == rival.mac:
        contested = 0 < binding.returned < rival.last and rival.claims >= 3 and rival.pushes >= owner.pushes
        return (
            pushing
            or contested
            or (impostor and rival.pushes >= 3)
            or _insists(binding, impostor, hosts, view)
        )
    if not pushing:
        return False
    if rival.mac and rival.pushes == 0 and owner.last > rival.since + 1:
        return True  # the spoofer was here first
    # We never saw the true owner, but the claimant has an address of its own, or keeps pushing two.
    if impostor and not _is_gateway(hosts, binding, view):
        return True
    window = windows.rows[touch(windows, key_of(claimant.mac, _SPOOFER), view.now, view.now + 2 * MINUTE)]
    window.hot |= window.sender != 0 and window.sender != binding.key
    window.sender = binding.key
    return window.hot
