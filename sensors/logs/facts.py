"""Rows on lookups, TLS and HTTP, as Zeek and Suricata log them, to flow records that have only facts.

A reader gives its columns the names that are used here. A bad value raises ValueError.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank_core.fact_codes import IdentitySource, Protocol, RecordType, Result
from redshank_core.facts import NameSource
from redshank_core.flows import FLOW, MISSING_FACTS, Missing
from sensors.fact_layout import LARGEST_COUNT
from sensors.logs.columns import (
    Columns,
    addresses,
    each,
    matches,
    proto_number,
    require,
    texts,
    times,
    whole_numbers,
)

_LOOKUP_PORTS = {53: Protocol.DNS, 5353: Protocol.MDNS, 5355: Protocol.LLMNR, 137: Protocol.NBNS}
_RECORD_TYPES = dict(RecordType.__members__) | {
    "NB": RecordType.A,
    "*": RecordType.ANY,
    "SVCB": RecordType.HTTPS,
    **dict.fromkeys(("AXFR", "IXFR"), RecordType.TRANSFER),
    **dict.fromkeys(("DNSKEY", "DS", "RRSIG", "NSEC", "NSEC3"), RecordType.KEY),
}
_RESULTS = {
    "-": 0,
    "NOERROR": Result.ANSWERED,
    "NXDOMAIN": Result.NO_SUCH_NAME,
    "SERVFAIL": Result.SERVER_FAILED,
    "REFUSED": Result.REFUSED,
}
_HOST_NAME = r"^[a-z0-9_.-]*[a-z][a-z0-9_.-]*$"
_ADDRESS = r"^((25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(\.|$)){4}$|^[0-9a-f]{1,4}(:[0-9a-f]{1,4}){7}$|" + (
    r"^[0-9a-f]{1,4}(:[0-9a-f]{1,4}){0,2}::([0-9a-f]{1,4}(:[0-9a-f]{1,4}){0,3})?$"
)


def conversations(columns: Columns, *groups: Missing) -> np.ndarray:
    """Rows that have their time and their two ends, and are to give these groups of facts."""
    require(columns, "time", "src_ip", "dest_ip")
    rows = np.zeros(len(columns["time"]), FLOW)
    rows["start"] = rows["end"] = times(columns, "time")
    for ours, theirs, port in (("src", "src", "sport"), ("dst", "dest", "dport")):
        rows[f"{ours}_hi"], rows[f"{ours}_lo"] = addresses(columns, f"{theirs}_ip")
        rows[port] = whole_numbers(columns, f"{theirs}_port", 0xFFFF)
    rows["proto"] = each(columns, "proto", lambda name: proto_number("tcp" if name == "-" else name))
    rows["missing"] = MISSING_FACTS - sum(groups) - Missing.PROTOCOL
    return rows


def lookups(columns: Columns) -> np.ndarray:
    """`answers` are joined by commas. `asks` is false for an answer whose question has a row of its own."""
    rows = conversations(columns, Missing.NAMES, Missing.LOOKUPS)
    turned = np.isin(rows["sport"], list(_LOOKUP_PORTS)) & ~np.isin(rows["dport"], list(_LOOKUP_PORTS))
    for ours, theirs in (("src_hi", "dst_hi"), ("src_lo", "dst_lo"), ("sport", "dport")):
        rows[ours][turned], rows[theirs][turned] = rows[theirs][turned], rows[ours][turned]
    rows["protocol"] = np.select(
        [rows["dport"] == port for port in _LOOKUP_PORTS], list(_LOOKUP_PORTS.values()), Protocol.DNS
    )
    names = pc.utf8_rtrim(pc.ascii_lower(texts(columns, "question")), ".")
    _put_names(rows, pc.replace_substring_regex(names, r"[\x00-\x1f\x7f]", "?"), NameSource.QUESTIONS)
    asks = columns["asks"].fill_null(True).to_numpy(zero_copy_only=False) if "asks" in columns else True
    rows["questions"] = asks & (rows["name_source"] > 0)
    rows["question_bytes"] = rows["questions"] * np.strings.str_len(rows["names"])
    rows["record_types"] = each(
        columns, "record_type", lambda name: _RECORD_TYPES.get(name.upper(), RecordType.OTHER * (name != "-"))
    )
    answers = texts(columns, "answers")
    sizes = pc.binary_length(answers).to_numpy()
    results = each(columns, "result", lambda name: _RESULTS.get(name.upper(), Result.OTHER))
    rows["results"] = np.where((results == Result.ANSWERED) & (sizes == 0), Result.NO_DATA.value, results)
    rows["responses"], rows["failed_lookups"] = results > 0, results == Result.NO_SUCH_NAME
    _put_answers(rows, pc.split_pattern(answers, ","))
    return rows


def handshakes(columns: Columns, protocol: Protocol) -> np.ndarray:
    rows = conversations(columns, Missing.NAMES)
    rows["protocol"] = protocol
    names = pc.utf8_rtrim(pc.ascii_lower(texts(columns, "server_name")), ".")
    _put_names(rows, pc.if_else(matches(names, _HOST_NAME), names, ""), NameSource[protocol.name])
    fingerprints = texts(columns, "ja4")
    has_one = matches(fingerprints, r"^\w{10}_[0-9a-f]{12}_[0-9a-f]{12}$")
    rows["identity"] = _as_bytes(pc.if_else(has_one, fingerprints, ""), FLOW["identity"])
    rows["identity_source"] = has_one * IdentitySource.JA4.value
    rows["missing"][has_one] -= Missing.IDENTITY.value
    return rows


def _put_names(rows: np.ndarray, names: pa.Array, source: NameSource) -> None:
    rows["names"] = _as_bytes(names, FLOW["names"])
    rows["name_source"] = (pc.binary_length(names).to_numpy() > 0) * source.value


def _as_bytes(column: pa.Array, dtype: np.dtype) -> np.ndarray:
    encoded = column.cast(pa.binary()).dictionary_encode()
    return np.array(encoded.dictionary.to_pylist(), dtype)[encoded.indices.to_numpy()]


def _put_answers(rows: np.ndarray, answers: pa.ListArray) -> None:
    entries, owners = answers.flatten(), answers.value_parent_indices().to_numpy()
    is_address = matches(entries, _ADDRESS) & ~matches(entries, r"\.$")
    sizes = np.where(is_address, 4 + 12 * matches(entries, ":"), pc.binary_length(entries).to_numpy())
    rows["answer_bytes"] = np.bincount(owners, sizes, len(rows)).clip(max=LARGEST_COUNT)
    owners = owners[is_address]
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    if (kept := ranks < FLOW["answers"].shape[0]).any():
        halves = addresses({"answer": entries.filter(is_address).filter(kept)}, "answer")
        rows["answers"][owners[kept], ranks[kept]] = halves.T
