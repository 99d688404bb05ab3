"""Export datagrams to one-way flows, in bounded memory whatever is sent."""

import itertools
import struct
import zlib
from collections import OrderedDict, defaultdict
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from redshank_core.flows import SECOND, concat
from sensors.netflow.fields import V5, Context, Element, Records, one_way_flows, origins
from sensors.netflow.repeats import Outcome, Repeats
from sensors.netflow.templates import ExportError, Template, read_templates
from sensors.records.normalise import no_rows
from sensors.tally import Tally

# Past these, the one that was used longest ago is forgotten. Exporters send their templates again.
MAX_EXPORTERS = 128
MAX_TEMPLATES = 32
MAX_SETS = 128
_FIRST_DATA_SET = 256
_ADDRESSES = (Element.SRC_IPV4, Element.SRC_IPV6)
# Addresses, a count and a protocol do not fit in less.
_SMALLEST_RECORD = 10


class _Session(NamedTuple):
    """Templates hold within this: two exporters on one host may use the same numbers."""

    sender: str
    version: int
    domain: int
    port: int


@dataclass
class _Exporter:
    number: int
    templates: OrderedDict[int, Template] = field(default_factory=OrderedDict)
    sampling: int = 1
    boot_milliseconds: int | None = None

    def context(self, seconds: int, uptime: int | None) -> Context:
        """A header's time is cut to the second, which would shift each datagram's flows by another amount.

        The time of the exporter's start is the same in all, so times are reckoned from that.
        """
        boot = self.boot_milliseconds
        if uptime is not None:
            implied = seconds * 1000 - uptime
            if boot is None or not implied <= boot <= implied + 1000:
                self.boot_milliseconds = boot = implied
            return Context((boot + uptime) * (SECOND // 1000), uptime, self.sampling, self.number)
        return Context(
            seconds * SECOND,
            -1 if boot is None else (seconds * 1000 - boot) % 2**32,
            self.sampling,
            self.number,
        )


class ExportReader:
    """`add` is cheap. `take` does the work for all the datagrams since the last one."""

    def __init__(self, tally: Tally) -> None:
        self.waiting = 0
        self._tally = tally
        self._exporters: OrderedDict[_Session, _Exporter] = OrderedDict()
        self._repeats = Repeats()
        self._sets: dict[Template, list[tuple[bytes, Context]]] = defaultdict(list)

    def add(self, sender: str, datagram: bytes, port: int = 0) -> None:
        try:
            (version,) = struct.unpack_from("!H", datagram)
            if version == 5:
                self._read_v5(sender, datagram)
            elif version == 9:
                uptime, seconds, domain = struct.unpack_from("!4xII4xI", datagram)
                self._read_sets(
                    self._exporter(_Session(sender, version, domain, port)), datagram[20:], seconds, uptime
                )
            elif version == 10:
                length, seconds, domain = struct.unpack_from("!2xHI4xI", datagram)
                self._read_sets(
                    self._exporter(_Session(sender, version, domain, port)),
                    datagram[16:length],
                    seconds,
                    None,
                )
            else:
                raise ExportError("neither NetFlow v5, v9 nor IPFIX")
        except struct.error:
            self._tally.skip("malformed export")
        except ExportError as error:
            self._tally.skip(str(error))

    def take(self) -> np.ndarray:
        parts = [no_rows()]
        for template, sets in self._sets.items():
            bodies, contexts = zip(*sets, strict=True)
            counts = [len(body) // template.size for body in bodies]
            records = Records(template, b"".join(bodies))
            self._tally.records += records.count
            if records.has(*_ADDRESSES):
                parts.append(self._new_flows(records, np.repeat(contexts, counts, axis=0)))
            else:
                self._tally.skip("record without addresses", records.count)
        self._sets.clear()
        self.waiting = 0
        return concat(parts)

    def _new_flows(self, records: Records, contexts: np.ndarray) -> np.ndarray:
        flows = one_way_flows(records, contexts)
        outcomes = self._repeats.count_once(flows, origins(records, contexts))
        # A firewall's or NAT's note of an event, or a flow that has been idle since its last record.
        self._tally.skip("record without counts", (outcomes == Outcome.EMPTY).sum())
        self._tally.skip("exported twice", (outcomes == Outcome.REPEATED).sum())
        return flows[outcomes == Outcome.COUNTED]

    def _read_v5(self, sender: str, datagram: bytes) -> None:
        count, uptime, seconds, nanoseconds, sampling = struct.unpack_from("!2xHIII6xH", datagram)
        (body,) = struct.unpack_from(f"{count * V5.size}s", datagram, 24)
        self._keep(
            V5, body, Context(seconds * SECOND + nanoseconds, uptime, sampling & 0x3FFF, _number(sender))
        )

    def _read_sets(self, exporter: _Exporter, sets: bytes, seconds: int, uptime: int | None) -> None:
        ipfix, at = uptime is None, 0
        for count in itertools.count():
            # Some exporters fill the datagram up with zeros.
            if at + 4 > len(sets) or not any(sets[at : at + 4]):
                return
            if count == MAX_SETS:
                raise ExportError("export with too many sets")
            identifier, length = struct.unpack_from("!HH", sets, at)
            if length < 4 or at + length > len(sets):
                raise ExportError("malformed export")
            body, at = sets[at + 4 : at + length], at + length
            if identifier >= _FIRST_DATA_SET:
                self._read_data(exporter, identifier, body, seconds, uptime)
            elif identifier // 2 == ipfix:
                for number, template in read_templates(body, ipfix=ipfix, is_options=identifier % 2 == 1):
                    exporter.templates.pop(number, None)
                    if template:
                        exporter.templates[number] = template
                    if len(exporter.templates) > MAX_TEMPLATES:
                        exporter.templates.popitem(last=False)

    def _read_data(
        self, exporter: _Exporter, number: int, body: bytes, seconds: int, uptime: int | None
    ) -> None:
        template = exporter.templates.get(number)
        if template is None:
            self._tally.skip("set before its template")
            return
        exporter.templates.move_to_end(number)
        if template.is_options and template.size:
            options = Records(template, template.records(body))
            exporter.sampling = int(options.sampling().max(initial=0)) or exporter.sampling
            boot = int(options.bounded(Element.BOOT_MILLISECONDS).max(initial=0))
            exporter.boot_milliseconds = boot or exporter.boot_milliseconds
        elif template.size < _SMALLEST_RECORD:
            self._tally.skip("record without addresses", not template.is_options)
        else:
            self._keep(template, template.records(body), exporter.context(seconds, uptime))

    def _keep(self, template: Template, records: bytes, context: Context) -> None:
        if records:
            self._sets[template].append((records, context))
            self.waiting += len(records) // template.size

    def _exporter(self, session: _Session) -> _Exporter:
        self._exporters[session] = exporter = self._exporters.pop(session, None) or self._new_exporter(
            session
        )
        if len(self._exporters) > MAX_EXPORTERS:
            self._exporters.popitem(last=False)
        return exporter

    def _new_exporter(self, session: _Session) -> _Exporter:
        """Version 9 lets an exporter change its port, so there a new one begins with what the last knew."""
        if session.version == 9:
            for known, exporter in reversed(self._exporters.items()):
                if known._replace(port=session.port) == session:
                    return replace(exporter, templates=exporter.templates.copy())
        return _Exporter(_number(session.sender))


def _number(sender: str) -> int:
    return zlib.crc32(sender.encode())
