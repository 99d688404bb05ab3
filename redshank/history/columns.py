"""The stored columns: those of `redshank flows`, and a few more that the record needs."""

import functools

import numpy as np
import pyarrow as pa

from redshank.output.flow_facts import fact_table, has_ports
from redshank_core.addresses import Networks
from redshank_core.flows import FLOW, Missing, no_flows

# Only the classifier reads these.
NOT_KEPT = (
    Missing.TTL
    | Missing.LOSS
    | Missing.GAPS
    | Missing.WINDOW
    | Missing.SEQUENCE
    | Missing.HANDSHAKE
    | Missing.APPLICATION
)
# Columns that hold a field as it is, and the group whose lack makes them null.
PLAIN: dict[str, tuple[str, int]] = {
    "src_payload": ("src_payload", Missing.PAYLOAD),
    "dest_payload": ("dst_payload", Missing.PAYLOAD),
    "src_tcp_flags": ("src_flags", Missing.TCP_FLAGS),
    "dest_tcp_flags": ("dst_flags", Missing.TCP_FLAGS),
    # Several protocols share a name.
    "proto_number": ("proto", 0),
    **{name: (name, 0) for name in ("sampling", "traits", "family", "released", "clock_shift")},
}
_NEVER_NULL = {
    *("start", "end", "src_ip", "dest_ip", "proto", "state", "vlan", "missing", "byte_counts", "home_net"),
    *(f"{side}_{count}" for side in ("src", "dest") for count in ("packets", "bytes")),
    *(name for name, (_, group) in PLAIN.items() if not group),
}
# The blob `byte_counts`. As four lists, these would double the cost of storing a flow.
BYTE_COUNTS = np.dtype(
    [(name, FLOW[name]) for side in ("src", "dst") for name in (f"{side}_byte_classes", f"{side}_byte_pairs")]
)


def stored_table(flows: np.ndarray, home: Networks) -> pa.Table:
    """The Community ID is left to readers: it follows from the rest, and no hash can be compressed."""
    table = fact_table(flows, costly=False)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, (field, group) in PLAIN.items():
        is_lacking = flows["missing"] & group != 0
        columns[name] = pa.array(flows[field], mask=is_lacking if is_lacking.any() else None)
    columns["byte_counts"] = _byte_counts(flows)
    pair = flows["sport"].astype(np.uint32) << 16 | flows["dport"]
    columns["icmp_ports"] = pa.array(pair, mask=has_ports(flows))
    columns["home_net"] = pa.DictionaryArray.from_arrays(
        np.zeros(len(flows), np.int32), [",".join(home.cidrs)]
    )
    fields = [pa.field(name, each.type, nullable=name not in _NEVER_NULL) for name, each in columns.items()]
    return pa.table(columns, pa.schema(fields))


def _byte_counts(flows: np.ndarray) -> pa.Array:
    """Empty for a flow without data."""
    classes = (flows["src_byte_classes"] | flows["dst_byte_classes"]).view(np.uint64)
    has_data = classes[:, 0] | classes[:, 1] != 0
    rows = np.zeros(int(has_data.sum()), BYTE_COUNTS)
    for name in BYTE_COUNTS.names or ():
        rows[name] = flows[name][has_data]
    offsets = (np.r_[0, has_data.cumsum()] * BYTE_COUNTS.itemsize).astype(np.int32)
    return pa.Array.from_buffers(
        pa.binary(), len(flows), [None, pa.py_buffer(offsets), pa.py_buffer(rows.tobytes())]
    )


@functools.cache
def schema() -> pa.Schema:
    return stored_table(no_flows(), Networks(())).schema
