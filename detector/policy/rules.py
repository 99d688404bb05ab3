"""Rules as both kinds of file are read into. A span holds its first value and not its last."""

from dataclasses import dataclass
from enum import IntFlag
from typing import NamedTuple

from redshank_core.feedback.weekly import Weekly
from redshank_core.incident import Severity

Span = tuple[int, int]
PORTS = 1 << 16


class Hosts(NamedTuple):
    """A span of addresses as records hold them. With `home`, only those that are ours, or that are not."""

    first: int
    end: int
    home: bool | None = None


ANY, HOME, OUTSIDE = (Hosts(0, 1 << 128, home) for home in (None, True, False))
# A service is its IP protocol's number times PORTS, and its port.
EVERY_SERVICE, EVERY_PORT = (0, 256 * PORTS), (0, PORTS)


class Operation(IntFlag):
    READ = 1
    WRITE = 2
    CONTROL = 4
    PROGRAM = 8
    IDENTIFY = 16
    SUBSCRIBE_ALL = 32
    # No file names these two. Every call has the first, and the second if it is in no control protocol.
    CONNECT = 64
    OTHER = 128


# The fact that counts each.
COUNTED_AS = {
    Operation.READ: "reads",
    Operation.WRITE: "writes",
    Operation.CONTROL: "controls",
    Operation.PROGRAM: "programs",
    Operation.IDENTIFY: "identifies",
    Operation.SUBSCRIBE_ALL: "subscribes_all",
}
OPERATIONS = {str(each.name).lower(): each for each in COUNTED_AS}
EVERY_OPERATION = ~Operation(0)


@dataclass(frozen=True)
class Entry:
    """It fits a call that fits all of its parts. One that does not allow voids the entries after it."""

    senders: tuple[Hosts, ...] = (ANY,)
    receivers: tuple[Hosts, ...] = (ANY,)
    services: tuple[Span, ...] = (EVERY_SERVICE,)
    sender_ports: tuple[Span, ...] = (EVERY_PORT,)
    # One that begins with a dot stands for that domain and all below it. Without any, every call fits.
    names: tuple[str, ...] = ()
    operations: int = EVERY_OPERATION
    # All in one time zone.
    hours: tuple[Weekly, ...] = ()
    allows: bool = True


@dataclass(frozen=True)
class Rule:
    name: str
    entries: tuple[Entry, ...]
    senders: tuple[Hosts, ...] = (ANY,)
    receivers: tuple[Hosts, ...] = (ANY,)
    severity: Severity = Severity.MEDIUM
    # Broadcasts and multicasts can break it.
    covers_groups: bool = False


@dataclass(frozen=True)
class PolicyFile:
    path: str
    rules: tuple[Rule, ...]
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Signs:
    """What shows that a device is the product of a profile: whom and what it calls, and what it serves."""

    names: tuple[str, ...] = ()
    hosts: tuple[Hosts, ...] = ()
    called: tuple[Span, ...] = ()
    served: tuple[Span, ...] = ()


@dataclass(frozen=True)
class Profile:
    """A MUD profile. It has either the devices that the operator stated, or `signs`."""

    path: str
    outgoing: Rule
    incoming: Rule
    hosts: tuple[Hosts, ...]
    macs: tuple[int, ...]
    signs: Signs
    notes: tuple[str, ...]
