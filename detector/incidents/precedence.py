"""What gives way to what. One event is one incident, and the best explanation tells it."""

from collections.abc import Callable, Mapping
from functools import cache
from graphlib import TopologicalSorter

from detector.context.flows import Flow
from detector.context.ports import WEB
from detector.flow_layout import MINUTE
from detector.incidents.case import MANY_PORTS, Case
from redshank_core.flows import SECOND
from redshank_core.incident import Kind
from redshank_core.names import words_of

_ATTACKS = ("arp_spoof", "brute_force", "flood", "broadcast_flood", "scan")
_CHANNELS = ("command_channel", "beacon", "held_channel", "odd_channel")
# These know from the content what a conversation is. A kind stands for all of its detections.
_CONTENT = (
    *(Kind.EXPLOIT, Kind.SHELL, Kind.DOWNLOAD, Kind.MINING, Kind.TUNNEL, Kind.SPOOFING, Kind.CONTROL),
    *(
        "web_scan",
        "web_guessing",
        "bot",
        "generated_domains",
        "dhcp_starvation",
        "mac_flood",
        "message_flood",
    ),
)
_BETTER = (*_ATTACKS, *_CONTENT, "classifier")

# A detection is not shown the flows that these have found. One that is not listed sees every flow.
GIVES_WAY: dict[str, tuple[str, ...]] = {
    "flood": ("brute_force", "web_guessing", "web_scan"),
    "mac_flood": ("flood",),
    "first_command": ("function_walk",),
    "malformed_messages": ("function_walk",),
    "broadcast_flood": ("dhcp_starvation", "mac_flood"),
    "scan": ("arp_spoof", "brute_force", "web_guessing", "web_scan", "flood"),
    "classifier": (*_ATTACKS, *_CONTENT),
    "odd_content": (*_BETTER, "upload", *_CHANNELS),
    "upload": _BETTER,
    "ping_beacon": (*_BETTER, "upload"),
    "command_channel": (*_BETTER, "upload"),
    "beacon": (*_BETTER, "upload", *_CHANNELS[:1]),
    "held_channel": (*_BETTER, "upload", *_CHANNELS[:2]),
    "odd_channel": (*_BETTER, "upload", *_CHANNELS[:3]),
    "new_service": (*_BETTER, "upload", *_CHANNELS),
    "new_name": (*_BETTER, "upload", *_CHANNELS),
    "new_neighbour": (*_BETTER, "upload"),
    "new_device": ("arp_spoof", "flood", "broadcast_flood", "dhcp_starvation", "mac_flood"),
}

_NEWS = ("new_service", "new_name")
# An attack's first flows trip these before its own count is full.
_SYMPTOMS = (*_NEWS, "new_neighbour", "upload", "classifier", "odd_content")
# Content shows in a few of a conversation's records. These account for all the rest, however many or large.
_LASTING_CONTENT = (Kind.SHELL, Kind.MINING, Kind.TUNNEL, "bot")
# An open case of one of these may turn out to be the detection's, and keeps its id.
GROWS_FROM = {"flood": ("scan",), "upload": (*_NEWS, "new_neighbour")} | {
    name: (*_CHANNELS[place + 1 :], *_NEWS) for place, name in enumerate(_CHANNELS)
}
# A scanner tries each target once or twice. So many probes, so fast and more often than that, are a flood.
_FLOOD_PROBES, _FLOOD_RATE, _FLOOD_ROUNDS = 10_000, 100, 2.25
# A flood's first datagrams may open a scan within this time.
_FLOOD_LEAD_IN = 20 * SECOND
# So many probes that a flood does not claim are a scan beside it.
_APART = 12


@cache
def in_order(kinds: tuple[tuple[str, Kind], ...]) -> Mapping[str, list[str]]:
    """For each of these detections, those that it gives way to. They come before it."""
    before = {
        name: [other for other, kind in kinds if _is_among(GIVES_WAY.get(name, ()), other, kind)]
        for name, _ in kinds
    }
    return {name: before[name] for name in TopologicalSorter(before).static_order()}


def _is_among(entries: tuple[str, ...], detection: str, kind: str) -> bool:
    return any(each == (kind if isinstance(each, Kind) else detection) for each in entries)


def may_grow(case: Case, detection: str) -> bool:
    return case.detection in GROWS_FROM[detection] or (case.grown and case.detection == detection)


def grows_into(case: Case, detection: str, flow: Flow, first_ns: int) -> bool:
    """Is the new finding of `detection`, which begins with `flow`, what the open case has come to?"""
    if not case.senders.has(flow.sender):
        return False
    same_receiver = case.receivers.main["key"] == flow.receiver
    if detection == "flood":
        spraying = case.detection == "scan" and case.proto == "udp" and flow.udp
        return bool(spraying and same_receiver and first_ns < case.first_ns + _FLOOD_LEAD_IN)
    if not case.services.has(flow.service):
        return False
    if case.detection == "new_name":
        return [case.server[0]] == words_of(flow.server_name)
    if case.senders.count > 1:
        # Devices take up the web for many reasons at once, so there nearly all must call this address.
        return not flow.role & WEB or bool(
            same_receiver and case.receivers.main["flows"] * 4 > case.flows * 3
        )
    return bool(same_receiver)


def reconsider(case: Case, running: Callable[[str], bool]) -> None:
    """A flood that is spread over many ports or hosts begins just as a scan does."""
    if case.detection != "scan" or case.flows < _FLOOD_PROBES or not running("flood"):
        return
    if case.flows >= max(
        _FLOOD_RATE * case.seconds, _FLOOD_ROUNDS * case.receivers.count * case.services.count
    ):
        case.detection, case.rule, case.kind, case.notes = "flood", "packet_flood", Kind.FLOOD, {}


def closes_early(case: Case) -> bool:
    """A flood closes sooner than a failed attempt is told, and must explain it while it can."""
    return case.detection == "flood"


def may_be_explained(case: Case) -> bool:
    return bool(_explanations(case.detection, case.rule))


def may_explain(attack: Case, case: Case) -> bool:
    """By their detections alone."""
    return _may_explain(attack.detection, attack.kind, case.detection, case.rule)


@cache
def _may_explain(attack: str, kind: str, detection: str, rule: str) -> bool:
    return _is_among(_explanations(detection, rule), attack, kind)


def _explanations(detection: str, rule: str) -> tuple[str, ...]:
    if detection == "upload":
        return (*_ATTACKS, *_LASTING_CONTENT)
    if detection == "odd_content":
        return (*_BETTER, *_CHANNELS)
    if detection in _SYMPTOMS:
        return (*_ATTACKS, *_CONTENT)
    if detection in (*_CHANNELS, "ping_beacon"):
        return _LASTING_CONTENT
    if rule == "reflection":
        return _ATTACKS
    if rule == "listed_lookup":
        return ("intel",)
    if rule == "dropper":
        return (Kind.EXPLOIT,)
    if detection == "exploit":
        return ("shell",)
    return ("flood",) if detection == "scan" else ()


def may_outgrow(case: Case) -> bool:
    """Though it is explained for now, it is kept in case it goes on."""
    return case.detection == "scan"


def explains(attack: Case, other: Case) -> bool:
    """Is `other` only a side of this attack?"""
    if other.rule == "listed_lookup":
        return attack.rule == "listed_server" and _led_to(other, attack)
    if other.detection in ("download", "exploit"):
        return _is_same_request(attack, other)
    if attack.detection not in _ATTACKS:
        return _is_same_conversation(attack, other)
    if attack is other or not attack.overlaps(other, MINUTE):
        return False
    attacker, victim = attack.senders.key, attack.receivers.key
    same_attacker = attacker is not None and attacker == other.senders.key
    same_victim = victim is not None and victim == other.receivers.key
    flood = attack.detection == "flood"
    same_victim |= flood and other.receivers.named and attack.receivers.includes(other.receivers)
    if other.detection in _SYMPTOMS:
        among_bots = flood and same_victim and attack.senders.includes(other.senders)
        if (same_attacker or among_bots) and _began_with(attack, other):
            return True
        in_crowd = None in (attacker, other.senders.key) and same_victim and other.detection == "classifier"
        return in_crowd and (attack.rule == "reflection" or attack.port in (None, other.port))
    if other.rule == "reflection":
        # Whoever scans or floods is sent a storm of refusals.
        refusals = other.proto != "udp" and attack.rule != "reflection"
        return refusals and attacker is not None and attacker == other.receivers.key
    if other.proto == "arp":
        # To answer sources that are forged from its own subnet, a victim has to ask for them.
        return attacker is None and attack.senders.home and victim == other.senders.key
    # In a flood on random ports, each source that is used often looks like a port scanner.
    on_random_ports = attack.port is None and attack.services.count >= MANY_PORTS
    member = same_attacker or (attacker is None and not _is_apart(attack, other))
    return same_victim and member and on_random_ports and attack.proto in (other.proto, None)


def _is_same_conversation(attack: Case, other: Case) -> bool:
    """Between the same parties on the same service. Of a fleet's change, one device explains nothing."""
    sides = (
        (attack.senders, other.senders),
        (attack.receivers, other.receivers),
        (attack.services, other.services),
    )
    return (
        (other.senders.named or not other.is_change)
        and all(own.includes(theirs) for own, theirs in sides)
        and attack.overlaps(other, attack.idle if _is_lasting(attack) else 20 * MINUTE)
    )


def _is_same_request(attack: Case, other: Case) -> bool:
    """An exploit carries a dropper's commands, and a web shell's commands read as an injection."""
    if other.detection == "download":
        alike = other.share("pushed") == 1 and not other.share("fetched")
    else:
        # An exploit that comes first may have planted the shell. A user's own pattern is always told.
        alike = (
            attack.rule == "web_shell"
            and attack.first_ns <= other.first_ns
            and not other.share("sent_EXPLOIT")
        )
    return (
        alike and other.senders.count == other.receivers.count == 1 and _is_same_conversation(attack, other)
    )


def _led_to(lookup: Case, call: Case) -> bool:
    """The device went on to call what it had looked up."""
    same_entry = set(lookup.texts["listing"]) <= set(call.texts.get("listing", ()))
    return same_entry and lookup.senders.count == 1 and call.senders.includes(lookup.senders)


def _is_lasting(attack: Case) -> bool:
    return _is_among(_LASTING_CONTENT, attack.detection, attack.kind)


def _is_apart(flood: Case, scan: Case) -> bool:
    if scan.explained is None:
        scan.explained = scan.flows if scan.first_ns <= flood.total("fired_ns") else 0
    bystander = scan.senders.proven and not (scan.proto == "udp" and flood.senders.includes(scan.senders))
    return bystander or scan.flows - scan.explained >= _APART or scan.first_ns > flood.last_ns


def _began_with(attack: Case, symptom: Case) -> bool:
    """Could the symptom's flows be the attack's own first ones?"""
    if attack.detection == "flood" and attack.receivers.includes(symptom.receivers):
        return True
    if symptom.detection == "upload" or (symptom.total("talked") and attack.detection != "brute_force"):
        return False
    return attack.services.includes(symptom.services)
