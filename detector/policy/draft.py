"""Drafts a policy that allows what was seen, and little else."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from detector.context.domains import registered_domains
from detector.context.flows import Flows
from detector.context.inventory import Inventory
from detector.context.ports import ROLES
from detector.context.site import Site
from detector.engine.counter import key
from detector.policy.calls import CHANGES, DNS_PORT, EPHEMERAL, as_begun, calls_of
from detector.policy.rules import OPERATIONS, PORTS
from detector.policy.values import MAX_FILE_BYTES, PROTOCOLS, WITH_PORTS, read_name
from redshank_core.addresses import Networks, format_address
from redshank_core.errors import InputError
from redshank_core.flows import END_OF_INPUT
from redshank_core.model.verdicts import Verdicts
from redshank_core.phrases import utc
from redshank_core.vocabulary import PROTO_NAMES

MAX_DEVICES = 4000
# Past these, a service's peers become "home" or "outside", and a device's ports a whole protocol.
_MOST_PEERS, _MOST_SERVICES = 64, 64
# So many names in one domain stand for all of it.
_NAMES_OF_A_DOMAIN = 3
_LINE_WIDTH = 110
_HEAD = """\
# Drafted from the traffic of {first} to {last}.
# It allows all that happened then, any attack too, so read it and strike out what should not be.
# "home" stands for the home networks, which were {home}.
"""


@dataclass
class _Service:
    """One device's use of a service, or outsiders' use of the device's."""

    # The operations of each address or name.
    peers: dict[str, int] = field(default_factory=dict)

    def add(self, peer: str, home: bool, operations: int) -> None:
        if peer not in self.peers and len(self.peers) >= _MOST_PEERS:
            peer = "home" if home else "outside"
        self.peers[peer] = self.peers.get(peer, 0) | operations


_Services = dict[str, _Service]


class Draft:
    """It sees flows as the detector does, so that the same traffic breaks none of its rules."""

    def __init__(self) -> None:
        self._sites: dict[str, Site] = defaultdict(lambda: Site(Inventory(), 1))
        self._homes: dict[str, None] = {}
        self._called: dict[str, _Services] = defaultdict(dict)
        self._served: dict[str, _Services] = defaultdict(dict)
        self._devices: set[str] = set()
        self._times: list[int] = []

    def add(self, segment: str, home: Networks, records: np.ndarray) -> None:
        if not len(records):
            return
        self._homes |= dict.fromkeys(home.cidrs)
        self._times = [min([records["start"].min(), *self._times]), max([records["end"].max(), *self._times])]
        for _, flows in self._sites[segment].read(home, records, Verdicts.normal(len(records))):
            if begun := as_begun(flows):
                self._add(begun)
            self._sites[segment].directory.catch_up(END_OF_INPUT)

    def text(self) -> str:
        if not self._times:
            raise InputError("there are no flows to draft from")
        if not (self._devices or self._served):
            raise InputError("no device of the home networks has a flow; name their ranges with --home-net")
        first, last = (utc(each / 1e9) for each in self._times)
        devices = sorted(self._devices, key=_in_order)
        known = [_entry({"from": devices})] if devices else []
        served = [
            entry
            for device in sorted(self._served, key=_in_order)
            for entry in _entries(self._served[device], "from", {"to": [device]})
        ]
        profiles = (each for site in self._sites.values() for each in site.profiles())
        names = {each.device.ip: each.device.name for each in profiles if each.device.name}
        rules = [
            _rule("Only known hosts reach our devices", "any", "home", known + served),
            _rule("Only known devices call outside", "home", "outside", known),
            *(
                _rule(f"{_label(each, names)} calls only its usual peers", each, "any", self._calls_of(each))
                for each in devices
            ),
        ]
        text = "\n".join([_HEAD.format(first=first, last=last, home=", ".join(self._homes)), *rules])
        if len(text) > MAX_FILE_BYTES:
            raise InputError(
                f"the draft is over a policy's limit of {MAX_FILE_BYTES >> 20} MiB; narrow --home-net"
            )
        return text

    def _calls_of(self, device: str) -> list[str]:
        return list(_entries(self._called[device], "to", {}))

    def _add(self, flows: Flows) -> None:
        calls = calls_of(flows, with_names=True)
        protocol, port = np.divmod(calls.service, PORTS)
        port[(port >= EPHEMERAL) & (ROLES[port] == 0)] = EPHEMERAL
        # A neighbour is known by its address, and a resolver is asked for any name.
        names, name = np.unique(calls.names, return_inverse=True)
        name = name[calls.name] * (~calls.receiver.home & (port != DNS_PORT))
        # An IPv6 address may turn out to be ours only later.
        ours = calls.sender.home | calls.receiver.home | (calls.sender.hi != 0)
        (judged,) = np.nonzero(ours & (~calls.to_group | (calls.operations & CHANGES != 0)))
        columns = [
            each[judged] for each in (*calls.sender, *calls.receiver, protocol, port, name, calls.operations)
        ]
        firsts = np.sort(np.unique(key(*columns), return_index=True)[1])
        texts = [_usable(each) for each in names.tolist()]
        for row in zip(*(each[firsts].tolist() for each in columns), strict=True):
            sender, receiver = (format_address(hi % 2**64, lo % 2**64) for hi, lo in (row[:2], row[3:5]))
            sender_home, receiver_home, service, operations = row[2], row[5], _service(*row[6:8]), row[9]
            if sender_home:
                self._devices.add(sender)
            elif receiver_home:
                _note(self._served[receiver], service).add(sender, False, operations)
            if sender_home or sender in self._called or (":" in sender and len(self._called) < MAX_DEVICES):
                _note(self._called[sender], service).add(texts[row[8]] or receiver, receiver_home, operations)
        if max(len(self._devices), len(self._served)) > MAX_DEVICES:
            raise InputError(
                f"a draft has at most {MAX_DEVICES:,} devices; narrow --home-net, or leave out the attacks"
            )


def _note(services: _Services, service: str) -> _Service:
    if service not in services and len(services) >= _MOST_SERVICES and not service.startswith("ip/"):
        service = service.partition("/")[0]
    return services.setdefault(service, _Service())


def _service(protocol: int, port: int) -> str:
    name = PROTO_NAMES[protocol].removeprefix("ipv6-" * (protocol in PROTOCOLS["icmp"]))
    if protocol in WITH_PORTS:
        return f"{name}/{port}-{PORTS - 1}" if port == EPHEMERAL else f"{name}/{port}"
    return name if name in PROTOCOLS else f"ip/{protocol}"


def _usable(name: bytes) -> str:
    """With a dot before it, or empty. A name from the network may be anything, and "com" allows too much."""
    try:
        text = name.decode("ascii")
        return f".{text}" if read_name(text) == text and "." in text[1:] and text[0] != "." else ""
    except ValueError:
        return ""


def _entries(services: _Services, side: str, fixed: dict[str, list[str]]) -> Iterator[str]:
    """Services that have the same peers share an entry."""
    shared = defaultdict(list)
    for service in sorted(services, key=_in_order):
        groups = defaultdict(list)
        for peer, operations in services[service].peers.items():
            done = tuple(name for name, bit in OPERATIONS.items() if operations & bit)
            groups["names" if peer.startswith(".") else side, done].append(peer.lstrip("."))
        for (part, done), peers in groups.items():
            listed = _domains(peers) if part == "names" else sorted(peers, key=_in_order)
            shared[part, tuple(listed), done].append(service)
    for (part, listed_peers, done), ports in shared.items():
        yield _entry({part: listed_peers, **fixed, "ports": ports, "operations": done})


def _domains(names: list[str]) -> list[str]:
    domains = [each.decode() for each in registered_domains(np.array(names, "S")).tolist()]
    pairs = zip(names, domains, strict=True)
    return sorted({own if own and domains.count(own) >= _NAMES_OF_A_DOMAIN else name for name, own in pairs})


def _entry(parts: dict[str, Iterable[str]]) -> str:
    """TOML lets an inline table break its line only within a list."""
    lists = {name: json.dumps(list(values)) for name, values in parts.items() if values}
    for name, text in lists.items():
        if len(text) > _LINE_WIDTH // 2:
            lists[name] = "[\n    " + text[1:-1].replace(", ", ",\n    ") + ",\n  ]"
    return "  { " + ", ".join(f"{name} = {text}" for name, text in lists.items()) + " },\n"


def _rule(name: str, senders: str, receivers: str, entries: list[str]) -> str:
    head = f'[[rule]]\nname = "{name}"\nfrom = ["{senders}"]\nto = ["{receivers}"]\nseverity = "medium"\n'
    return f"{head}allow = [\n{''.join(entries)}]\n"


def _label(device: str, names: dict[str | None, str]) -> str:
    name = re.sub(r"[^\w.-]", "?", names.get(device, ""), flags=re.ASCII)
    return f"{device} ({name})" if name else device


def _in_order(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(5), text)
