"""A row of the findings table, read from Python."""

from dataclasses import dataclass

import numpy as np

from detector.kernels.layouts import EXACT_COUNT, REGISTERS
from detector.kernels.rules import Rule
from detector.kernels.scans import PORTS
from redshank_core.flows import SECOND
from redshank_core.vocabulary import PROTO_NAMES

# With nine flows in ten, one address or port is named as the only one.
_LEAD = 0.8
# A scanner often sweeps a network before it turns to one host.
_SCAN_LEAD = 0.2
CHANGES = frozenset(rule for rule in Rule if Rule.NEW_SERVICE <= rule <= Rule.UPLOAD)


@dataclass(frozen=True)
class Party:
    """The senders or the receivers. `address` is None where there are many."""

    address: tuple[int, int] | None
    mac: int
    home: bool
    count: int


class Finding:
    def __init__(self, row: np.void) -> None:
        self.row = row
        self.number = int(row["key"])
        self.rule = Rule(int(row["rule"]))
        self.flows, self.packets = int(row["flows"]), int(row["packets"])
        self.first_ns, self.last_ns = int(row["first_ns"]), int(row["last_ns"])
        self.seconds = max(self.last_ns - self.first_ns, 0) / SECOND
        # Every device in a shared change matters, however few its flows.
        shared = self.rule in CHANGES and row["senders"]["distinct"] > 1
        many = row["many_senders"] or shared
        self.senders = _party(row["senders"], row["sender_home"], np.inf if many else _LEAD)
        lead = _SCAN_LEAD if self.rule == Rule.SCAN and row["services"]["distinct"] >= PORTS else _LEAD
        self.receivers = _party(row["receivers"], row["receiver_home"], lead)
        self.services = _distinct(row["services"])
        self.proto = PROTO_NAMES[row["proto"]] if 0 <= row["proto"] < len(PROTO_NAMES) else None
        self.port = int(row["services"]["leader"]) & 0xFFFF or None if _leads(row["services"]) else None

    def includes(self, other: "Finding", tally: str) -> bool:
        """Are the other's main "senders", "receivers" or "services" among this one's first thousand?"""
        return bool((self.row[tally]["exact"] == other.row[tally]["leader"]).any())

    def overlaps(self, other: "Finding", slack_seconds: int) -> bool:
        slack = slack_seconds * SECOND
        return self.first_ns <= other.last_ns + slack and other.first_ns <= self.last_ns + slack


def _party(tally: np.void, home: bool, lead: float) -> Party:
    one = _leads(tally, lead) and tally["named"] == tally["leader"]
    address = (int(tally["hi"]) % 2**64, int(tally["lo"]) % 2**64)
    return Party(address if one else None, int(tally["mac"]) % 2**64, bool(home), _distinct(tally))


def _leads(tally: np.void, lead: float = _LEAD) -> bool:
    return bool(tally["votes"] >= lead * tally["total"])


def _distinct(tally: np.void) -> int:
    """Exact up to EXACT_COUNT, and within about 3% above that."""
    if tally["distinct"] <= EXACT_COUNT:
        return int(tally["distinct"])
    estimate = 0.72 * REGISTERS**2 / np.exp2(-tally["registers"].astype(float)).sum()
    if estimate < 2.5 * REGISTERS and (empty := np.count_nonzero(tally["registers"] == 0)):
        estimate = REGISTERS * np.log(REGISTERS / empty)
    # Two digits, rounded down, so that it never exceeds the flows.
    estimate = int(min(estimate, tally["total"]))
    return max(estimate - estimate % 10 ** (len(str(estimate)) - 2), EXACT_COUNT + 1)
