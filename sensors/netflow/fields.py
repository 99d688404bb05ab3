"""Records of one template as one-way flows. Elements have IANA's numbers, which version 9 shares."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from redshank_core.addresses import IPV4_PREFIX
from redshank_core.flows import SECOND, Missing
from redshank_core.vocabulary import Proto
from sensors.netflow.repeats import NO_DIRECTION, ORIGIN
from sensors.netflow.templates import REVERSE, Template
from sensors.packet_layout import LATEST_TIME
from sensors.records.normalise import LARGEST_COUNT, blank_flows


class Element(IntEnum):
    UNUSED = 0
    BYTES = 1
    PACKETS = 2
    PROTO = 4
    TCP_FLAGS = 6
    SRC_PORT = 7
    SRC_IPV4 = 8
    IN_INTERFACE = 10
    DST_PORT = 11
    DST_IPV4 = 12
    OUT_INTERFACE = 14
    END_UPTIME = 21
    START_UPTIME = 22
    OUT_BYTES = 23
    OUT_PACKETS = 24
    SRC_IPV6 = 27
    DST_IPV6 = 28
    ICMP_TYPE_CODE = 32
    SAMPLING_INTERVAL = 34
    SAMPLER_INTERVAL = 50
    SRC_MAC = 56
    VLAN = 58
    DIRECTION = 61
    DST_MAC = 80
    TOTAL_BYTES = 85
    TOTAL_PACKETS = 86
    ICMP6_TYPE_CODE = 139
    START_SECONDS = 150
    START_MILLISECONDS = 152
    START_MICROSECONDS = 154
    START_NANOSECONDS = 156
    START_MICROSECONDS_AGO = 158
    BOOT_MILLISECONDS = 160
    ICMP_TYPE = 176
    ICMP_CODE = 177
    ICMP6_TYPE = 178
    ICMP6_CODE = 179
    POST_NAT_DST_IPV4 = 226
    POST_NAT_DST_PORT = 228
    INITIATOR_BYTES = 231
    RESPONDER_BYTES = 232
    DOT1Q_VLAN = 243
    POST_NAT_DST_IPV6 = 282
    INITIATOR_PACKETS = 298
    RESPONDER_PACKETS = 299
    PACKETS_SAMPLED = 305
    PACKETS_PASSED_OVER = 306
    SAMPLE_SIZE = 309
    SAMPLE_POPULATION = 310


V5 = Template(
    (
        *((Element.SRC_IPV4, 4), (Element.DST_IPV4, 4), (Element.UNUSED, 4)),
        *((Element.IN_INTERFACE, 2), (Element.OUT_INTERFACE, 2), (Element.PACKETS, 4)),
        *((Element.BYTES, 4), (Element.START_UPTIME, 4), (Element.END_UPTIME, 4), (Element.SRC_PORT, 2)),
        *((Element.DST_PORT, 2), (Element.UNUSED, 1), (Element.TCP_FLAGS, 1), (Element.PROTO, 1)),
        (Element.UNUSED, 9),
    )
)
_MILLISECOND = SECOND // 1000
_NTP_TO_UNIX = 2_208_988_800
_DELTAS = {
    "spkts": (Element.PACKETS, Element.INITIATOR_PACKETS, Element.OUT_PACKETS),
    "sbytes": (Element.BYTES, Element.INITIATOR_BYTES, Element.OUT_BYTES),
    "dpkts": (REVERSE + Element.PACKETS, Element.RESPONDER_PACKETS),
    "dbytes": (REVERSE + Element.BYTES, Element.RESPONDER_BYTES),
}
_TOTALS = {
    "spkts": (Element.TOTAL_PACKETS,),
    "sbytes": (Element.TOTAL_BYTES,),
    "dpkts": (REVERSE + Element.TOTAL_PACKETS,),
    "dbytes": (REVERSE + Element.TOTAL_BYTES,),
}
_STARTS = (
    *(Element.START_NANOSECONDS, Element.START_MICROSECONDS, Element.START_MILLISECONDS),
    *(Element.START_SECONDS, Element.START_UPTIME),
)
_FIRST_OF = {
    "proto": (Element.PROTO,),
    "sport": (Element.SRC_PORT,),
    # The source before NAT and the destination after it: both ways, that is the device's own address.
    "dport": (Element.POST_NAT_DST_PORT, Element.DST_PORT),
    "src_flags": (Element.TCP_FLAGS,),
    "dst_flags": (REVERSE + Element.TCP_FLAGS,),
    "src_mac": (Element.SRC_MAC,),
    "dst_mac": (Element.DST_MAC,),
    "vlan": (Element.DOT1Q_VLAN, Element.VLAN),
}
_FULL_PACKET_BYTES = 1500


class Context(NamedTuple):
    """What a datagram's header and its exporter's options say. For many records, each is an array."""

    exported: int
    # Milliseconds since the exporter started, or -1 where it has not said.
    uptime: int
    sampling: int
    # A number that stands for the exporter's address.
    exporter: int


class Records:
    def __init__(self, template: Template, records: bytes) -> None:
        self._columns = template.columns(records)
        self.is_v9 = template.is_v9
        self.count = len(records) // template.size

    def has(self, *elements: int) -> bool:
        return any(element in self._columns for element in elements)

    @property
    def has_totals(self) -> bool:
        """Its counts run from the flow's start, not from its last record."""
        return not self.has(*_DELTAS["spkts"], *_DELTAS["sbytes"])

    def number(self, *elements: int, part: slice = slice(-8, None)) -> np.ndarray:
        """For each record, the first of these elements that is not 0."""
        values = np.zeros(self.count, np.uint64)
        for element in filter(self.has, elements):
            padded = np.zeros((self.count, 8), np.uint8)
            column = self._columns[element][:, part]
            padded[:, 8 - column.shape[1] :] = column
            values = np.where(values == 0, padded.view(">u8")[:, 0], values)
        return values

    def bounded(self, *elements: int, limit: int = LARGEST_COUNT) -> np.ndarray:
        return np.minimum(self.number(*elements), limit).astype(np.int64)

    def sampling(self) -> np.ndarray:
        """One in how many; 0 where the record does not say."""
        taken, passed = self.bounded(Element.PACKETS_SAMPLED), self.bounded(Element.PACKETS_PASSED_OVER)
        stated = self.bounded(Element.SAMPLING_INTERVAL, Element.SAMPLER_INTERVAL, Element.SAMPLE_POPULATION)
        stated //= np.maximum(self.bounded(Element.SAMPLE_SIZE), 1)
        return np.minimum(np.where(taken > 0, (taken + passed) // np.maximum(taken, 1), stated), 2**32 - 1)


def one_way_flows(records: Records, context: np.ndarray) -> np.ndarray:
    """`context` has a row per record, and a column per field of `Context`."""
    exported, uptime, sampling, _ = context.T
    flows = blank_flows(records.count)
    flows["missing"] |= Missing.PAYLOAD.value
    for name, elements in _FIRST_OF.items():
        flows[name] = records.bounded(*elements)
    _read_counts(records, flows)
    flows["proto"] &= 0xFF
    flows["vlan"] &= 0xFFF
    _read_address(records, flows, "src", (Element.SRC_IPV4,), (Element.SRC_IPV6,))
    _read_address(
        records,
        flows,
        "dst",
        (Element.POST_NAT_DST_IPV4, Element.DST_IPV4),
        (Element.POST_NAT_DST_IPV6, Element.DST_IPV6),
    )
    _read_icmp(records, flows)
    for name in ("src_flags", "dst_flags"):
        flows[name] = np.where(flows["proto"] == Proto.TCP, flows[name] & 0x3F, 0)
    first, last = (np.clip(_time(records, end, exported, uptime), 0, LATEST_TIME) for end in (False, True))
    flows["start"], flows["end"] = np.minimum(first, last), np.maximum(first, last)
    flows["sampling"] = np.where(records.sampling() > 0, records.sampling(), np.maximum(sampling, 1))
    return flows


def origins(records: Records, context: np.ndarray) -> np.ndarray:
    rows = np.zeros(records.count, ORIGIN)
    rows["exporter"] = context[:, Context._fields.index("exporter")]
    rows["interfaces"] = records.number(Element.IN_INTERFACE) << 32 ^ records.number(Element.OUT_INTERFACE)
    rows["direction"] = (
        records.bounded(Element.DIRECTION, limit=1) if records.has(Element.DIRECTION) else NO_DIRECTION
    )
    rows["began"], rows["has_totals"] = records.number(*_STARTS), records.has_totals
    return rows


def _read_counts(records: Records, flows: np.ndarray) -> None:
    counts = _TOTALS if records.has_totals else _DELTAS
    for name, elements in counts.items():
        flows[name] = records.bounded(*elements)
    if records.is_v9 and records.has(Element.OUT_PACKETS, Element.OUT_BYTES):
        _read_way_back(records, flows)
    # Some firewalls count only bytes. Without packets, every flow would seem unanswered.
    for packets, size in (("spkts", "sbytes"), ("dpkts", "dbytes")):
        flows[packets] = np.where(flows[packets] > 0, flows[packets], -(-flows[size] // _FULL_PACKET_BYTES))
    if not records.has(*counts["spkts"]):
        flows["spkts"] = np.maximum(flows["spkts"], flows["dpkts"] > 0)


def _read_way_back(records: Records, flows: np.ndarray) -> None:
    """Version 9's "out" counts are the opposite direction's, unless they only repeat the "in" counts.

    In IPFIX the same elements are always this direction's, as it left the exporter.
    """
    packets, size = records.bounded(Element.OUT_PACKETS), records.bounded(Element.OUT_BYTES)
    differs = ((packets > 0) & (packets != flows["spkts"])) | ((size > 0) & (size != flows["sbytes"]))
    back = differs & (flows["dpkts"] + flows["dbytes"] == 0)
    flows["dpkts"][back], flows["dbytes"][back] = packets[back], size[back]


def _read_address(
    records: Records, flows: np.ndarray, side: str, ipv4: tuple[int, ...], ipv6: tuple[int, ...]
) -> None:
    flows[f"{side}_lo"] = records.number(*ipv4) & 0xFFFFFFFF | IPV4_PREFIX
    for element in ipv6[::-1]:
        hi, lo = records.number(element, part=slice(8)), records.number(element)
        given = (hi | lo != 0) if records.has(*ipv4) or element != ipv6[-1] else slice(None)
        flows[f"{side}_hi"][given], flows[f"{side}_lo"][given] = hi[given], lo[given]


def _read_icmp(records: Records, flows: np.ndarray) -> None:
    """Leaves the type and the code as the ports. Most exporters put both in the destination port."""
    apart = records.bounded(Element.ICMP_TYPE, Element.ICMP6_TYPE) << 8 | records.bounded(
        Element.ICMP_CODE, Element.ICMP6_CODE
    )
    together = records.bounded(Element.ICMP_TYPE_CODE, Element.ICMP6_TYPE_CODE, Element.DST_PORT)
    is_icmp = np.isin(flows["proto"], (Proto.ICMP, Proto.ICMP6))
    value = (apart if records.has(Element.ICMP_TYPE, Element.ICMP6_TYPE) else together)[is_icmp]
    flows["sport"][is_icmp], flows["dport"][is_icmp] = value >> 8 & 0xFF, value & 0xFF


def _time(records: Records, end: bool, exported: np.ndarray, uptime: np.ndarray) -> np.ndarray:
    """Each element for a flow's end is numbered one after that for its start."""
    for element in (Element.START_NANOSECONDS + end, Element.START_MICROSECONDS + end):
        if records.has(element):
            ntp = records.number(element)
            seconds = ((ntp >> 32).astype(np.int64) - _NTP_TO_UNIX) % 2**32
            return seconds * SECOND + ((ntp & 0xFFFFFFFF) * SECOND >> 32).astype(np.int64)
    for element, unit in (
        (Element.START_MILLISECONDS + end, _MILLISECOND),
        (Element.START_SECONDS + end, SECOND),
    ):
        if records.has(element):
            return records.bounded(element, limit=LATEST_TIME // unit) * unit
    if not records.has(Element.END_UPTIME):
        return exported - records.bounded(Element.START_MICROSECONDS_AGO + end, limit=2**32) * 1000
    last = records.bounded(Element.END_UPTIME)
    boot = records.bounded(Element.BOOT_MILLISECONDS)
    uptime = np.where(boot > 0, exported // _MILLISECOND - boot, np.where(uptime < 0, last, uptime))
    then = last if end or not records.has(Element.START_UPTIME) else records.bounded(Element.START_UPTIME)
    # The counter wraps every 49 days, and a flow may end just after the header's time was taken.
    return exported - ((uptime - then + 2**31) % 2**32 - 2**31) * _MILLISECOND
