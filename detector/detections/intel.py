import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

import numpy as np

from detector.context.domains import from_askers
from detector.context.flows import Column, Flow, Flows, has_server_name
from detector.detection import Description, Detection, Findings, Grouping, Party, Who
from detector.engine.distinct import DistinctCount
from detector.flow_layout import DAY, Shape
from detector.incidents.case import Case
from detector.incidents.phrases import on_service
from redshank_core.facts import NameSource
from redshank_core.incident import Kind, Severity
from redshank_core.phrases import printable

if TYPE_CHECKING:
    from detector.intel.index import Index
    from detector.intel.reading import IndicatorList

_SERVER, _LOOKUP, _CLIENT, _KNOCK = range(4)
# A phone meets hundreds of entries in a list of trackers. Past so many in a day, the rest are one incident.
_SEPARATE_ENTRIES = 16
# The connection that follows a lookup tells it better, and its first record may take a minute.
_LOOKUP_HOLD = 75


def _read(path: Path) -> "IndicatorList":
    # A scan without lists does without these imports.
    from detector.intel.reading import read_list

    return read_list(path)


class Intel(Detection):
    """A device calls, looks up or is called by an address or a name on one of your lists.

    Strangers try every public address all day, so a listed host that is not answered weighs least.
    """

    name, kind = "intel", Kind.INTEL
    rules = ("listed_server", "listed_lookup", "listed_client", "listed_knock")
    idle = DAY
    readers = {"intel": _read}  # noqa: RUF012

    def __init__(self, settings: Any) -> None:
        super().__init__(settings)
        self.entries = DistinctCount(DAY, limit=4096)

    @classmethod
    def combine(cls, contents: list[Any]) -> "Index":
        from detector.intel.index import Index

        return Index(contents)

    def observe(self, flows: Flows) -> Iterator[Findings]:
        assert self.files
        index: Index = self.files.current
        if not (flows := _listed(flows, index)):
            return
        entries, which = np.unique(flows.entry, return_inverse=True)
        described = [index.describe(entry) for entry in entries.tolist()]
        # An entry's number changes when a list is reloaded, and its text does not.
        keys = np.array([zlib.crc32(text.encode()) for text, _ in described])[which]
        # A note keeps no spaces.
        notes = [quote(f"{text} in {place}", errors="replace") for text, place in described]
        flows = flows.having(listed=keys, listing=np.array(notes, "S")[which])
        ours = flows.role_of_listed <= _LOOKUP
        met = self.entries.add(flows, by=flows.sender, item=keys, weight=ours).level
        flows = flows.having(about=np.where(ours, keys * (met <= _SEPARATE_ENTRIES), flows.receiver))
        for role, rule in enumerate(self.rules):
            if some := flows.where(flows.role_of_listed == role):
                yield self.found(
                    some,
                    by=np.zeros(len(some), int) if role == _KNOCK else (some.sender, some.about, role),
                    rule=rule,
                    listing=some.listing,
                    name=some.listed_name,
                    by_url=some.by_url,
                    talked=_talks(some),
                )

    def group(self, flow: Flow) -> Grouping:
        role = flow.role_of_listed
        hold = _LOOKUP_HOLD if role == _LOOKUP else self.hold
        return Grouping(hold, self.idle, wave=None if role == _KNOCK else (role, flow.about))

    def describe(self, case: Case, who: Who) -> Description:
        first, *others = (printable(unquote(each)) for each in case.texts["listing"])
        entry = "; ".join([first, *others]) + ", among others" * (len(others) > 2)
        by_url = case.share("by_url") == 1
        listed = f"a URL on {entry}" if by_url else entry
        route = f"{who.receiver} {on_service(case)}"
        role, talked = self.rules.index(case.rule), case.share("talked") > 0
        if role == _KNOCK:
            event = f"{who.sender} tried {route} and got nowhere (listed: {listed})"
            return Description(f"{event}: nothing needs doing unless you expect no strangers.", Severity.LOW)
        if role == _CLIENT:
            advice = who.block(Party.SENDER, "close that port to the outside")
            summary = (
                f"{who.sender} was answered by {route} (listed: {listed}): check the device, and {advice}."
            )
            return Description(summary, Severity.MEDIUM, culprit=Party.SENDER)
        if role == _LOOKUP:
            event = f"{who.sender} looked up {case.text('name')} (listed: {listed})"
        else:
            event = f"{who.sender} {'talked to' if talked else 'tried to reach'} {route} (listed: {listed})"
        if by_url:
            # Paths never leave a sensor, and most listed ones are on hosts that anybody can upload to.
            return Description(f"{event}: the path is not seen, so check what it fetched.", Severity.LOW)
        if role == _LOOKUP:
            return Description(f"{event}: find the program that asks, and block that name.", Severity.MEDIUM)
        advice = "block that name" if case.text("name") else who.block(Party.RECEIVER, "check that server")
        return Description(
            f"{event}: find the program that calls, and {advice}.",
            Severity.HIGH if talked else Severity.MEDIUM,
            culprit=Party.RECEIVER,
            # A listed name may lead to a shared address, and a client can give any name.
            sure=not case.text("name"),
        )


def _listed(flows: Flows, index: "Index") -> Flows:
    """Those that meet an entry, in order. A flow comes twice if two of its questions do."""
    flows = flows.where(flows.shape < Shape.GROUP)
    called, calling = (
        index.addresses(hi.view(np.uint64), lo.view(np.uint64), flows.second, home)
        for hi, lo, home in (
            (flows.receiver_hi, flows.receiver_lo, flows.receiver_home),
            (flows.sender_hi, flows.sender_lo, flows.sender_home),
        )
    )
    source = flows.record("name_source")
    asks = source == NameSource.QUESTIONS
    # Whoever calls a device of ours can give it any name.
    (places,) = np.nonzero(index.has_names & (asks | (has_server_name(source) & ~flows.inbound)))
    places = places[asks[places] | flows.take(places).from_src]
    names = index.names(flows.take(places).record("names"), flows.second[places])
    # A call counts once: by its name, unless the address is the surer sign.
    by_address, at = (called >= 0) | (calling >= 0), places[names.row]
    weaker = names.by_url & by_address[at] & ~asks[at]
    by_address[at[~asks[at] & ~weaker]] = False
    (rows,), names = by_address.nonzero(), type(names)(*(each[~weaker] for each in names))
    if not len(rows) and not len(names.row):
        return flows.take(rows)
    order = np.argsort(every := np.append(rows, places[names.row]), kind="stable")
    every, by_name = every[order], order >= len(rows)
    flows = flows.take(every).having(
        entry=np.append(np.where(called >= 0, called, calling)[rows], names.entry)[order],
        listed_name=np.append(np.zeros(len(rows), "S1"), names.name)[order],
        by_url=np.append(np.zeros(len(rows), bool), names.by_url)[order],
    )
    lookup, server = by_name & asks[every], by_name | (called[every] >= 0)
    # A refusal or a lone answer was caused by the other side.
    answers = ~by_name & server & flows.has_shape(Shape.REPLY, Shape.ERROR)
    flows = flows.turned(answers | (lookup & (from_askers(flows).sender != flows.sender)))
    role = np.select([lookup, server & ~answers, _talks(flows)], [_LOOKUP, _SERVER, _CLIENT], _KNOCK)
    return flows.having(role_of_listed=role).where(~(lookup & flows.inbound))


def _talks(flows: Flows) -> Column:
    """A handshake alone is what a scanner makes of an open port."""
    return flows.talk & (~flows.inbound | (flows.payload + flows.back_payload > 0))
