"""The stored columns: those of `redshank flows`, and a few more that the record needs."""

import functools

import numpy as np
import pyarrow as pa

from redshank.output.flow_facts import fact_table, has_ports
from redshank_core.addresses import Networks
from redshank_core.flows import Missing, no_flows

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
    **{name: (name, 0) for name in ("sampling", "traits", "family", "released", "clock_shift")},
}


def stored_table(flows: np.ndarray, home: Networks) -> pa.Table:
    """The Community ID is left to readers: it follows from the rest, and no hash can be compressed."""
    table = fact_table(flows, community_id=False)
    columns = dict(zip(table.column_names, table.columns, strict=True))
    for name, (field, group) in PLAIN.items():
        is_lacking = flows["missing"] & group != 0
        columns[name] = pa.array(flows[field], mask=is_lacking if is_lacking.any() else None)
    pair = flows["sport"].astype(np.uint32) << 16 | flows["dport"]
    columns["icmp_ports"] = pa.array(pair, mask=has_ports(flows))
    columns["home_net"] = pa.repeat(",".join(home.cidrs), len(flows)).dictionary_encode()
    return pa.table(columns)


@functools.cache
def schema() -> pa.Schema:
    return stored_table(no_flows(), Networks(())).schema
