"""Columns of a log's rows, as text or numbers, to arrays.

A bad value raises ValueError. Its text quotes the first row, as the parser reports it only for a lone one.
"""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from redshank_core.addresses import IPV4_PREFIX, parse_address
from redshank_core.vocabulary import PROTO_NAMES, Proto
from sensors.packet_layout import LATEST_TIME

Columns = Mapping[str, pa.Array]

UNKNOWN_PROTO = 255
_PROTOS = {name: PROTO_NAMES.index(name) for name in PROTO_NAMES[:UNKNOWN_PROTO]} | {
    "icmp6": Proto.ICMP6,
    "icmpv6": Proto.ICMP6,
    "unknown transport": UNKNOWN_PROTO,
    "-": UNKNOWN_PROTO,
}
_OCTET = r"(25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IPV4 = rf"^{_OCTET}(\.{_OCTET}){{3}}$"
_UNSET = pa.array(["-", "", "(empty)"])
# As seconds this is the year 5138, so a larger time is in milliseconds, which Zeek's JSON can be set to.
_MILLISECONDS_FROM = 1e11


def matches(lines: pa.Array, pattern: str) -> np.ndarray:
    return pc.match_substring_regex(lines, pattern).to_numpy(zero_copy_only=False)


def read_json(lines: pa.Array, schema: pa.Schema) -> pa.Table:
    """Keys that the schema lacks are passed over."""
    if not pc.all(pc.starts_with(lines, "{")).as_py():
        raise ValueError("not a JSON object")
    text = pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "\n")[0].as_buffer()
    return pyarrow.json.read_json(
        io.BytesIO(text),
        pyarrow.json.ReadOptions(use_threads=False, block_size=len(text) + 1),
        pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
    )


def trimmed(column: pa.Array) -> pa.Array:
    """Spaces round a value are no part of it."""
    return pc.utf8_trim_whitespace(column) if pa.types.is_string(column.type) else column


def replaced(texts: pa.Array, old: str, new: str) -> pa.Array:
    """Few logs have anything to replace, which one look at all their bytes shows."""
    return (
        pc.replace_substring(texts, old, new) if old.encode() in bytes(texts.buffers()[2] or b"") else texts
    )


def require(columns: Columns, *names: str) -> None:
    for name in names:
        if name not in columns or columns[name].null_count:
            raise ValueError(f"no {name}")


def proto_number(text: str, other: int | None = None) -> int:
    """From a name or a number. `other` is for a writer that knows more names than we do, each one word."""
    name = " ".join(text.lower().replace("_", " ").split())
    if name.isdecimal() and int(name) <= UNKNOWN_PROTO:
        return int(name)
    number = _PROTOS.get(name, other if re.fullmatch("[a-z0-9-]+", name) else None)
    if number is None:
        raise ValueError(f"proto is not a protocol's name: {text}")
    return number


def _column(columns: Columns, name: str) -> pa.Array:
    return columns[name] if name in columns else pa.nulls(len(next(iter(columns.values()))))


def mac_number(text: str) -> int:
    return int.from_bytes(bytes.fromhex(text.replace(":", "").replace("-", ""))[:8], "big")


def each(columns: Columns, name: str, convert: Callable[[str], Any]) -> np.ndarray:
    """Converts each distinct text once."""
    column = _column(columns, name)
    encoded = column.cast(pa.string()).fill_null("-").dictionary_encode()
    return np.array(list(map(convert, encoded.dictionary.to_pylist())), np.uint64)[encoded.indices.to_numpy()]


def addresses(columns: Columns, name: str) -> np.ndarray:
    """The high halves and the low ones. IPv4 is read as columns, as a flood has an address for each row."""
    encoded = columns[name].dictionary_encode()
    texts = encoded.dictionary
    is_ipv4 = matches(texts, _IPV4)
    halves = np.zeros((len(texts), 2), np.uint64)
    octets = pc.split_pattern(texts.filter(is_ipv4), ".").flatten().cast(pa.uint8()).to_numpy()
    halves[is_ipv4, 1] = octets.view(">u4") | np.uint64(IPV4_PREFIX)
    others = list(map(parse_address, texts.filter(~is_ipv4).to_pylist()))
    halves[~is_ipv4] = np.array(others, np.uint64).reshape(-1, 2)
    return halves[encoded.indices.to_numpy()].T


def numbers(columns: Columns, name: str, largest: float) -> np.ndarray:
    """0 where unset."""
    column = _column(columns, name)
    if pa.types.is_string(column.type):
        # A comma can only be a spreadsheet's decimal mark: Zeek groups no digits.
        column = pc.if_else(pc.is_in(column, _UNSET), None, replaced(column, ",", "."))
    try:
        values = column.cast(pa.float64(), safe=False).fill_null(0).to_numpy()
    except pa.ArrowInvalid as error:
        raise ValueError(f"{name} is not a number: {columns[name][0]}") from error
    if not (np.isfinite(values) & (values >= 0) & (values <= largest)).all():
        raise ValueError(f"{name} is out of range")
    return values


def whole_numbers(columns: Columns, name: str, largest: float) -> np.ndarray:
    values, column = numbers(columns, name, largest), columns.get(name)
    # "5,000" is five thousand in one country and five in the next.
    is_text = column is not None and pa.types.is_string(column.type)
    if (values != np.floor(values)).any() or (
        is_text and any(pc.any(pc.ends_with(column, ending)).as_py() for ending in (",000", ".000"))
    ):
        raise ValueError(f"{name} is not a plain whole number: {columns[name][0]}")
    return values


def times(columns: Columns, name: str) -> np.ndarray:
    column = columns[name]
    if pa.types.is_string(column.type) and ":" in column[0].as_py():
        # Zeek writes UTC, so a time without a zone is that.
        column = pc.replace_substring_regex(column, r"(:\d\d:\d\d(\.\d+)?)$", r"\1Z").cast(
            pa.timestamp("ns", "UTC")
        )
    if pa.types.is_timestamp(column.type):
        microseconds = column.cast(pa.timestamp("us", "UTC"), safe=False).cast(pa.int64()).to_numpy()
    else:
        stamps = numbers(columns, name, LATEST_TIME / 1e6)
        microseconds = np.rint(stamps * np.where(stamps >= _MILLISECONDS_FROM, 1e3, 1e6))
        if pa.types.is_string(column.type) and pc.any(pc.is_in(column, _UNSET)).as_py():
            raise ValueError(f"no {name}")
    if microseconds.min() < 0 or microseconds.max() > LATEST_TIME // 1000:
        raise ValueError(f"{name} is out of range")
    return microseconds.astype(np.int64) * 1000


def json_fields(texts: str = "", numbers: str = "") -> list[pa.Field]:
    kinds = ((texts, pa.string()), (numbers, pa.float64()))
    return [pa.field(name, kind) for names, kind in kinds for name in names.split()]


def element(lists: pa.ListArray, *, last: bool) -> pa.Array:
    """The first or last of each list. Null for an empty one."""
    offsets = lists.offsets.to_numpy()
    places = offsets[1:] - 1 if last else offsets[:-1]
    return lists.values.take(pa.array(places, mask=np.diff(offsets) == 0))


def texts(columns: Columns, name: str) -> pa.Array:
    """Empty where unset."""
    column = _column(columns, name).cast(pa.string()).fill_null("")
    return pc.if_else(pc.is_in(column, _UNSET), "", column)
