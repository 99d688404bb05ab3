"""The lines of an eve.json."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sensors.logs.columns import element, json_fields, matches, read_json, trimmed
from sensors.logs.joining import LoggedFacts
from sensors.records.normalise import no_rows
from sensors.suricata import EVENT_TYPE
from sensors.suricata.events import FACT_EVENT, FACT_KIND, to_facts
from sensors.suricata.rows import to_flows
from sensors.tally import Tally

OTHER_EVENTS = "other events"
_FLOW_EVENT = EVENT_TYPE + r'(?i)\s*(net)?flow\s*"'
_LONE_VLAN = r'"vlan"\s*:\s*(\d+)'


_MACS = pa.list_(pa.string())
_SCHEMA = pa.schema(
    [
        *json_fields("src_ip dest_ip proto app_proto", "src_port dest_port icmp_type icmp_code flow_id"),
        ("vlan", pa.list_(pa.float64())),
        (
            "flow",
            pa.struct(json_fields("start end", "pkts_toserver pkts_toclient bytes_toserver bytes_toclient")),
        ),
        ("netflow", pa.struct(json_fields("start end", "pkts bytes"))),
        ("tcp", pa.struct(json_fields("tcp_flags tcp_flags_ts tcp_flags_tc"))),
        ("ether", pa.struct([("src_macs", _MACS), ("dest_macs", _MACS)])),
    ]
)
# A netflow event is read as a flow event that has only the direction to the server.
_NETFLOW_NAMES = {"start": "start", "end": "end", "pkts": "pkts_toserver", "bytes": "bytes_toserver"}


class EveText:
    unit = "flow event"

    def __init__(self, tally: Tally, facts: LoggedFacts | None) -> None:
        self._tally, self._facts = tally, facts

    def sections(self, lines: pa.Array) -> Iterator[np.ndarray]:
        """The places of the events with flows or facts, and of the lines that are no event at all."""
        is_other = matches(lines, EVENT_TYPE) & ~matches(lines, _FLOW_EVENT)
        if self._facts and is_other.any():
            is_other[is_other] = ~matches(lines.filter(is_other), FACT_EVENT)
        self._tally.records += int(is_other.sum())
        self._tally.skip(OTHER_EVENTS, is_other.sum())
        yield np.flatnonzero(~is_other & matches(lines, r"^[^#]"))

    def to_flows(self, lines: pa.Array) -> np.ndarray:
        if not (self._facts and (has_facts := matches(lines, FACT_KIND)).any()):
            return self._flows(lines)[0]
        rest = lines.filter(~has_facts)
        flows, ids = self._flows(rest) if len(rest) else (no_rows(), pa.array([], pa.float64()))
        # Last, as lines that fail are tried again in halves.
        self._facts.hold(to_facts(lines.filter(has_facts), self._facts.requests, ids, flows["end"]))
        self._tally.records += int(has_facts.sum())
        return flows

    def _flows(self, lines: pa.Array) -> tuple[np.ndarray, pa.Array]:
        """With their ids."""
        # Before version 5, one tag was a number and two were a list.
        if matches(lines, _LONE_VLAN).any():
            lines = pc.replace_substring_regex(lines, _LONE_VLAN, r'"vlan":[\1]')
        table = read_json(lines, _SCHEMA).flatten()
        columns = {name: trimmed(table[name].combine_chunks()) for name in table.column_names}
        is_netflow = columns["netflow.pkts"].is_valid()
        for theirs, ours in _NETFLOW_NAMES.items():
            columns[f"flow.{ours}"] = pc.if_else(
                is_netflow, columns[f"netflow.{theirs}"], columns[f"flow.{ours}"]
            )
        columns["tcp.tcp_flags_ts"] = pc.if_else(
            is_netflow, columns["tcp.tcp_flags"], columns["tcp.tcp_flags_ts"]
        )
        columns["flow.end"] = pc.coalesce(columns["flow.end"], columns["flow.start"])
        columns["tags"] = pc.list_value_length(columns["vlan"])
        columns["vlan"] = element(columns["vlan"], last=True)
        for side in ("ether.src_macs", "ether.dest_macs"):
            columns[side] = element(columns[side], last=False)
        return to_flows(columns), columns["flow_id"]
