"""Flow records as an Arrow table for people: addresses as text, codes as words, and names made printable.

The schema is the same for every batch. The columns of a group that a flow's source lacks are null.
"""

from collections.abc import Callable
from enum import IntEnum, IntFlag
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank.output.flow_table import address_texts
from redshank_core import fact_codes
from redshank_core.addresses import IPV4_PREFIX, format_address, format_mac
from redshank_core.community_id import community_id_column
from redshank_core.facts import COUNTS, FLAGS, SEPARATOR, NameSource
from redshank_core.flows import MISSING_FACTS, Missing
from redshank_core.names import entries_of
from redshank_core.signs import Sign
from redshank_core.vocabulary import PROTO_NAMES, SERVICE_NAMES, STATE_NAMES, Proto

Columns = dict[str, pa.Array]
_WORDS = pa.list_(pa.string())
_SIDES = {"src": "src", "dest": "dst"}
FLAG_CODES = {
    "record_types": fact_codes.RecordType,
    "results": fact_codes.Result,
    "offer_traits": fact_codes.OfferTrait,
    "request_traits": fact_codes.RequestTrait,
    "request_bodies": fact_codes.Body,
    "response_bodies": fact_codes.Body,
}


def fact_table(flows: np.ndarray, *, costly: bool = True) -> pa.Table:
    """The `costly` columns are the Community ID and the lists of byte counts."""
    columns = _conversation(flows, community_id=costly)
    for group, read in (_GROUPS | {Missing.SHAPE: _shape if costly else _first_packets}).items():
        is_lacking = flows["missing"] & group != 0
        for name, column in (read(flows) | _counts_and_flags(flows, group.name.lower())).items():
            columns[name] = _without(column, is_lacking)
    columns["missing"] = _bits(flows["missing"] & (MISSING_FACTS | Missing.MACS), Missing)
    return pa.table(columns)


def has_ports(flows: np.ndarray) -> np.ndarray:
    return np.isin(flows["proto"], (Proto.TCP, Proto.UDP, Proto.SCTP))


def community_id_texts(flows: np.ndarray) -> pa.Array:
    identifiers = community_id_column(flows)
    return pa.array(identifiers, pa.string(), mask=identifiers == b"")


def _conversation(flows: np.ndarray, *, community_id: bool) -> Columns:
    portless, is_icmp = ~has_ports(flows), np.isin(flows["proto"], (Proto.ICMP, Proto.ICMP6))
    return {
        "start": pa.array(flows["start"] // 1000, pa.timestamp("us", "UTC")),
        "end": pa.array(flows["end"] // 1000, pa.timestamp("us", "UTC")),
        "src_ip": address_texts(flows["src_hi"], flows["src_lo"]),
        "src_port": pa.array(flows["sport"], mask=portless),
        "dest_ip": address_texts(flows["dst_hi"], flows["dst_lo"]),
        "dest_port": pa.array(flows["dport"], mask=portless),
        "proto": _words(flows["proto"], dict(enumerate(PROTO_NAMES))),
        "service": _words(flows["service"], dict(enumerate(SERVICE_NAMES)) | {0: None}),
        "state": _words(flows["state"], dict(enumerate(STATE_NAMES))),
        "src_packets": pa.array(flows["spkts"]),
        "dest_packets": pa.array(flows["dpkts"]),
        "src_bytes": pa.array(flows["sbytes"]),
        "dest_bytes": pa.array(flows["dbytes"]),
        **({"community_id": community_id_texts(flows)} if community_id else {}),
        "vlan": pa.array(flows["vlan"]),
        "icmp_type": pa.array(flows["icmp_type"], mask=~is_icmp),
        "icmp_code": pa.array(flows["icmp_code"], mask=~is_icmp),
        **{f"{side}_claimed_mac": _macs(flows[f"{own}_claimed_mac"]) for side, own in _SIDES.items()},
        "dhcp_mac": _macs(flows["dhcp_mac"]),
        "dhcp_address": _ipv4(flows["dhcp_address"]),
        "dhcp_name": _text(flows["dhcp_name"]),
    }


def _names(flows: np.ndarray) -> Columns:
    names, source = _printable(flows["names"]), flows["name_source"]
    lists = {"questions": NameSource.QUESTIONS, "claims": NameSource.CLAIMS}
    return {
        "name": _without(names, source >= NameSource.CLAIMS),
        "name_source": _code(np.where(source < NameSource.CLAIMS, source, 0), NameSource),
        **{column: _entries(_without(names, source != kind)) for column, kind in lists.items()},
    }


def _identity(flows: np.ndarray) -> Columns:
    options = (
        flows["dhcp_options"].copy().view(np.uint8).reshape(len(flows), flows.dtype["dhcp_options"].itemsize)
    )
    return {
        "identity": _text(flows["identity"]),
        "identity_source": _code(flows["identity_source"], fact_codes.IdentitySource),
        "dhcp_options": _lists(options, options != 0),
    }


def _lookups(flows: np.ndarray) -> Columns:
    present = flows["answers"][:, :, 0] | flows["answers"][:, :, 1] != 0
    return {"answers": _as_lists(address_texts(*flows["answers"][present].T), present)}


def _offers(flows: np.ndarray) -> Columns:
    resolver = flows["offered_resolver"]
    present = resolver[:, 0] | resolver[:, 1] != 0
    return {
        "offered_server": _ipv4(flows["offered_server"]),
        "offered_router": _ipv4(flows["offered_router"]),
        "offered_resolver": _spread(address_texts(*resolver[present].T), present),
        "offered_prefix": _each(flows["offered_prefix"], lambda hi: format_address(hi, 0) if hi else None),
        "router_lifetime": pa.array(flows["router_lifetime"]),
    }


def _patterns(flows: np.ndarray) -> Columns:
    return {
        **{
            f"{side}_patterns": _entries(_printable(flows[f"{own}_patterns"])) for side, own in _SIDES.items()
        },
        **{f"{side}_signs": _bits(flows[f"{own}_signs"], Sign) for side, own in _SIDES.items()},
    }


def _first_packets(flows: np.ndarray) -> Columns:
    present = flows["first_sizes"] != 0
    return {name: _lists(flows[name], present) for name in ("first_sizes", "first_gaps")}


def _shape(flows: np.ndarray) -> Columns:
    columns = _first_packets(flows)
    for side, own in _SIDES.items():
        has_data = flows[f"{own}_byte_classes"].any(axis=1, keepdims=True)
        for part in ("byte_classes", "byte_pairs"):
            counts = flows[f"{own}_{part}"]
            columns[f"{side}_{part}"] = _lists(counts, np.broadcast_to(has_data, counts.shape))
    return columns


def _counts_and_flags(flows: np.ndarray, group: str) -> Columns:
    """The name `questions` is the list's."""
    counts = {"question_count" if name == "questions" else name: name for name in COUNTS.get(group, ())}
    flags = {name: _bits(flows[name], FLAG_CODES[name]) for name in FLAGS.get(group, ())}
    return flags | {column: pa.array(flows[name]) for column, name in counts.items()}


_GROUPS: dict[Missing, Callable[[np.ndarray], Columns]] = {
    Missing.MACS: lambda flows: {f"{side}_mac": _macs(flows[f"{own}_mac"]) for side, own in _SIDES.items()},
    Missing.PROTOCOL: lambda flows: {"protocol": _code(flows["protocol"], fact_codes.Protocol)},
    Missing.NAMES: _names,
    Missing.IDENTITY: _identity,
    Missing.LOOKUPS: _lookups,
    Missing.OFFERS: _offers,
    **dict.fromkeys((Missing.REQUESTS, Missing.OPERATIONS, Missing.LOGINS, Missing.ECHOES), lambda _: {}),
    Missing.PATTERNS: _patterns,
}


def _without(column: pa.Array, mask: np.ndarray) -> pa.Array:
    if mask.all():
        return pa.nulls(len(column), column.type)
    return column.take(pa.array(np.arange(len(column)), mask=mask)) if mask.any() else column


def _spread(values: pa.Array, present: np.ndarray) -> pa.Array:
    """The values go to the rows that are `present`, and the others are null."""
    if not len(values):
        return pa.nulls(len(present), values.type)
    return values.take(pa.array(present.cumsum() - 1, mask=~present))


def _each(values: np.ndarray, show: Callable[[int], Any], kind: Any = None) -> pa.Array:
    """Python sees each different value once."""
    values = np.ascontiguousarray(values)
    if len(values) and (values == values[0]).all():
        # `pa.repeat` takes forty times as long for a list.
        distinct, which = [int(values[0])], np.zeros(len(values), np.int32)
    else:
        encoded = pa.array(values).dictionary_encode()
        distinct, which = encoded.dictionary.to_pylist(), encoded.indices
    return pa.array(map(show, distinct), kind or pa.string()).take(which)


def _words(values: np.ndarray, words: dict[int, Any]) -> pa.Array:
    """A newer sensor's code stays a number."""
    return _each(values, lambda code: words.get(code, str(code)))


def _code(values: np.ndarray, codes: type[IntEnum]) -> pa.Array:
    return _words(values, {code.value: code.name.lower() for code in codes} | {0: None})


def _bits(values: np.ndarray, codes: type[IntEnum] | type[IntFlag]) -> pa.Array:
    words = {code.value: name.lower() for name, code in codes.__members__.items()}

    def show(value: int) -> list[str]:
        return [words.get(1 << bit, f"bit_{bit}") for bit in range(value.bit_length()) if value >> bit & 1]

    return _each(values, show, _WORDS)


def _macs(values: np.ndarray) -> pa.Array:
    return _each(values, lambda mac: format_mac(mac) if mac else None)


def _ipv4(values: np.ndarray) -> pa.Array:
    return _each(values, lambda address: format_address(0, IPV4_PREFIX | address) if address else None)


def _printable(field: np.ndarray) -> pa.Array:
    """Its entries stay separated. An empty one is null."""
    present = field.getfield(np.uint8) != 0
    raw = pa.array(field[present], pa.binary())
    is_odd = pc.match_substring_regex(raw, r"[^\n -~]")
    if is_odd.true_count:
        cleaned = [
            SEPARATOR.join(map(str.encode, entries_of(each))) for each in raw.filter(is_odd).to_pylist()
        ]
        raw = pc.replace_with_mask(raw, is_odd, pa.array(cleaned, pa.binary()))
    return _spread(_without(raw.cast(pa.string()), pc.binary_length(raw).to_numpy() == 0), present)


def _text(field: np.ndarray) -> pa.Array:
    return pc.replace_substring(_printable(field), SEPARATOR.decode(), "?")


def _entries(texts: pa.Array) -> pa.Array:
    lists = pc.split_pattern(texts, SEPARATOR.decode())
    return pa.ListArray.from_arrays(pa.array(lists.offsets.to_numpy()), lists.values)


def _lists(rows: np.ndarray, present: np.ndarray) -> pa.Array:
    return _as_lists(pa.array(np.ascontiguousarray(rows)[present]), present)


def _as_lists(values: pa.Array, present: np.ndarray) -> pa.Array:
    ends = present.ravel().cumsum(dtype=np.int32)[present.shape[1] - 1 :: present.shape[1]]
    return pa.ListArray.from_arrays(np.r_[np.int32(0), ends], values)
