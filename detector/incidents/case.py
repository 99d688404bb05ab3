"""A case: the flows that a detection found under one key, added up. Told, it is an incident."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from detector.engine import tally
from detector.engine.tally import ENTRY, EXACT_COUNT, RECEIVERS, SENDERS, SERVICES, TOTALS
from redshank_core.flows import SECOND
from redshank_core.vocabulary import PROTO_NAMES

# With nine flows in ten, one address or port is named as the only one.
_LEAD = 0.9
# A scanner often sweeps a network before it turns to the ports of one host.
_LEAD_WITH_MANY_PORTS, MANY_PORTS = 0.6, 16


class Side:
    """A case's senders, receivers or services."""

    def __init__(self, header: np.void, entries: np.ndarray, lead: float) -> None:
        self.count = tally.distinct(header)
        self._entries = entries[: header["used"]]
        # The one with the most flows, which is `named` if it stands for all.
        self.main = self._entries[self._entries["flows"].argmax()] if len(self._entries) else entries[0]
        self.named = bool(len(self._entries) and self.main["flows"] >= lead * header["total"])

    @cached_property
    def busiest(self) -> np.ndarray:
        return self._entries[np.argsort(-self._entries["flows"], kind="stable")]

    @property
    def key(self) -> int | None:
        return int(self.main["key"]) if self.named else None

    @property
    def address(self) -> tuple[int, int] | None:
        return address_of(self.main) if self.named else None

    @property
    def home(self) -> bool:
        return bool(self.main["home"])

    @property
    def proven(self) -> bool:
        return bool(self.main["proven"])

    def has(self, key: int) -> bool:
        """Among the first thousand."""
        return bool((self._entries["key"] == key).any())

    def includes(self, other: "Side") -> bool:
        return self.has(other.main["key"])


@dataclass
class Case:
    """Seconds are of packet time. What has a default is filled in as it goes."""

    number: int
    detection: str
    rule: str
    kind: str
    # Each device in it matters, however few its flows, and an operator may accept its change.
    is_change: bool
    opened_at: int
    due: int
    idle: int
    # It holds all that came past the limit of open cases.
    overflow: bool = False
    # What has been told of it.
    id: str = ""
    revision: int = 0
    told_flows: int = 0
    # 0, or stands for its id once an operator has accepted it.
    accepted: int = 0
    # It began as another detection's, and other devices may yet follow it.
    grown: bool = False
    # How many of its flows a flood has explained.
    explained: int | None = None
    vlan: int = 0
    family: int = 0
    notes: dict[str, float] = field(default_factory=dict)
    texts: dict[str, list[str]] = field(default_factory=dict)
    # The first few names of its servers, with the number of flows for which each was the receiver's, and
    # the sender's. All further ones are under the empty name.
    names: dict[str, list[int]] = field(default_factory=dict)
    # The kinds of the other incidents in its story, by their ids.
    related: dict[str, str] = field(default_factory=dict)
    # What showed that it succeeded, as a clause.
    proof: str = ""
    # It was last told as more than a hint or an attempt.
    convincing: bool = False
    samples: list[dict[str, Any]] = field(default_factory=list)
    # The model's inputs for the flow that it was surest of. Version 1 kept the 42 features alone.
    features: list[float | None] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.totals = np.zeros(1, TOTALS)
        self.entries = np.zeros((3, 8), ENTRY)
        self._sides: dict[int, Side] = {}

    def add(self, views: np.ndarray, index: np.ndarray) -> int:
        """Returns the place in the batch of the flow that the classifier is now surest of, or -1."""
        room = self.entries.shape[1]
        needed = min(int(self.totals["tallies"]["used"].max()) + len(index), EXACT_COUNT + 1)
        if needed > room:
            before, self.entries = self.entries, np.zeros((3, min(2 * needed, EXACT_COUNT + 1)), ENTRY)
            self.entries[:, :room] = before
        self._sides.clear()
        return tally.add_up(self.totals, self.entries, views, index)

    def total(self, name: str) -> Any:
        """A field of `tally.TOTALS`."""
        return self.totals[name][0].tolist()

    @property
    def flows(self) -> int:
        """Flow records. A long conversation has one a minute."""
        return self.total("flows")

    @property
    def conversations(self) -> int:
        return max(self.total("opened"), 1)

    @property
    def packets(self) -> int:
        return max(self.total("packets"), self.flows)

    @property
    def first_ns(self) -> int:
        return self.total("first_ns")

    @property
    def last_ns(self) -> int:
        return max(self.total("last_ns"), self.first_ns)

    @property
    def seconds(self) -> float:
        return (self.last_ns - self.first_ns) / SECOND

    @property
    def rate(self) -> float:
        """Packets a second."""
        return self.packets / max(self.seconds, 0.001)

    @property
    def ends(self) -> int:
        return max(self.total("seen"), self.opened_at) + self.idle

    @property
    def senders(self) -> Side:
        several = self.total("crowd") or (
            self.is_change and tally.distinct(self.totals["tallies"][0, SENDERS]) > 1
        )
        return self._side(SENDERS, np.inf if several else _LEAD)

    @property
    def receivers(self) -> Side:
        return self._side(RECEIVERS, _LEAD_WITH_MANY_PORTS if self.services.count >= MANY_PORTS else _LEAD)

    @property
    def services(self) -> Side:
        return self._side(SERVICES, _LEAD)

    @property
    def proto(self) -> str | None:
        number = self.total("proto")
        return PROTO_NAMES[number] if 0 <= number < len(PROTO_NAMES) else None

    @property
    def port(self) -> int | None:
        """If there is only one."""
        return (self.services.key or 0) & 0xFFFF or None

    @property
    def ports(self) -> list[int]:
        """The busiest first."""
        return list(dict.fromkeys(filter(None, (self.services.busiest["key"] & 0xFFFF).tolist())))

    def share(self, note: str) -> float:
        """Of its found flows, those for which this note was true."""
        return self.notes.get(note, 0) / max(self.total("rows"), 1)

    def most(self, note: str) -> float:
        return self.notes.get(note, 0.0)

    def text(self, note: str) -> str:
        """The first that the note had, safe to show. Empty if it had none."""
        return next(iter(self.texts.get(note, ())), "")

    @property
    def server(self) -> tuple[str, Side | None]:
        """The one name that stands for its flows' servers, and the side that those are on."""
        name = max(self.names, key=lambda each: sum(self.names[each]), default="")
        if not name:
            return "", None
        to_it, from_it = self.names[name]
        side = self.receivers if to_it >= from_it else self.senders
        # Some flows to one server have no name, such as those that fail. Of many, a few have one by chance.
        flows = sum(map(sum, self.names.values())) if side.count == 1 else self.total("rows")
        return (name, side) if to_it + from_it >= _LEAD * flows else ("", None)

    def overlaps(self, other: "Case", slack_seconds: int) -> bool:
        slack = slack_seconds * SECOND
        return self.first_ns <= other.last_ns + slack and other.first_ns <= self.last_ns + slack

    def _side(self, which: int, lead: float) -> Side:
        if which not in self._sides:
            self._sides[which] = Side(self.totals["tallies"][0, which], self.entries[which], lead)
        return self._sides[which]


def address_of(entry: np.void) -> tuple[int, int]:
    return int(entry["hi"]) % 2**64, int(entry["lo"]) % 2**64
