"""Who called whom. Rules are about the side that began a conversation, so answers are never judged."""

from dataclasses import dataclass, fields, replace

import numpy as np

from detector.context import ports
from detector.context.flows import Column, Flows
from detector.control import CONTROL_PROTOCOLS
from detector.flow_layout import Shape
from detector.policy.range_sets import Addresses
from detector.policy.rules import COUNTED_AS, PORTS, Operation
from redshank_core.fact_codes import Protocol
from redshank_core.facts import SEPARATOR, NameSource
from redshank_core.flows import Missing

# Clients pick their ports from here up.
EPHEMERAL = 32_768
CHANGES = Operation.WRITE | Operation.CONTROL | Operation.PROGRAM
DNS_PORT = 53
# BACnet, MQTT and CoAP have operations too.
_HAS_OPERATIONS = (ports.ROLES & ports.CONTROL != 0) | np.isin(np.arange(PORTS), (47808, 1883, 5683))
# The lower, the more a port looks like a server's.
_RANKS = np.where(_HAS_OPERATIONS | (ports.ROLES != 0), 0, np.digitize(np.arange(PORTS), (1024, EPHEMERAL)))
_NEVER_JUDGED = (Shape.ARP, Shape.RADIO, Shape.ERROR)


@dataclass(frozen=True)
class Calls:
    """A call for each flow, and for a record of lookups one for each question."""

    # Its flow's place.
    row: Column
    sender: Addresses
    receiver: Addresses
    service: Column
    sender_port: Column
    start_ns: Column
    operations: Column
    to_group: Column
    # The receiver may as well have begun it.
    guessed: Column
    # Its place in `names`, whose first is empty. Where it is `unknown`, it may have had any name.
    name: Column
    name_unknown: Column
    # Bits of the MUD profiles that each side is tied to.
    sender_profiles: Column
    receiver_profiles: Column
    names: np.ndarray

    def __len__(self) -> int:
        return len(self.row)

    def take(self, rows: np.ndarray) -> "Calls":
        return replace(self, **{each.name: getattr(self, each.name).take(rows) for each in fields(self)[:-1]})

    def reversed(self) -> "Calls":
        protocol, port = np.divmod(self.service, PORTS)
        return replace(
            self,
            sender=self.receiver,
            receiver=self.sender,
            service=protocol * PORTS + self.sender_port,
            sender_port=port,
            name_unknown=np.ones(len(self), bool),
            sender_profiles=self.receiver_profiles,
            receiver_profiles=self.sender_profiles,
        )


def as_begun(flows: Flows) -> Flows:
    """Those that a rule can be about, with the side that most likely began each as its sender."""
    operations = _operations(flows)
    answers = (flows.has_shape(Shape.REPLY) | flows.solicited) & (operations & CHANGES == 0)
    flows = flows.having(operations=operations).where(~answers & ~flows.has_shape(*_NEVER_JUDGED))
    transport = (flows.tcp | flows.udp) & ~flows.has_shape(Shape.GROUP)
    # Where only the server spoke in a minute, or only its side was captured, it is the record's sender.
    turn = transport & np.where(flows.tcp, flows.oriented & ~flows.opening, ~flows.fresh)
    turn[turn] = ~flows.where(turn).from_src
    flows = flows.turned(turn)
    # A handshake or a request shows the direction. Else the ports may, or a datagram that comes first.
    unsure = transport & ~flows.oriented & (flows.operations == 0)
    lead = _RANKS[flows.sender_port] - _RANKS[flows.port]
    midstream = np.where(flows.tcp, ~flows.oriented, flows.under_way | ~flows.fresh)
    guessed = unsure & ((lead < 0) | (lead == 0) & midstream)
    return flows.having(guessed=guessed, midstream=transport & midstream).turned(guessed & (lead < 0))


def calls_of(flows: Flows, *, with_names: bool) -> Calls:
    """Of flows from `as_begun`."""
    other = ~flows.read_as(*CONTROL_PROTOCOLS) & ~_HAS_OPERATIONS[flows.port]
    nothing = np.zeros(len(flows), np.int64)
    calls = Calls(
        row=np.arange(len(flows)),
        sender=Addresses(flows.sender_hi, flows.sender_lo, flows.sender_home),
        receiver=Addresses(flows.receiver_hi, flows.receiver_lo, flows.receiver_home),
        service=flows.proto.astype(np.int64) * PORTS + flows.port,
        sender_port=flows.sender_port,
        start_ns=flows.start_ns,
        operations=flows.operations | Operation.CONNECT.value | other * Operation.OTHER.value,
        to_group=flows.has_shape(Shape.GROUP),
        guessed=flows.guessed,
        name=nothing,
        name_unknown=nothing != 0,
        sender_profiles=nothing,
        receiver_profiles=nothing,
        names=np.array([b""]),
    )
    return _named(calls, flows) if with_names else calls


def _operations(flows: Flows) -> Column:
    operations = np.zeros(len(flows), np.int64)
    speaks = flows.read_as(*CONTROL_PROTOCOLS)
    if some := flows.where(speaks):
        operations[speaks] = sum((some.record(fact) > 0) * bit.value for bit, fact in COUNTED_AS.items())
    return operations


def _named(calls: Calls, flows: Flows) -> Calls:
    asks = flows.read_as(Protocol.DNS) & (flows.port == DNS_PORT)
    asks[asks] = flows.where(asks).record("name_source") == NameSource.QUESTIONS
    named = asks | flows.has_name
    # The name of a conversation that began before the capture did was never seen.
    unknown = flows.lacks(Missing.NAMES) | (flows.midstream & ~named & (flows.answered | flows.tcp))
    names, counts = flows.where(named).record("names"), np.ones(len(flows), np.int64)
    if len(names):
        names = names.astype(f"S{np.strings.str_len(names).max() or 1}")
    counts[named] += np.strings.count(names, SEPARATOR)
    if counts.max(initial=1) > 1:
        names = np.array(SEPARATOR.join(names.tolist()).split(SEPARATOR))
        calls = calls.take(np.repeat(calls.row, counts))
    named = named[calls.row]
    return replace(
        calls, name=named.cumsum() * named, name_unknown=unknown[calls.row], names=np.append(b"", names)
    )
