"""Stored columns back to flow records. Python sees each different text once."""

import re
from collections.abc import Callable
from enum import IntEnum, IntFlag
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank.history.columns import BYTE_COUNTS, NOT_KEPT, PLAIN
from redshank.output.flow_facts import FLAG_CODES
from redshank_core.addresses import RADIO_LONG, RADIO_SHORT, parse_address
from redshank_core.fact_codes import IdentitySource, Protocol
from redshank_core.facts import COUNTS, SEPARATOR, NameSource
from redshank_core.flows import FLOW, Missing
from redshank_core.signs import Sign
from redshank_core.vocabulary import SERVICE_NAMES, STATE_NAMES, Proto

_SEPARATOR = SEPARATOR.decode()
_UNREADABLE = "\N{REPLACEMENT CHARACTER}".encode()
_RADIO_LONG = re.compile(r"\w\w(:\w\w){5,7}")
# The field of each column that has another name than it, apart from `dest_` for `dst_`.
_FIELDS = {
    **{"src_port": "sport", "dest_port": "dport", "src_packets": "spkts", "dest_packets": "dpkts"},
    **{"src_bytes": "sbytes", "dest_bytes": "dbytes", "question_count": "questions"},
    **{column: field for column, (field, _) in PLAIN.items()},
}


def records_of(table: pa.Table) -> np.ndarray:
    """The field of a column that the table lacks is 0."""
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    flows = np.zeros(len(table), FLOW)
    for name, column in columns.items():
        field = _FIELDS.get(name, name.replace("dest_", "dst_"))
        if name in ("proto", "questions") or column.null_count == len(column):
            continue
        if field in _READERS:
            flows[field] = _READERS[field](column)
        elif field in _ROWS:
            rows = _rows(column, column.flatten().to_numpy(), *_ROWS[field])
            flows[field] = rows.view(FLOW[field]).ravel() if field == "dhcp_options" else rows
    for name, (_, group) in PLAIN.items():
        if group and name in columns:
            flows["missing"][columns[name].is_null().to_numpy(zero_copy_only=False)] |= group
    flows["missing"] |= NOT_KEPT
    _fill_ends(flows, columns)
    if "name" in columns:
        _fill_names(flows, columns)
    if "byte_counts" in columns:
        _fill_byte_counts(flows, columns["byte_counts"])
    return flows


def _fill_ends(flows: np.ndarray, columns: dict[str, pa.Array]) -> None:
    # A radio's long address can look like an IPv6 address.
    is_radio = flows["proto"] >= Proto.WPAN
    for side, name in (("src", "src_ip"), ("dst", "dest_ip")):
        halves = np.zeros((len(flows), 2), np.uint64)
        for rows, parse in ((~is_radio, parse_address), (is_radio, _radio_address)):
            halves[rows] = _each(columns[name].filter(pa.array(rows)), parse, (0, 0))
        flows[f"{side}_hi"], flows[f"{side}_lo"] = halves.T
    pair = _numbers(columns["icmp_ports"])
    flows["sport"] |= (pair >> 16).astype(np.uint16)
    flows["dport"] |= pair.astype(np.uint16)


def _fill_names(flows: np.ndarray, columns: dict[str, pa.Array]) -> None:
    names = columns["name"]
    for name, source in (("claims", NameSource.CLAIMS), ("questions", NameSource.QUESTIONS)):
        has_any = pc.greater(pc.list_value_length(columns[name]), 0).fill_null(False)
        flows["name_source"][has_any.to_numpy(zero_copy_only=False)] = source
        names = pc.if_else(has_any, pc.binary_join(columns[name], _SEPARATOR), names)
    flows["names"] = _bytes(names)


def _fill_byte_counts(flows: np.ndarray, blobs: pa.Array) -> None:
    has_data = _numbers(pc.binary_length(blobs)) == BYTE_COUNTS.itemsize
    if has_data.any():
        rows = np.frombuffer(blobs.filter(pa.array(has_data)).buffers()[2], BYTE_COUNTS, int(has_data.sum()))
        for name in BYTE_COUNTS.names or ():
            flows[name][has_data] = rows[name]


def _each(texts: pa.Array, parse: Callable[[str], Any], null: Any = 0, dtype: Any = np.uint64) -> np.ndarray:
    encoded = texts.dictionary_encode()
    values = np.array([*map(parse, encoded.dictionary.to_pylist()), null], dtype)
    return values[encoded.indices.fill_null(len(values) - 1).to_numpy()]


def _numbers(column: pa.Array) -> np.ndarray:
    return column.fill_null(0).to_numpy()


def _nanoseconds(column: pa.Array) -> np.ndarray:
    return _numbers(column.cast(pa.int64())) * 1000


def _bytes(texts: pa.Array) -> np.ndarray:
    """The sign for a byte that was not UTF-8 becomes such a byte again, or the text might not fit."""
    return _each(texts, lambda text: text.encode().replace(_UNREADABLE, b"\xff"), b"", bytes)


def _addresses(texts: pa.Array) -> np.ndarray:
    return _each(texts, parse_address, (0, 0))


def _mac(text: str) -> int:
    return int(text.replace(":", ""), 16)


def _radio_address(text: str) -> tuple[int, int]:
    if text.startswith("0x"):
        network, _, address = text.partition("/")
        return RADIO_SHORT, int(network, 16) << 16 | int(address, 16)
    return (RADIO_LONG, _mac(text)) if _RADIO_LONG.fullmatch(text) else parse_address(text)


def _codes(words: dict[str, int]) -> Callable[[pa.Array], np.ndarray]:
    """A word that only a later release knows is 0."""
    return partial(_each, parse=lambda word: words.get(word, int(word) if word.isdecimal() else 0))


def _words(codes: type[IntEnum] | type[IntFlag]) -> dict[str, int]:
    return {name.lower(): code.value for name, code in codes.__members__.items()}


def _bits(codes: type[IntEnum] | type[IntFlag]) -> Callable[[pa.Array], np.ndarray]:
    words = _words(codes) | {f"bit_{bit}": 1 << bit for bit in range(64)}
    return lambda lists: _each(
        pc.binary_join(lists, " "), lambda text: sum(words.get(word, 0) for word in text.split())
    )


def _rows(lists: pa.Array, values: np.ndarray, width: int, dtype: Any) -> np.ndarray:
    """Each list at the left of a row of zeros."""
    rows = np.zeros((len(lists), width, *values.shape[1:]), dtype)
    rows[np.arange(width) < _numbers(pc.list_value_length(lists))[:, None]] = values
    return rows


def _sides(*names: str) -> list[str]:
    return [f"{side}_{name}" for side in ("src", "dst") for name in names]


_ROWS = {"dhcp_options": (FLOW["dhcp_options"].itemsize, np.uint8)} | {
    field: (FLOW[field].shape[0], FLOW[field].base) for field in ("first_sizes", "first_gaps")
}
_READERS: dict[str, Callable[[pa.Array], np.ndarray]] = {
    **dict.fromkeys(("start", "end"), _nanoseconds),
    **dict.fromkeys((*_FIELDS.values(), "vlan", "icmp_type", "icmp_code", "router_lifetime"), _numbers),
    **dict.fromkeys((name for names in COUNTS.values() for name in names), _numbers),
    **dict.fromkeys((*_sides("mac", "claimed_mac"), "dhcp_mac"), partial(_each, parse=_mac)),
    **dict.fromkeys(
        ("dhcp_address", "offered_server", "offered_router"), lambda texts: _addresses(texts)[:, 1]
    ),
    **dict.fromkeys(("dhcp_name", "identity"), _bytes),
    **dict.fromkeys(_sides("patterns"), lambda lists: _bytes(pc.binary_join(lists, _SEPARATOR))),
    **dict.fromkeys(_sides("signs"), _bits(Sign)),
    **{name: _bits(codes) for name, codes in FLAG_CODES.items()},
    **{
        field: _codes({name: code for code, name in enumerate(names)})
        for field, names in (("service", SERVICE_NAMES), ("state", STATE_NAMES))
    },
    "protocol": _codes(_words(Protocol)),
    "name_source": _codes(_words(NameSource)),
    "identity_source": _codes(_words(IdentitySource)),
    "missing": _bits(Missing),
    "offered_resolver": _addresses,
    "offered_prefix": lambda texts: _addresses(texts)[:, 0],
    "answers": lambda lists: _rows(lists, _addresses(lists.flatten()), FLOW["answers"].shape[0], np.uint64),
}
