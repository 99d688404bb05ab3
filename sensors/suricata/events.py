"""The dns, tls, quic and http events of an eve.json, as rows of facts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from redshank_core.fact_codes import Protocol
from redshank_core.flows import concat, no_flows
from sensors.logs import facts
from sensors.logs.columns import element, json_fields, matches, read_json
from sensors.logs.requests import Requests
from sensors.packet_layout import LATEST_TIME
from sensors.suricata import EVENT_TYPE

# Each kind of event, and a key that those with something to tell have.
_KINDS = {"dns": "rrname", "tls": "sni", "quic": "sni", "http": "url"}
FACT_KIND = f'{EVENT_TYPE}({"|".join(_KINDS)})"'
FACT_EVENT = "|".join(
    rf'{EVENT_TYPE}{kind}".*"{key}"|"{key}".*{EVENT_TYPE}{kind}"' for kind, key in _KINDS.items()
)

_ENDS = json_fields("timestamp src_ip dest_ip proto", "src_port dest_port flow_id")
_QUESTION = json_fields("rrname rrtype")
_CONTENT = {
    "dns": [
        *_QUESTION,
        *json_fields("type rcode rdata"),
        # Version 8 lists the questions.
        ("queries", pa.list_(pa.struct(_QUESTION))),
        ("answers", pa.list_(pa.struct(json_fields("rdata")))),
    ],
    "tls": json_fields("sni ja4"),
    "quic": json_fields("sni ja4"),
    "http": json_fields("hostname url http_user_agent http_refer http_method", "status"),
}
_OUR_NAMES = {
    "timestamp": "time",
    "rcode": "result",
    "sni": "server_name",
    "hostname": "host",
    "url": "uri",
    "http_user_agent": "user_agent",
    "http_refer": "referrer",
    "http_method": "method",
}


def to_facts(lines: pa.Array, requests: Requests, flow_ids: pa.Array, flow_ends: np.ndarray) -> np.ndarray:
    """What got no answer is logged and dated when its flow is forgotten. It takes the end of that flow."""
    parts = [no_flows()]
    for kind, content in _CONTENT.items():
        if not len(own := lines.filter(matches(lines, f'{EVENT_TYPE}{kind}"'))):
            continue
        table = read_json(own, pa.schema([*_ENDS, (kind, pa.struct(content))])).flatten()
        names = (name.removeprefix(f"{kind}.") for name in table.column_names)
        columns = {
            _OUR_NAMES.get(name, name): column.combine_chunks()
            for name, column in zip(names, table.columns, strict=True)
        }
        if kind == "dns":
            parts.append(facts.lookups(columns | _lookup(columns)))
        else:
            parts.append(
                requests.read(columns)
                if kind == "http"
                else facts.handshakes(columns, Protocol[kind.upper()])
            )
        flow = pc.index_in(columns["flow_id"], flow_ids, skip_nulls=True).fill_null(-1).to_numpy()
        latest = np.append(flow_ends, LATEST_TIME)[flow]
        parts[-1]["start"] = parts[-1]["end"] = np.minimum(parts[-1]["end"], latest)
    rows = concat(parts)
    return rows.take(np.argsort(rows["end"], kind="stable"))


def _lookup(columns: dict[str, pa.Array]) -> dict[str, pa.Array]:
    first, answers = element(columns["queries"], last=False), columns["answers"]
    data = pa.ListArray.from_arrays(answers.offsets, answers.values.field("rdata").fill_null(""))
    asks = pc.is_in(columns["type"], pa.array(["query", "request"]))
    return {
        "question": pc.coalesce(columns["rrname"], pc.struct_field(first, "rrname")),
        "record_type": pc.coalesce(columns["rrtype"], pc.struct_field(first, "rrtype")),
        "answers": pc.coalesce(columns["rdata"], pc.binary_join(data, ",")),
        "asks": asks,
        # Version 8 gives a question a result too.
        "result": pc.if_else(asks, None, columns["result"]),
    }
