import re
import zlib
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from pydantic import Field

from detector.context.flows import Column, Flows
from detector.context.lan import blamed_on, station
from detector.detection import Description, Detection, Findings, Who, exception, lookalike
from detector.engine.distinct import DistinctCount
from detector.engine.history import History
from detector.flow_layout import DAY, HOUR, MINUTE
from detector.incidents.case import Case
from redshank_core.fact_codes import Protocol, Result
from redshank_core.facts import SEPARATOR, NameSource
from redshank_core.incident import Kind, Severity, Technique

# NetBIOS cuts a name short, and a host whose name is taken adds a number to it.
_NETBIOS_LETTERS, _NUMBERED = 15, re.compile(rb"-\d\d?$")
_GENERATED = re.compile(rb"[0-9a-f]{8}|\d.*\d.*\d.*\d|__msbrowse__")
# Windows asks for these of itself, and sends its web or IPv6 traffic to whoever answers.
_TRUSTED = (b"wpad", b"isatap")
# A poisoner's answer is one address. A device's announcement lists its services too.
_ANNOUNCEMENT_BYTES = 150
# The hop limit of an ordinary socket on Unix. Windows sends 128, and RFC 4795 advises 255.
_PLAIN_SOCKET = 64
# What a name counts. A host answers LLMNR for itself alone, NBNS for its workgroup too, and mDNS for aliases.
_WEIGHTS = np.zeros(256)
_WEIGHTS[[Protocol.LLMNR, Protocol.NBNS, Protocol.MDNS]] = 1, 1 / 2, 1 / 4
_NAME = np.dtype([("label", "S63"), ("stem", "i8"), ("generated", "?"), ("trusted", "?")])


class NamePoisoning(Detection):
    """A host answers LLMNR, NBNS or mDNS for names that are not its own, to be sent logins and traffic."""

    name, kind = "name_poisoning", Kind.SPOOFING
    only_protocols = (Protocol.LLMNR, Protocol.NBNS, Protocol.MDNS, Protocol.DHCP, Protocol.DNS)
    idle = 6 * HOUR

    class Settings(Detection.Settings):
        names: int = Field(
            2,
            ge=2,
            description="So many unrelated names in an hour by LLMNR; times 2 by NBNS, and 4 by mDNS.",
        )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.owned = History(45 * DAY, lasting=True)
        self.names, self.poisoners = DistinctCount(HOUR), History(HOUR)
        self.protocols, self.doubted, self.denied = (History(2 * MINUTE) for _ in range(3))

    def observe(self, flows: Flows) -> Iterator[Findings]:
        flows = flows.where(flows.read_as(*self.only_protocols))
        if not flows:
            return
        claims = (flows.record("name_source") == NameSource.CLAIMS) & (flows.weights(self.proxies) > 0)
        denials = flows.read_as(Protocol.DNS) & (flows.record("failed_lookups") > 0)
        chosen = claims | denials | (flows.read_as(Protocol.DHCP) & (flows.record("dhcp_name") != b""))
        if not (flows := _each_name(flows.having(claim=claims).where(chosen))):
            return
        own = self.owned.add(
            flows,
            by=(station(flows), flows.stem),
            value=flows.read_as(Protocol.DHCP) | self._announces(flows),
            where=~flows.read_as(Protocol.DNS),
        )
        flows = flows.having(proven_own=own.bits > 0, answered_since=own.first)
        foreign = flows.claim & (flows.weights(self.own_names, self.generated_names) > 0)
        answer = flows.record("answers")[:, 0, 1] * flows.read_as(Protocol.LLMNR)
        names = self.names.add(
            flows,
            by=(flows.sender, flows.vlan, flows.protocol, answer),
            item=flows.stem,
            weight=foreign * _WEIGHTS[flows.protocol],
        )
        sure = (foreign & (names.level >= self.settings.names)) | (flows.claim & flows.trusted)
        sure |= self.poisoners.add(flows, by=(flows.sender, flows.vlan), where=sure).seen & foreign
        doubted, denied, address = self._doubted(flows, foreign)
        found = sure | doubted | denied
        if some := flows.where(found):
            some = blamed_on(some.turned(denied[found]), denied[found], address[found] * 0, address[found])
            yield self.found(some, by=some.vlan, sure=sure[found], claimed=some.label, proxy=some.trusted)

    def _doubted(self, flows: Flows, foreign: Column) -> tuple[Column, Column, Column]:
        """One name is a hint, if what answers LLMNR is no usual responder, and NBNS or DNS bears it out.

        Returns the doubted answers, the lookups that DNS denied, and the address that answered those.
        """
        plain = foreign & flows.ipv4 & (flows.ttl == _PLAIN_SOCKET)
        llmnr, nbns = plain & flows.read_as(Protocol.LLMNR), plain & flows.read_as(Protocol.NBNS)
        before = self.protocols.add(flows, by=(flows.sender, flows.stem), value=llmnr + 2 * nbns, where=plain)
        both = (llmnr | nbns) & (before.bits | llmnr | 2 * nbns == 3)
        # Either record may be let go first, the lookup's or that of the answer which follows it.
        name, lookup = (flows.vlan, flows.stem), flows.read_as(Protocol.DNS)
        answered = self.doubted.add(flows, by=name, value=flows.sender_lo, where=llmnr)
        denied = self.denied.add(flows, by=name, where=lookup).seen
        return both | (llmnr & denied), lookup & answered.seen, answered.value

    def _announces(self, flows: Flows) -> Column:
        return flows.read_as(Protocol.MDNS) & (flows.payload > _ANNOUNCEMENT_BYTES * flows.packets)

    @exception
    def proxies(self, flows: Flows) -> Column:
        """Sleep proxies, mDNS reflectors and WINS servers give others' addresses. LLMNR has none."""
        return (flows.record("results") & Result.OWN_ADDRESS.value == 0) & ~flows.read_as(Protocol.LLMNR)

    @exception
    def own_names(self, flows: Flows) -> Column:
        """A host owns a name that it gave DHCP, announced with its services, or has had for a day."""
        return flows.proven_own | self._announces(flows) | (flows.at - flows.answered_since > DAY)

    @exception
    def generated_names(self, flows: Flows) -> Column:
        """Browsers make up an mDNS name for each call, and Matter and Cast devices one for each identity."""
        return flows.generated & ~flows.read_as(Protocol.LLMNR)

    @lookalike("its own name")
    def own_name(self, case: Case) -> bool:
        """It answered for one name only, as a file server or a printer does."""
        return not case.share("sure")

    def describe(self, case: Case, who: Who) -> Description:
        names = ", ".join(f'"{each}"' for each in case.texts.get("claimed", ()))
        event = f"{who.sender} answered local name lookups for {names}"
        event += ", which makes it the askers' proxy" if case.share("proxy") else ""
        severity = Severity.HIGH
        advice = f"{who.contain('disconnect it')}, and change the passwords of the hosts that asked"
        if other := self.lookalike_of(case):
            severity, advice = Severity.LOW, f"that may be {other}, so check what it is called"
        technique = Technique(id="T1557.001", name="LLMNR/NBT-NS Poisoning and SMB Relay")
        return Description(f"{event}: {advice}.", severity, technique=technique, names_port=False)


def _each_name(flows: Flows) -> Flows:
    """A row for each name. Hosts repeat themselves, so each different list is read only once."""
    lists = np.where(flows.read_as(Protocol.DHCP), flows.record("dhcp_name"), flows.record("names"))
    distinct, places = np.unique(lists, return_inverse=True)
    read = [_read(each) for each in distinct.tolist()]
    sizes = np.array([len(each) for each in read], np.int64)
    rows = np.arange(len(flows)).repeat(sizes[places])
    chosen = (np.cumsum(sizes) - sizes)[places][rows] + np.arange(len(rows)) - rows.searchsorted(rows)
    names = np.array([name for each in read for name in each], _NAME)[chosen]
    return flows.take(rows).having(**{part: names[part] for part in _NAME.names or ()})


@lru_cache(maxsize=4096)
def _read(names: bytes) -> list[tuple[bytes, int, bool, bool]]:
    labels = dict.fromkeys(name.partition(b".")[0] for name in names.lower().split(SEPARATOR))
    stems = {label: _NUMBERED.sub(b"", label)[:_NETBIOS_LETTERS] for label in labels if label}
    return [
        (label, zlib.crc32(stem), bool(_GENERATED.search(label)), label in _TRUSTED)
        for label, stem in stems.items()
    ]
